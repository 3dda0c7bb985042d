"""`openssl speed` from 1.1.1 to 4.0: tables, -mr and -multi, with or without standard error.

OpenSSL 1.1.1 to 4.0: tables, `-mr` and `-multi`.

- `throughput`: Ciphers, hashes, MACs and `rand`, for each size.
- `sign`, `verify`: RSA, DSA, ECDSA, EdDSA, SM2, ML-DSA and other signatures.
- `encrypt`, `decrypt`: RSA, from 3.2 on.
- `derive`: ECDH and FFDH.
- `keygen`, `encapsulate`, `decapsulate`: ML-KEM and other KEMs; signatures in the post-quantum
  table have `keygen` too.
- `kem_*`, `signature_*`: RSA and DSA, which 3.2 and later time a second time in those tables. The
  plain names are the ones comparable with older versions.
- `processes`: `-multi`. The rates are the sums, checked against each process's report.

`algorithm` is the command-line name in lower case, whatever the version prints: `rsa2048`,
`ecdsap256`, `ecdhx25519`, `ed25519`, `ml-kem-768`, `aes-256-gcm`, `cmac(aes-128-cbc)`.

Where a table rounds a rate to 0.0, as for making a large RSA key, it comes from the time column.

Save both streams (`2>&1`). Standard output alone is read, but:

- It does not show that an engine failed to load. openssl then exits 0 with software's figures.
- Nothing marks its end, so a cut exactly between two rows, or between the second and third rate of
  an RSA `-mr` row, goes unnoticed. With standard error, each measurement begun must have a result.
- `-mr` leaves KEMs and signatures unnamed there. They get their index, as in `kem#13`. A lone `+F9`
  row is refused: it is a KEM in 3.x and a signature in 4.0.

Without `-elapsed`, openssl divides by CPU time, which overstates an accelerator. Only standard
error shows that. The output does not record `-decrypt`.
"""

import math
import re
from bisect import bisect
from dataclasses import dataclass, field, replace

from parsers import openssl_remarks, runs
from parsers import openssl_rows as rows
from parsers.openssl_remarks import SUSPECT, Remark
from parsers.openssl_rows import BYTES, EITHER, KEM, METRICS, SIGNATURE, Row
from parsers.text import clean
from parsers.text import lines as lines_of
from parsers.values import ParseError, Value, join_runs

_MEASURING = re.compile(r"\+DTP?:|Doing .{1,100}? for \d+s\b")
_MEASURED = re.compile(r"\+R(15|18):\d+:([^:]+):")
_FORKED = re.compile(r"Forked child (\d{1,6})")
_CHILD = re.compile(r"Got: (\+.*) from (\d{1,6})")
_SIZES = re.compile(r"\+H(?::\d{1,10})+|type(?: ?\d{1,10} bytes)+")
_HEADER = re.compile(r"(?:sign|op|keygen) .*\b(?:sign|op|encaps)/s")
_PROMPT = re.compile(r"[$#%>@]|[^\x00-\x7f]")
# The table of signatures starts with seven sizes of RSA, and goes on with DSA.
_RSA_SIZES = 7

# The tables and names of a call's KEMs and signatures: an ordered set.
_Names = dict[tuple[str, str], None]


@dataclass
class _Run:
    """What one call of openssl printed on standard output."""

    sizes: tuple[int, ...] = ()
    results: list[Row] = field(default_factory=list)
    children: dict[int, list[Row]] = field(default_factory=dict)
    forked_line: int = 0
    seen: set[tuple[str, str, int | None]] = field(default_factory=set)

    def accepts(self, row: Row) -> bool:
        """False if the row must come from the next call."""
        if self.children:
            return len(self.results) < len(next(iter(self.children.values())))
        return (row.table, row.algorithm, row.index) not in self.seen

    def add(self, row: Row) -> None:
        self.results.append(row)
        self.seen.add((row.table, row.algorithm, row.index))


def problems(stderr: str) -> list[str]:
    """What openssl's standard error says against its results. It may exit 0 all the same."""
    found = [
        f"{openssl_remarks.cause(line) or 'openssl reported a failure'}: {line[:200]}"
        for _, line in lines_of(stderr)
        if openssl_remarks.cause(line) or SUSPECT.search(line)
    ]
    return list(dict.fromkeys(found))


def parse(text: str) -> list[Value]:
    lines = lines_of(text)
    remarks = list(openssl_remarks.remarks(lines))
    try:
        return _parse(lines, clean(text).split("\n"), remarks)
    except ParseError:
        for first in (each for each in remarks if each.failure):
            raise ParseError(first.why, first.line) from None
        raise


def _parse(lines: runs.Lines, raw: list[str], remarks: list[Remark]) -> list[Value]:
    calls = _calls(lines, raw)
    # Standard error, where it was kept, says how many results there must be.
    started = sum(len(_MEASURING.findall(line)) for _, line in lines)
    reported = sum(
        sum(map(bool, row.rates)) * (len(call.children) or 1)
        for call in calls
        for row in call.results
    )
    if started - sum(each.void for each in remarks) > reported:
        cause = f"the log is cut off: {started} measurements began, but {reported} have a result"
        raise ParseError(cause, lines[-1][0])
    if not calls:
        raise runs.nothing(lines, "openssl speed")
    results = [_summed(call) for call in calls]
    ends = [rows_of_call[-1].line for rows_of_call in results[:-1]]
    names: list[_Names] = [{} for _ in calls]
    for number, line in lines:
        for tag, name in _MEASURED.findall(line):
            names[bisect(ends, number)][KEM if tag == "15" else SIGNATURE, name.lower()] = None
    named = map(_named, results, names)
    made: list[list[Remark]] = [[] for _ in calls]
    for remark in remarks:
        made[bisect(ends, remark.line)].append(remark)
    return join_runs(list(map(_values, calls, named, made)))


def _calls(lines: runs.Lines, raw: list[str]) -> list[_Run]:
    calls = [_Run()]
    header, header_line, last_row = "", 0, -1
    for number, line in lines:
        forked = _FORKED.fullmatch(line)
        sizes = _SIZES.fullmatch(line)
        if calls[-1].results and (forked or sizes or line.startswith("built on:")):
            calls.append(_Run())
        call = calls[-1]
        if forked:
            call.children[int(forked[1])] = []
            call.forked_line = number
        elif line.startswith("Got: +"):
            _child(call, number, line)
        elif sizes or _HEADER.match(line):
            if header_line > max(last_row, 0):
                raise runs.cut_off("the table under this heading", header_line)
            header, header_line = line, number
            call.sizes = _sizes(line) if sizes else call.sizes
        elif row := _row(number, line, raw[number - 1], header, number == last_row + 1, call):
            if not call.accepts(row):
                calls.append(_Run(sizes=() if call.children else call.sizes))
            calls[-1].add(row)
            last_row = number
        else:
            rows.refuse_if_row(number, line)
    if header_line > max(last_row, 0):
        raise runs.cut_off("the table under this heading", header_line)
    # Nothing marks the end of the output, but a line begun just after a row is a row or a prompt.
    if last_row == len(raw) - 1 and raw[-1] and not _PROMPT.search(raw[-1]):
        raise runs.cut_off("the last line", len(raw))
    return [call for call in calls if call.results or call.children]


def _row(number: int, line: str, raw: str, header: str, follows: bool, call: _Run) -> Row | None:
    if line.startswith("+F"):
        return rows.machine(number, line)
    if row := rows.public_key(number, line):
        if row.table != EITHER:
            return row
        if not header.startswith("keygen"):
            raise runs.cut_off("the heading of this row", number)
        return replace(row, table=KEM if "encaps" in header else SIGNATURE)
    in_table = bool(call.sizes) and (follows or not call.results)
    return rows.throughput(number, line, raw, in_table)


def _sizes(line: str) -> tuple[int, ...]:
    return tuple(int(size) for size in re.findall(r"\d+", line))


def _child(call: _Run, number: int, line: str) -> None:
    found = _CHILD.fullmatch(line)
    if not found or int(found[2]) not in call.children or call.results:
        raise runs.cut_off("the report of -multi's processes", number)
    if _SIZES.fullmatch(found[1]):
        call.sizes = _sizes(found[1])
    else:
        call.children[int(found[2])].append(rows.machine(number, found[1]))


def _summed(call: _Run) -> list[Row]:
    """The results, once those of -multi are known to be the sums of all its processes."""
    if not call.children:
        return call.results
    for child, reported in call.children.items():
        if not reported or len(reported) != len(call.results):
            cause = f"process {child} gave {len(reported)} results, and {len(call.results)} sums"
            raise ParseError(f"the log is cut off, or a process died: {cause}", call.forked_line)
    summed = []
    for row, *parts in zip(call.results, *call.children.values(), strict=True):
        sums = [sum(rates) for rates in zip(*(part.rates for part in parts), strict=False)]
        if not any(row.rates[len(sums) :]):  # With -mb, the sum has a column to spare.
            row = replace(row, rates=row.rates[: len(sums)])
        # A table rounds to 10 B/s, and to 0.1 op/s.
        rounding = 10 if row.table == BYTES else 0.1
        if len(sums) != len(row.rates) or not all(
            math.isclose(rate, total, abs_tol=rounding)
            for rate, total in zip(row.rates, sums, strict=True)
        ):
            raise ParseError("this row is not the sum of -multi's processes", row.line)
        # The parent may know a cipher only as "evp".
        summed.append(replace(row, algorithm=parts[0].algorithm) if row.table == BYTES else row)
    return summed


def _named(results: list[Row], told: _Names) -> list[Row]:
    """Name the KEMs and signatures, which -mr does only on standard error."""
    nameless = [row for row in results if not row.algorithm]
    if nameless and told and len(told) != len(nameless):
        raise runs.cut_off("standard error's list of algorithms", nameless[0].line)
    known = dict(zip(nameless, told, strict=False)) or _deduced(nameless, results)
    return [
        replace(row, table=known[row][0], algorithm=known[row][1]) if row in known else row
        for row in results
    ]


def _deduced(nameless: list[Row], results: list[Row]) -> dict[Row, tuple[str, str]]:
    tables = {row.table for row in results}
    repeats = {
        (table, (row.index or 0) + offset): row.algorithm
        for row in results
        for first, table, offset in (
            ("rsa", KEM, 0),
            ("rsa", SIGNATURE, 0),
            ("dsa", SIGNATURE, _RSA_SIZES),
        )
        if row.table == first
    }
    known = {}
    for row in nameless:
        table = row.table
        if table == EITHER and SIGNATURE in tables:
            table = KEM
        elif table == EITHER and (KEM in tables or "dsa" in tables):
            table = SIGNATURE
        elif table == EITHER:
            cause = "+F9 is a KEM in OpenSSL 3 and a signature in 4; keep standard error (2>&1)"
            raise ParseError(cause, row.line)
        known[row] = table, repeats.get((table, row.index or 0), f"{table}#{row.index}")
    return known


def _values(call: _Run, results: list[Row], remarks: list[Remark]) -> list[Value]:
    values = []
    for row in results:
        # A zero was not measured, as for an algorithm that failed or that the build lacks.
        if any(row.rates):
            found = _throughputs(row, call.sizes) if row.table == BYTES else _rates(row)
            values += [each for each in found if each.value]
            if not all(row.rates):
                why = "its other rates are zero, so some of its operations failed"
                remarks = [*remarks, Remark(row.line, why, row.algorithm, about_one=True)]
    if not values:
        cause = "has a rate of zero: no operation succeeded, or it was not measured"
        raise ParseError(f"{results[0].algorithm} {cause}", results[0].line)
    values = openssl_remarks.applied(values, remarks, len(call.children) or 1)
    if call.children:
        values.append(Value("processes", len(call.children), "count", call.forked_line))
    return values


def _throughputs(row: Row, sizes: tuple[int, ...]) -> list[Value]:
    if not sizes and len(row.rates) == 1:
        return [Value("throughput", row.rates[0], "B/s", row.line, {"algorithm": row.algorithm})]
    if len(sizes) != len(row.rates):
        cause = f"the log is cut off or damaged: {len(row.rates)} rates for {len(sizes)} sizes"
        raise ParseError(cause, row.line)
    return [
        Value("throughput", rate, "B/s", row.line, {"algorithm": row.algorithm, "size": size})
        for size, rate in zip(sizes, row.rates, strict=True)
    ]


def _rates(row: Row) -> list[Value]:
    # From 3.2 on, RSA and DSA are timed a second time, through another interface.
    again = row.table in (KEM, SIGNATURE) and re.fullmatch(r"[rd]sa\d+", row.algorithm)
    prefix = f"{row.table}_" if again else ""
    return [
        Value(prefix + metric, rate, "op/s", row.line, {"algorithm": row.algorithm})
        for metric, rate in zip(METRICS[row.table], row.rates, strict=False)
    ]
