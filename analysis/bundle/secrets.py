"""Whatever looks like a secret is taken out of every bundle."""

import re
from typing import Any

REMOVED = "[removed]"
_WORDS = r"(?:secret|passw(?:or)?d|passphrase|token|psk|(?:private|preshared|api|access)[ _-]?key)"
_VALUE = r"""(?P<secret>"[^"\n]+"|'[^'\n]+'|[^\s,;'"]+)"""
#: What stands in a record where the trial loop, or an earlier bundle, took a secret out.
_PLACEHOLDER = re.compile(r"""["']?(?:<[\w-]+>|\[removed\])["']?""")
_SECRET_KEY = re.compile(rf"{_WORDS}s?$|^notify$", re.I)
_PATTERNS = [
    re.compile(pattern, re.I)
    for pattern in (
        # A key whose end is cut off goes too.
        r"(?P<secret>-----BEGIN [A-Z ]{0,30}PRIVATE KEY(?s:.*?)(?:-----END [A-Z ]{0,40}-----|\Z))",
        rf"""{_WORDS}["']?[ \t]{{0,20}}(?::=|[=:])[ \t]{{0,20}}{_VALUE}""",
        rf"--{_WORDS}[ \t]{{1,20}}(?!-){_VALUE}",
        r"://[^\s/:@]{0,100}:(?P<secret>[^\s/@]{1,200})@",
        r"authorization: (?:basic|bearer) (?P<secret>[\w.+/=-]+)",
        # As `ip xfrm state` prints the keys of a tunnel.
        r"\b(?:aead|enc|auth|auth-trunc) \S{1,60} (?P<secret>0x[0-9a-f]{16,})",
        r"\b(?P<secret>(?:gh[pousr]_|github_pat_|glpat-|xox[abprs]-|(?-i:AKIA))[\w-]{16,})",
    )
]


class Secrets:
    def __init__(self) -> None:
        self.found: set[str] = set()

    def scrub(self, content: Any, key: str = "", parent: str = "") -> Any:
        """A copy of JSON content without them. `notify` is a command, often with a token."""
        if isinstance(content, dict):
            return {name: self.scrub(value, name, key) for name, value in content.items()}
        if isinstance(content, list | tuple):
            return [self.scrub(value, key, parent) for value in content]
        if not isinstance(content, str) or not content or _PLACEHOLDER.fullmatch(content):
            return content
        # What is secret under `environment` has gone as the folder was read.
        if parent != "environment" and _SECRET_KEY.search(key):
            self.found.add(content)
            return REMOVED
        return self.text(content)

    def text(self, text: str) -> str:
        for pattern in _PATTERNS:
            text = pattern.sub(self._remove, text)
        return text

    def _remove(self, found: re.Match[str]) -> str:
        if _PLACEHOLDER.fullmatch(found["secret"]):
            return found[0]
        self.found.add(found["secret"])
        start, end = (at - found.start() for at in found.span("secret"))
        quote = found["secret"][0] if found["secret"][0] in "\"'" else ""
        return f"{found[0][:start]}{quote}{REMOVED}{quote}{found[0][end:]}"
