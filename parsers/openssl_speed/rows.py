"""One row of results from `openssl speed`, as a table prints it or as -mr does."""

import re
from dataclasses import dataclass, replace

from parsers import logs
from parsers.values import ParseError, scaled

#: The tables of results, beside those that are named after a public-key algorithm.
BYTES, KEM, SIGNATURE = "bytes", "kem", "signature"
# +F9 is a KEM in 3.x and a signature in 4.0.
KEM_OR_SIGNATURE = "kem or signature"

_SIGN = ("sign", "verify")
#: The metrics in the columns of each public-key table.
METRICS = {
    "rsa": (*_SIGN, "encrypt", "decrypt"),
    "dsa": _SIGN,
    "ecdsa": _SIGN,
    "ecdh": ("derive",),
    "ffdh": ("derive",),
    KEM: ("keygen", "encapsulate", "decapsulate"),
    SIGNATURE: ("keygen", *_SIGN),
}


@dataclass(frozen=True)
class RateRow:
    """The rates of one algorithm: one for each size, or one for each operation."""

    line: int
    table: str
    algorithm: str
    rates: tuple[float, ...]
    #: The place in openssl's list of algorithms, which only -mr prints.
    index: int | None = None
    #: Whether 1.1.1 timed the cipher without -evp, and so without the CPU's crypto instructions.
    #: It then prints a name with a space, such as `aes-128 cbc`.
    low_level: bool = False


# A rate has a fixed number of decimals, which tells a whole row from one that was cut.
_RATE = r":\d{1,20}\.\d{6}"
_INDEX = r":(?P<index>\d{1,4})"
_BITS = r":(?P<bits>\d{1,5})"
_NAME = r":(?P<name>[A-Za-z][^:]*)"
_MR_ROWS = [
    (table, re.compile(rf"\+F{tag}{_INDEX}{fields}(?P<rates>{rates}){after}"))
    for table, tag, fields, rates, after in (
        (BYTES, "", r":(?P<name>[^:]+)", r"(?::\d{1,20}\.\d\d)+", ""),
        ("rsa", "2", _BITS, f"(?:{_RATE}{_RATE}){{1,2}}", ""),
        ("dsa", "3", _BITS, _RATE * 2, ""),
        ("ecdsa", "4", _BITS, _RATE * 2, ""),
        ("ecdsa", "[67]", _BITS + _NAME, _RATE * 2, ""),
        # The last field of a key exchange is the time of one operation.
        ("ecdh", "5", _BITS, _RATE, _RATE),
        ("ffdh", "[78]", _BITS, _RATE, _RATE),
        (KEM, "8", "", _RATE * 3, ""),
        (KEM_OR_SIGNATURE, "9", "", _RATE * 3, ""),
        (SIGNATURE, "10", "", _RATE * 3, ""),
    )
]


def _columns(count: int) -> str:
    """Return the pattern of `count` times, which round to zero, and then as many rates."""
    return rf"(?P<times>(?: \S+s){{{count}}})(?P<rates>(?: \d{{1,20}}\.\d){{{count}}})"


_SIZE = r"(?P<bits>\d{1,5}) bits?"
_CURVE = r"\((?P<name>\S+)\)"
_PUBLIC_KEY_ROWS = [
    (table, re.compile(start + _columns(count)))
    for table, start, count in (
        ("rsa", f"rsa {_SIZE}", 4),
        ("rsa", f"rsa {_SIZE}", 2),
        ("dsa", f"dsa {_SIZE}", 2),
        ("ecdsa", f"{_SIZE} (?:ecdsa|EdDSA|SM2|EC) {_CURVE}", 2),
        ("ecdh", f"{_SIZE} ecdh {_CURVE}", 1),
        ("ffdh", f"{_SIZE} ffdh", 1),
        (KEM_OR_SIGNATURE, r"(?P<name>\S+)", 3),
    )
]
_PUBLIC_KEY_START = re.compile(r"[rd]sa \d+ bits|\d+ bits? (?:ec|EC|Ed|SM2|ffdh)|\S+ -?\d+\.\d{6}s")
# The look-ahead leaves out the report of `time -p`.
_THROUGHPUT_ROW = re.compile(
    r"(?!real |user |sys )(?P<name>\w[\w()/.-]*(?: [a-z]\w*)?)"
    r"(?P<rates>(?: (?:-?\d+\.\d{0,2}|inf|-?nan)k?)+)"
)
# A row behind other text, such as a script's label, must not be passed over in silence.
_ANY_ROW = re.compile(r"\+F\d*:\d|\d\.\d{4,6}s +\d|\d\.\d\dk\b(?![/\w])")
_INFINITE = re.compile(r"[ :]-?(?:inf|nan)k?(?:[ :]|$)")
_TOO_FAST = "a rate is infinite, because no CPU time was counted; run openssl speed with -elapsed"


def mr_row(line: int, text: str) -> RateRow:
    """Read a line of -mr that starts with +F."""
    for table, pattern in _MR_ROWS:
        if match := pattern.fullmatch(text):
            row = _rate_row(line, table, match)
            # No machine takes over a second both to sign and to verify.
            if table in ("rsa", "dsa", "ecdsa", "ecdh") and 0 < max(row.rates) < 1:
                raise ParseError("these are times: -mr gives rates from OpenSSL 1.1.0 on", line)
            return row
    raise _row_error(line, text)


def public_key_row(line: int, text: str) -> RateRow | None:
    """Read a row of a public-key table. Return None if the line is something else."""
    for table, pattern in _PUBLIC_KEY_ROWS:
        if match := pattern.fullmatch(text):
            row = _rate_row(line, table, match)
            return replace(row, rates=tuple(map(_unrounded, row.rates, match["times"].split())))
    if _PUBLIC_KEY_START.match(text):
        raise _row_error(line, text)
    return None


def _unrounded(rate: float, time: str) -> float:
    """Return the rate, or one over the time where the rate has been rounded to zero."""
    slow = re.fullmatch(r"([1-9]\d{0,9}\.\d+)s", time)
    return 1 / float(slow[1]) if slow and not rate else rate


def throughput_row(line: int, text: str, raw: str, in_table: bool) -> RateRow | None:
    """Read a row of the table of ciphers and hashes. Return None if the line is something else.

    `raw` is the line with its own spacing.
    """
    match = _THROUGHPUT_ROW.fullmatch(text)
    if not match or not (in_table or re.search(r"\.\d\dk", text)):
        return None
    cells = match["rates"].split()
    # Up to 10,000 B/s, a space stands in place of the k. With neither, the k was cut off.
    whole = cells[-1].endswith("k") or raw.endswith(" ")
    if not whole or not all(re.fullmatch(r"\d{1,20}\.\d\dk?", cell) for cell in cells):
        raise _row_error(line, text)
    rates = tuple(scaled(cell.rstrip("k"), 1000 if cell.endswith("k") else 1) for cell in cells)
    name = match["name"]
    return RateRow(line, BYTES, _algorithm(BYTES, name, 0, 0), rates, low_level=" " in name)


def refuse_if_row(line: int, text: str) -> None:
    """Refuse a line that could not be read, if it looks as if it held a result."""
    if _ANY_ROW.search(text):
        raise ParseError(f"this row is not as openssl speed prints it: {text[:120]}", line)


def _row_error(line: int, text: str) -> ParseError:
    if re.search(r"[ :]-\d", text):
        return ParseError("a rate is negative: openssl counts a failed operation as -1", line)
    if _INFINITE.search(text):
        return ParseError(_TOO_FAST, line)
    return logs.cut_off("this row of results", line)


def _rate_row(line: int, table: str, match: re.Match[str]) -> RateRow:
    fields = match.groupdict()
    index = int(fields["index"]) if "index" in fields else None
    name = _algorithm(table, fields.get("name", ""), int(fields.get("bits", 0)), index or 0)
    rates = tuple(float(rate) for rate in re.split("[ :]", fields["rates"])[1:])
    return RateRow(line, table, name, rates, index, " " in fields.get("name", ""))


def _algorithm(table: str, name: str, bits: int, index: int) -> str:
    """Return the name that openssl's command line takes, in lower case."""
    name = name.lower()
    if table in ("rsa", "dsa", "ffdh"):
        return f"{table}{bits}"
    if table not in ("ecdsa", "ecdh"):
        return name.replace(" ", "-")
    curve = _named_curve(name) if name else _numbered_curve(table, bits, index)
    if curve.endswith("sm2"):
        return "curvesm2"
    return curve if curve.startswith("ed") else table + curve


def _named_curve(name: str) -> str:
    for pattern, short in (
        (r"nist([pkb]\d+)", r"\1"),
        (r"(?:prime|secp)(\d+)[vr]1", r"p\1"),
        (r"sect(\d+)k1", r"k\1"),
        (r"sect(163(?=r2)|233|283|409|571)r[12]", r"b\1"),
        (r"brainpoolp(\d+[rt]1)", r"brp\1"),
    ):
        if match := re.fullmatch(pattern, name):
            return match.expand(short)
    return name


def _numbered_curve(table: str, bits: int, index: int) -> str:
    """Name a curve by its size and its place in openssl's list, which are all that -mr gives.

    The list has six prime curves, five Koblitz and five other binary curves, three pairs of
    Brainpool curves, and then the rest. A build without binary curves moves the pairs up.
    """
    if bits in (253, 448, 456):
        return ("x" if table == "ecdh" else "ed") + ("25519" if bits == 253 else "448")
    if bits in (163, 233, 283, 409, 571):
        return f"{'k' if index <= 10 else 'b'}{bits}"
    if bits == 256 and index > 3 and index not in (4, 5, 6, 7, 16, 17):
        return "sm2"
    if bits == 512 or (bits == 256 and index > 3) or (bits == 384 and index > 4):
        return f"brp{bits}{'t' if index % 2 else 'r'}1"
    return f"p{bits}"
