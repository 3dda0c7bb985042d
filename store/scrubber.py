"""Takes out what has the form of a secret, such as a private key or `password=...`, whoever wrote it."""

import re
from collections.abc import Collection
from typing import Any

REMOVED = "[removed]"
_SECRET_WORD = (
    r"(?:secret|passw(?:or)?d|passphrase|token|psk|(?:private|preshared|api|access)[ _-]?key)"
)
_VALUE = r"""(?P<secret>"[^"\n]+"|'[^'\n]+'|[^\s,;'"]+)"""
#: What stands in a record where the trial loop, or an earlier bundle, took a secret out.
_PLACEHOLDER = re.compile(r"""["']?(?:<[\w-]+>|\[removed\])["']?""")
SECRET_NAME = re.compile(rf"{_SECRET_WORD}s?$", re.I)
#: Every pattern below needs one of these, which are far quicker to look for in each record.
_HINTS = (
    *("secret", "pass", "token", "psk", "key", "@", "authorization", "bearer", " 0x"),
    *("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_", "glpat-", "xox", "akia"),
)
_SECRET_PATTERNS = [
    re.compile(pattern, re.I)
    for pattern in (
        # A key whose end is cut off goes too.
        r"(?P<secret>-----BEGIN [A-Z ]{0,30}PRIVATE KEY(?s:.*?)(?:-----END [A-Z ]{0,40}-----|\Z))",
        rf"""{_SECRET_WORD}["']?[ \t]{{0,20}}(?::=|[=:])[ \t]{{0,20}}{_VALUE}""",
        rf"--{_SECRET_WORD}[ \t]{{1,20}}(?!-){_VALUE}",
        r"://[^\s/:@]{0,100}:(?P<secret>[^\s/@]{1,200})@",
        r"authorization: (?:basic|bearer) (?P<secret>[\w.+/=-]+)",
        r"\bbearer (?P<secret>[\w.+/=-]{16,})",
        # As `ip xfrm state` prints the keys of a tunnel.
        r"\b(?:aead|enc|auth|auth-trunc) \S{1,60} (?P<secret>0x[0-9a-f]{16,})",
        r"\b(?P<secret>(?:gh[pousr]_|github_pat_|glpat-|xox[abprs]-|(?-i:AKIA))[\w-]{16,})",
    )
]


class SecretScrubber:
    """Takes out whatever looks like a secret, and remembers the values in `found`."""

    def __init__(self, spared: Collection[str] = ()) -> None:
        """The values in `spared` are left where they stand."""
        self._spared = spared
        self.found: set[str] = set()

    def scrub(self, content: Any, key: str = "", parent: str = "") -> Any:
        """Return a copy of JSON content without secrets. The content stands under `parent.key`."""
        if isinstance(content, dict):
            return {name: self.scrub(value, name, key) for name, value in content.items()}
        if isinstance(content, list | tuple):
            return [self.scrub(value, key, parent) for value in content]
        if not isinstance(content, str) or not content or _PLACEHOLDER.fullmatch(content):
            return content
        # What is secret under `environment` has gone as the folder was read.
        if parent != "environment" and SECRET_NAME.search(key) and content not in self._spared:
            self.found.add(content)
            return REMOVED
        return self.scrub_text(content)

    def scrub_text(self, text: str) -> str:
        lowered = text.lower()
        if not any(hint in lowered for hint in _HINTS):
            return text
        for pattern in _SECRET_PATTERNS:
            text = pattern.sub(self._remove, text)
        return text

    def _remove(self, match: re.Match[str]) -> str:
        if _PLACEHOLDER.fullmatch(match["secret"]) or match["secret"] in self._spared:
            return match[0]
        self.found.add(match["secret"])
        start, end = (at - match.start() for at in match.span("secret"))
        quote = match["secret"][0] if match["secret"][0] in "\"'" else ""
        return f"{match[0][:start]}{quote}{REMOVED}{quote}{match[0][end:]}"
