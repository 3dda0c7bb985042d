"""Which values under `environment` are secret, and how they are taken out of a text."""

import functools
import json
import re
import shlex
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Self

#: Settings of the measured programs, which a reader needs in order to understand a result.
_KNOWN = re.compile(
    r"OPENSSL_(?:(?:ia32|arm|ppc|s390x|riscv)cap|CONF|CONF_INCLUDE|ENGINES|MODULES|TRACE)"
    r"|SSL_CERT_(?:FILE|DIR)|STRONGSWAN_CONF|SWANCTL_DIR|OTX2_BUS|CRYPTO_DRIVER|QAT_SECTION_NAME"
    r"|LD_LIBRARY_PATH|LD_PRELOAD|GLIBC_TUNABLES|MALLOC_ARENA_MAX|OMP_NUM_THREADS|PYTHONPATH"
    r"|CC|CFLAGS|CPPFLAGS|LDFLAGS|CPATH|LIBRARY_PATH|PATH|TMPDIR|TZ|LANG|LC_[A-Z]+|NICBENCH_\w+"
)
#: A shorter value, such as `1`, is taken out only where it follows its name.
_SHORTEST = 4
#: A shorter one is not taken out of the middle of a word or a number.
_DISTINCT = 8
#: As `shlex.join` writes the variables before a program.
_SET = re.compile(r"""\benv((?: (?:\w+=[^\s']*|'\w+=(?:[^']|'"'"')*'))+)""")


def placeholder(name: str) -> str:
    return f"<{name}>"


@dataclass(frozen=True)
class Secrets:
    #: Names with their values. Two hosts may give one name different values.
    pairs: frozenset[tuple[str, str]] = frozenset()

    @classmethod
    def among(cls, environment: Mapping[str, str], public: Collection[str] = ()) -> Self:
        return cls(
            frozenset(
                (name, value)
                for name, value in environment.items()
                if value not in ("", placeholder(name))
                and name not in public
                and not _KNOWN.fullmatch(name)
            )
        )

    @classmethod
    def joined(cls, parts: Iterable["Secrets"]) -> Self:
        return cls(frozenset().union(*(part.pairs for part in parts)))

    def __bool__(self) -> bool:
        return bool(self.pairs)

    def text(self, text: str, spared: Collection[str] = ()) -> str:
        """Values in `spared` go only where they follow their name."""
        for name, value, named, bare in _patterns(self.pairs):
            text = named.sub(f"{name}={placeholder(name)}", text)
            if bare and value not in spared:
                text = bare.sub(placeholder(name), text)
        return text

    def message(self, text: str) -> str:
        """A message quotes the ends of commands and outputs, so it may hold the end of a secret."""
        text = self.text(text)
        for name, value in sorted(self.pairs):
            text = _end_of(name, value).sub(placeholder(name), text)
        return text

    def content(self, content: Any, spared: Collection[str] = ()) -> Any:
        """A copy of JSON content, with every text in it cleaned."""
        if isinstance(content, Mapping):
            return {
                key: placeholder(key)
                if isinstance(value, str) and (key, value) in self.pairs
                else self.content(value, spared)
                for key, value in content.items()
            }
        if isinstance(content, list | tuple):
            return [self.content(value, spared) for value in content]
        return self.text(content, spared) if isinstance(content, str) else content

    def described(self, content: Any, key: str = "") -> Any:
        """The same for facts and settings, whose names of hosts, profiles and levels must stay."""
        if key in ("environment", "extra", "programs", "options", "notify"):
            return self.content(content)
        if isinstance(content, Mapping):
            return {name: self.described(value, name) for name, value in content.items()}
        return content


@functools.lru_cache(maxsize=1024)
def set_by(command: str) -> dict[str, str]:
    """The variables that a recorded command gave to its programs."""
    words = [word for found in _SET.findall(command) for word in shlex.split(found)]
    return dict(word.split("=", 1) for word in words)


def _forms(value: str) -> Iterator[str]:
    """As it is, within quotes for a shell or two, in JSON, and in a message of one line."""
    yield from (value, json.dumps(value)[1:-1], " ".join(value.split()))
    for _ in range(3):
        yield (value := value.replace("'", "'\"'\"'"))


def _any_of(texts: Iterable[str]) -> str:
    ordered = sorted(set(texts) - {""}, key=lambda text: (-len(text), text))
    return f"(?:{'|'.join(map(re.escape, ordered)) or '(?!)'})"


@functools.lru_cache(maxsize=64)
def _patterns(
    pairs: frozenset[tuple[str, str]],
) -> list[tuple[str, str, re.Pattern[str], re.Pattern[str] | None]]:
    """The longest value first, since it may hold another."""
    found = []
    for name, value in sorted(pairs, key=lambda pair: (-len(pair[1]), pair)):
        forms = _any_of(_forms(value))
        start, end = (r"(?<![^\W_])", r"(?![^\W_])") if len(value) < _DISTINCT else ("", "")
        bare = re.compile(f"(?<!<){start}{forms}{end}|{start}{forms}{end}(?!>)")
        named = re.compile(rf"\b{name}={forms}{end}")
        found.append((name, value, named, bare if len(value.strip()) >= _SHORTEST else None))
    return found


@functools.lru_cache(maxsize=64)
def _end_of(name: str, value: str) -> re.Pattern[str]:
    """Where a quotation begins: after a backquote or a colon."""
    forms = [f"{name}={form}" for form in _forms(value)]
    ends = [form[at:] for form in forms for at in range(len(form) - _SHORTEST + 2)]
    return re.compile(rf"(?:(?<=`)|(?<=: )|(?<=…)|(?<=\.\.\.)){_any_of(ends)}(?![^\W_])")
