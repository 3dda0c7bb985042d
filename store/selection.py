"""The text of the setting `only`, which selects points: `size=1k,size=8k,cpus=0,1`.

A comma ends a level only where `factor=` follows. Any level can be given as a JSON string.
"""

import json
import re
from collections.abc import Iterable

_ENTRY = re.compile(
    r"""(?P<factor>[^,=\s][^,=]*)=\s*
    (?: (?P<quoted>"(?:[^"\\\x00-\x1f]|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*") | (?P<plain>.*?) )
    (?: [\s,]*\Z | \s*,[\s,]*(?=[^,=]*=) )""",
    re.VERBOSE | re.DOTALL,
)


def parse_only(text: str) -> list[tuple[str, str]]:
    """Return the pairs of factor and level in the text, or raise `ValueError`."""
    pairs = []
    rest = text.lstrip(", ")
    while rest:
        entry = _ENTRY.match(rest)
        if not entry or not (entry["quoted"] or entry["plain"]):
            raise ValueError(f"cannot use {rest[:60]!r}; write it like size=1k,size=8k,device=bf2")
        pairs.append((entry["factor"].strip(), entry["plain"] or json.loads(entry["quoted"])))
        rest = rest[entry.end() :]
    return pairs


def only_setting(levels: Iterable[tuple[str, object]]) -> str:
    """Return the setting `only=...` that selects these pairs of factor and level."""
    return "only=" + ",".join(f"{factor}={_written(str(level))}" for factor, level in levels)


def _written(level: str) -> str:
    is_plain = level and level == level.strip(", ") and not re.search(r'"|,.*=', level)
    return level if is_plain and level.isprintable() else json.dumps(level, ensure_ascii=False)
