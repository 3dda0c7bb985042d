"""Keeps secrets out of texts: the values under `environment`, and those that a run makes up."""

import functools
import json
import re
import shlex
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from secrets import token_hex
from typing import Any, Self

from store.records import Step

#: Settings of the measured programs, which a reader needs in order to understand a result.
_PUBLIC_NAMES = re.compile(
    r"OPENSSL_(?:(?:ia32|arm|ppc|s390x|riscv)cap|CONF|CONF_INCLUDE|ENGINES|MODULES|TRACE)"
    r"|SSL_CERT_(?:FILE|DIR)|STRONGSWAN_CONF|SWANCTL_DIR|OTX2_BUS|CRYPTO_DRIVER|QAT_SECTION_NAME"
    r"|LD_LIBRARY_PATH|LD_PRELOAD|GLIBC_TUNABLES|MALLOC_ARENA_MAX|OMP_NUM_THREADS|PYTHONPATH"
    r"|CC|CFLAGS|CPPFLAGS|LDFLAGS|CPATH|LIBRARY_PATH|PATH|TMPDIR|TZ|LANG|LC_[A-Z]+|NICBENCH_\w+"
)
#: The name that stands in for a value which has none, such as an argument of a user's command.
WITHHELD = "withheld"
#: A variable's shorter value, such as `1`, is taken out only where it follows its name.
MIN_LENGTH = 4
#: A shorter one is not taken out of the middle of a word or a number.
_MIN_LENGTH_INSIDE_WORDS = 8
#: No message quotes more of a command or of its output.
_LONGEST_QUOTATION = 401
#: The variables before a program, as `shlex.join` writes them.
_ENV_PREFIX = re.compile(r"""\benv((?: (?:\w+=[^\s']*|'\w+=(?:[^']|'"'"')*'))+)""")


def placeholder(name: str) -> str:
    """Return the text that stands in for the value of a secret variable."""
    return f"<{name}>"


@dataclass(frozen=True)
class Secrets:
    """A set of secret variables. Redacting replaces each value with its `placeholder`."""

    #: Names with their values. Two hosts may give one name different values.
    pairs: frozenset[tuple[str, str]] = frozenset()

    @classmethod
    def among(cls, environment: Mapping[str, str], public: Collection[str] = ()) -> Self:
        """Return the variables that are neither named in `public` nor known to be harmless."""
        return cls(
            frozenset(
                (name, value)
                for name, value in environment.items()
                if value not in ("", placeholder(name))
                and name not in public
                and not _PUBLIC_NAMES.fullmatch(name)
            )
        )

    @classmethod
    def joined(cls, parts: Iterable["Secrets"]) -> Self:
        """Return the union of several sets of secrets."""
        return cls(frozenset().union(*(part.pairs for part in parts)))

    def __bool__(self) -> bool:
        return bool(self.pairs)

    def redact_text(self, text: str, spared: Collection[str] = ()) -> str:
        """Redact a text. A value in `spared` is replaced only where it follows its name."""
        for name, value, named, bare in _patterns(self.pairs):
            text = named.sub(f"{name}={placeholder(name)}", text)
            if bare and value not in spared:
                text = bare.sub(placeholder(name), text)
        return text

    def redact_message(self, text: str) -> str:
        """Redact a message. It may quote a part of a command, and so hold a secret that is cut off."""
        text = self.redact_text(text)
        for name, value in sorted(self.pairs) if text else ():
            text = _cut_pattern(name, value).sub(placeholder(name), text)
        return text

    def redact_json(self, content: Any, spared: Collection[str] = ()) -> Any:
        """Return a copy of JSON content in which every text is redacted."""
        if isinstance(content, Mapping):
            return {
                key: placeholder(key)
                if isinstance(value, str) and (key, value) in self.pairs
                else self.redact_json(value, spared)
                for key, value in content.items()
            }
        if isinstance(content, list | tuple):
            return [self.redact_json(value, spared) for value in content]
        if not isinstance(content, str):
            return content
        return self.redact_message(content) if "`" in content else self.redact_text(content, spared)

    def redact_settings(self, content: Any, key: str = "") -> Any:
        """Redact facts or a `config`, but leave the names of hosts, profiles and levels."""
        if key in ("environment", "extra", "programs", "options"):
            return self.redact_json(content)
        if isinstance(content, Mapping):
            return {name: self.redact_settings(value, name) for name, value in content.items()}
        return content


@functools.lru_cache(maxsize=1024)
def variables_set_by(command: str) -> dict[str, str]:
    """Return the variables that a recorded command gave to its programs."""
    words = [word for found in _ENV_PREFIX.findall(command) for word in shlex.split(found)]
    return dict(word.split("=", 1) for word in words)


def _spellings(value: str) -> Iterator[str]:
    """Yield a value as it is, as in JSON, on one line, and quoted for up to three shells."""
    yield from (value, json.dumps(value)[1:-1], " ".join(value.split()))
    for _ in range(3):
        value = value.replace("'", "'\"'\"'")
        yield value


def _any_of(texts: Iterable[str]) -> str:
    """Return a pattern that matches any of the texts, and prefers the longest."""
    ordered = sorted(set(texts) - {""}, key=lambda text: (-len(text), text))
    return f"(?:{'|'.join(map(re.escape, ordered)) or '(?!)'})"


@functools.lru_cache(maxsize=64)
def _patterns(
    pairs: frozenset[tuple[str, str]],
) -> list[tuple[str, str, re.Pattern[str], re.Pattern[str] | None]]:
    """Return each secret's name, its value, and patterns for the value after its name and alone.

    The longest value comes first, since it may hold another.
    """
    found = []
    for name, value in sorted(pairs, key=lambda pair: (-len(pair[1]), pair)):
        forms = _any_of(_spellings(value))
        start = end = ""
        is_short = len(value.strip()) < MIN_LENGTH
        if is_short:
            start, end = r"(?<![\w/.-])", r"(?![^\W_]|/)"
        elif len(value) < _MIN_LENGTH_INSIDE_WORDS:
            start, end = r"(?<![^\W_])", r"(?![^\W_])"
        bare = re.compile(f"(?<!<){start}{forms}{end}|{start}{forms}{end}(?!>)")
        named = re.compile(rf"\b{re.escape(name)}={forms}{end}")
        stays_bare = is_short and not name.startswith(WITHHELD)
        found.append((name, value, named, None if stays_bare else bare))
    return found


@functools.lru_cache(maxsize=64)
def _cut_pattern(name: str, value: str) -> re.Pattern[str]:
    """Return a pattern for an end of `name=value` that opens a quotation, or a start that ends one."""
    forms = [f"{name}={form}" for form in _spellings(value)]
    ends = [
        form[-length:] for form in forms for length in range(MIN_LENGTH - 1, _LONGEST_QUOTATION)
    ]
    starts = [
        form[: space.start()]
        for form in _spellings(value)
        for space in re.finditer(" ", form[:_LONGEST_QUOTATION])
    ]
    return re.compile(
        rf"(?:(?<=`)|(?<=: )|(?<=…)|(?<=\.\.\.)){_any_of(ends)}(?![^\W_])"
        rf"|{_any_of(starts)}(?= \.\.\.`)"
    )


#: The secrets that this process has made up for daemons, by name.
_GENERATED: dict[str, str] = {}


def secret(name: str) -> str:
    """Return a random secret that lasts for this run, and that is kept out of its records."""
    return _GENERATED.setdefault(name, token_hex(16))


def redact_generated(text: str) -> str:
    """Return `text` with a placeholder for each value that `secret` has made.

    These are long and need no quoting, so unlike a user's they can be replaced wherever they stand.
    """
    for name, value in _GENERATED.items():
        text = text.replace(value, placeholder(name))
    return text


def redact_generated_in_step(step: Step) -> Step:
    """Return `step` without the values that `secret` has made."""
    return replace(
        step,
        command=redact_generated(step.command),
        stdout=redact_generated(step.stdout),
        stderr=redact_generated(step.stderr),
    )
