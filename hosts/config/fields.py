"""The types of value that inventories, profiles and sweeps share, with their parsers."""

import ipaddress
import re
from collections.abc import Mapping
from decimal import Decimal
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

_BYTES_PER_UNIT = {"": 1, "b": 1, "byte": 1, "bytes": 1} | {
    prefix + suffix: 1024**power
    for power, prefix in enumerate("kmg", start=1)
    for suffix in ("", "b", "ib")
}
_SECONDS_PER_UNIT: dict[str, int | Decimal] = {
    "": 1,
    "s": 1,
    "ms": Decimal("0.001"),
    "m": 60,
    "min": 60,
    "h": 3600,
}


def _parse_quantity(text: object, units: Mapping[str, int | Decimal], examples: str) -> Decimal:
    """Return a number with one of `units` in the base unit.

    The arithmetic is decimal because the result is part of a trial's identity: in floating point,
    `9ms` would not equal `0.009`.
    """
    match = re.fullmatch(
        r"(\d{1,15}(?:\.\d{1,15})?|\.\d{1,15}) ?([a-z]*)", str(text).strip().lower()
    )
    if not match or match[2] not in units:
        raise ValueError(f"cannot read {str(text)[:60]!r}; write it like {examples}")
    return Decimal(match[1]) * units[match[2]]


def size_bytes(text: object) -> int:
    """Return a size in bytes. `k`, `kB` and `KiB` all mean 1,024, as they do in the studies."""
    size = _parse_quantity(text, _BYTES_PER_UNIT, "1024, 1k or 1 KiB")
    if size != int(size):
        raise ValueError(f"{text} is not a whole number of bytes")
    return int(size)


def duration_s(text: object) -> float:
    """Return a duration such as `10`, `500ms` or `2h` in seconds."""
    return float(_parse_quantity(text, _SECONDS_PER_UNIT, "10, 10s, 30m or 2h"))


def cpu_set(text: str) -> set[int]:
    """Return the CPUs of a list such as `0-3,8`."""
    ranges = re.findall(r"(\d{1,4})(?:-(\d{1,4}))?", text)
    return {cpu for first, last in ranges for cpu in range(int(first), int(last or first) + 1)}


def matching(pattern: str, rule: str) -> tuple[Any, Any]:
    """Return the annotations of a string that must match `pattern`.

    The JSON Schema gets the pattern, and an error message gets `rule`, which says it in words.
    """

    def check(text: str) -> str:
        if not re.fullmatch(pattern, text, re.ASCII):
            raise ValueError(f"{text[:60]!r} is not allowed: {rule}")
        return str(text)

    return AfterValidator(check), Field(json_schema_extra={"pattern": f"^(?:{pattern})$"})


def split_target(target: str) -> tuple[str, str, str]:
    """Return the user, host and port of `[user@]host[:port]`. A part that is not given is empty."""
    user, _, rest = target.removeprefix("ssh://").rpartition("@")
    match = re.fullmatch(r"\[(.+)\](?::(\d+))?|([^:]+):(\d+)", rest)
    if not match:
        return user, rest, ""
    return user, match[1] or match[3], match[2] or match[4] or ""


def join_target(user: str, host: str, port: str) -> str:
    """Return `[user@]host[:port]`. This is the inverse of `split_target`."""
    target = f"[{host}]" if ":" in host else host
    if user:
        target = f"{user}@{target}"
    return f"{target}:{port}" if port else target


def _check_data_address(text: str) -> str:
    try:
        address = ipaddress.ip_address(text)
    except ValueError:
        raise ValueError(
            f"{text[:60]!r} is not an IP address. Give the address of the data interface, "
            "with no prefix length: a name may lead to the management link"
        ) from None
    if "%" in text or address.is_unspecified or address.is_multicast or address.is_link_local:
        raise ValueError(f"{text[:60]!r} cannot carry test traffic: give the host's own address")
    return str(address)


Size = Annotated[int, BeforeValidator(size_bytes), Field(ge=1, le=1024**3)]
Seconds = Annotated[float, BeforeValidator(duration_s), Field(gt=0, le=86_400)]
WholeSeconds = Annotated[int, BeforeValidator(duration_s), Field(ge=1, le=86_400)]
Port = Annotated[int, Field(ge=1, le=65_535)]
Address = Annotated[str, AfterValidator(_check_data_address)]
Name = Annotated[
    str,
    *matching(r"[A-Za-z0-9][A-Za-z0-9._-]{0,39}", "use up to 40 letters, digits, '.', '_' or '-'"),
]
Variable = Annotated[
    str, *matching(r"[A-Za-z_][A-Za-z0-9_]*", "a variable's name has letters, digits and '_'")
]
Line = Annotated[str, *matching(r"[^\x00-\x1f\x7f]*", "use one line, with no control characters")]
#: A path that needs no quoting. It goes into daemons' configuration files, which all quote differently.
PlainPath = Annotated[
    str,
    *matching(
        r"/[A-Za-z0-9._/+-]{0,59}",
        "use an absolute path of up to 60 letters, digits, '.', '_', '+' and '-'",
    ),
]
