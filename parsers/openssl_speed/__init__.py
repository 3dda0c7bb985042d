"""`openssl speed` from 1.1.1 to 4.0: tables, -mr and -multi, with or without standard error.

Metrics:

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

Conditions: `version`, `engine` (or provider), `mask`, `clock` and `interface`. A command that the log
echoes adds `operation`, `async_jobs`, `aead`, `mb`, `misalign`, `primes` and `fips`.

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
from bisect import bisect, bisect_left
from dataclasses import dataclass, field, replace

from parsers import logs, prefixes
from parsers.openssl_speed import conditions, rows
from parsers.openssl_speed.remarks import Remark, find_remarks, problems, with_caveats
from parsers.openssl_speed.rows import BYTES, KEM, KEM_OR_SIGNATURE, METRICS, SIGNATURE, RateRow
from parsers.values import ParseError, Value, join_runs, with_conditions

__all__ = ["parse", "problems"]

_MEASURING = re.compile(r"\+DTP?:|Doing .{1,100}? for \d+s\b")
_MEASURED = re.compile(r"\+R(15|18):\d+:([^:]+):")
_FORKED = re.compile(r"Forked child (\d{1,6})")
_CHILD = re.compile(r"Got: (\+.*) from (\d{1,6})")
_SIZES = re.compile(r"\+H(?::\d{1,10})+|type(?: ?\d{1,10} bytes)+")
_HEADING = re.compile(r"(?:sign|op|keygen) .*\b(?:sign|op|encaps)/s")
_PROMPT = re.compile(r"[$#%>@]|[^\x00-\x7f]")
# The table of signatures starts with seven sizes of RSA, and goes on with DSA.
_RSA_SIZES = 7


@dataclass
class _Output:
    """What one run of openssl printed on standard output."""

    sizes: tuple[int, ...] = ()
    results: list[RateRow] = field(default_factory=list)
    #: With -multi, the rows that each process reported.
    children: dict[int, list[RateRow]] = field(default_factory=dict)
    forked_line: int = 0
    seen: set[tuple[str, str, int | None]] = field(default_factory=set)

    @property
    def processes(self) -> int:
        return len(self.children) or 1

    def accepts(self, row: RateRow) -> bool:
        """Tell whether the row can belong to this run, and need not start the next."""
        if self.children:
            return len(self.results) < len(next(iter(self.children.values())))
        return (row.table, row.algorithm, row.index) not in self.seen

    def add(self, row: RateRow) -> None:
        self.results.append(row)
        self.seen.add((row.table, row.algorithm, row.index))


def parse(text: str) -> list[Value]:
    """Return the values of each run of `openssl speed` in the log."""
    text = prefixes.stripped(text)
    lines = logs.numbered_lines(text)
    remarks = list(find_remarks(lines))
    try:
        return join_runs(_parse_runs(lines, text.split("\n"), remarks))
    except ParseError:
        # openssl's own report of a failure says more than the gap that the failure left.
        if failures := [remark for remark in remarks if remark.failure]:
            raise ParseError(failures[0].reason, failures[0].line) from None
        raise


def _parse_runs(
    lines: logs.Lines, raw_lines: list[str], remarks: list[Remark]
) -> list[list[Value]]:
    runs = _split_runs(lines, raw_lines)
    _require_every_result(lines, runs, remarks)
    if not runs:
        raise logs.no_result(lines, "openssl speed")
    results = [_checked_sums(run) for run in runs]
    # A line of standard error belongs to the first run whose results end after it.
    ends = [run_results[-1].line for run_results in results[:-1]]
    names: list[list[tuple[str, str]]] = [[] for _ in runs]
    lines_by_run: list[logs.Lines] = [[] for _ in runs]
    for number, line in lines:
        lines_by_run[bisect_left(ends, number)].append((number, line))
        for tag, name in _MEASURED.findall(line):
            names[bisect(ends, number)].append((KEM if tag == "15" else SIGNATURE, name.lower()))
    remarks_by_run: list[list[Remark]] = [[] for _ in runs]
    for remark in remarks:
        remarks_by_run[bisect(ends, remark.line)].append(remark)
    named_results = map(_with_names, results, names)
    values = map(_run_values, runs, named_results, remarks_by_run)
    return list(map(with_conditions, values, conditions.of_runs(lines_by_run)))


def _require_every_result(lines: logs.Lines, runs: list[_Output], remarks: list[Remark]) -> None:
    """Refuse a log that has fewer results than its standard error announces."""
    begun = sum(len(_MEASURING.findall(line)) for _, line in lines)
    failed = sum(remark.no_result for remark in remarks)
    reported = sum(
        run.processes for run in runs for row in run.results for rate in row.rates if rate
    )
    if begun - failed > reported:
        cause = f"the log is cut off: {begun} measurements began, but {reported} have a result"
        raise ParseError(cause, lines[-1][0])


def _split_runs(lines: logs.Lines, raw_lines: list[str]) -> list[_Output]:
    runs = [_Output()]
    heading, heading_line, last_row_line = "", 0, -1
    for number, line in lines:
        forked = _FORKED.fullmatch(line)
        sizes = _SIZES.fullmatch(line)
        if runs[-1].results and (forked or sizes or line.startswith("built on:")):
            runs.append(_Output())
        run = runs[-1]
        in_table = bool(run.sizes) and (number == last_row_line + 1 or not run.results)
        if forked:
            run.children[int(forked[1])] = []
            run.forked_line = number
        elif line.startswith("Got: +"):
            _add_child_report(run, number, line)
        elif sizes or _HEADING.match(line):
            if heading_line > max(last_row_line, 0):
                raise logs.cut_off("the table under this heading", heading_line)
            heading, heading_line = line, number
            if sizes:
                run.sizes = _sizes(line)
        elif row := _read_row(number, line, raw_lines[number - 1], heading, in_table):
            if not run.accepts(row):
                runs.append(_Output(sizes=() if run.children else run.sizes))
            runs[-1].add(row)
            last_row_line = number
        else:
            rows.refuse_if_row(number, line)
    if heading_line > max(last_row_line, 0):
        raise logs.cut_off("the table under this heading", heading_line)
    # Nothing marks the end of the output, but a line begun just after a row is a row or a prompt.
    if last_row_line == len(raw_lines) - 1 and raw_lines[-1] and not _PROMPT.search(raw_lines[-1]):
        raise logs.cut_off("the last line", len(raw_lines))
    return [run for run in runs if run.results or run.children]


def _read_row(number: int, line: str, raw: str, heading: str, in_table: bool) -> RateRow | None:
    if line.startswith("+F"):
        return rows.mr_row(number, line)
    if row := rows.public_key_row(number, line):
        if row.table != KEM_OR_SIGNATURE:
            return row
        if not heading.startswith("keygen"):
            raise logs.cut_off("the heading of this row", number)
        return replace(row, table=KEM if "encaps" in heading else SIGNATURE)
    return rows.throughput_row(number, line, raw, in_table)


def _sizes(line: str) -> tuple[int, ...]:
    return tuple(int(size) for size in re.findall(r"\d+", line))


def _add_child_report(run: _Output, number: int, line: str) -> None:
    report = _CHILD.fullmatch(line)
    if not report or int(report[2]) not in run.children or run.results:
        raise logs.cut_off("the report of -multi's processes", number)
    if _SIZES.fullmatch(report[1]):
        run.sizes = _sizes(report[1])
    else:
        run.children[int(report[2])].append(rows.mr_row(number, report[1]))


def _checked_sums(run: _Output) -> list[RateRow]:
    """Return a run's results. Those of -multi must be the sums of all its processes' reports."""
    if not run.children:
        return run.results
    for child, reported in run.children.items():
        if not reported or len(reported) != len(run.results):
            cause = f"process {child} gave {len(reported)} results, and {len(run.results)} sums"
            raise ParseError(f"the log is cut off, or a process died: {cause}", run.forked_line)
    summed = []
    for row, *parts in zip(run.results, *run.children.values(), strict=True):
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
        if row.table == BYTES:
            row = replace(row, algorithm=parts[0].algorithm, low_level=parts[0].low_level)
        summed.append(row)
    return summed


def _with_names(results: list[RateRow], names: list[tuple[str, str]]) -> list[RateRow]:
    """Name the KEMs and signatures, which -mr does only on standard error.

    `names` has the table and the algorithm of each such measurement there, in order.
    """
    names = list(dict.fromkeys(names))
    nameless = [row for row in results if not row.algorithm]
    if nameless and names and len(names) != len(nameless):
        raise logs.cut_off("standard error's list of algorithms", nameless[0].line)
    known = dict(zip(nameless, names, strict=False)) or _deduced_names(nameless, results)
    return [
        replace(row, table=known[row][0], algorithm=known[row][1]) if row in known else row
        for row in results
    ]


def _deduced_names(
    nameless: list[RateRow], results: list[RateRow]
) -> dict[RateRow, tuple[str, str]]:
    """Return the table and the name of each nameless row, from standard output alone."""
    tables = {row.table for row in results}
    # RSA and DSA have a second row in those tables, at a place that follows from their first.
    repeats = {}
    for row in results:
        if row.table == "rsa":
            repeats[KEM, row.index or 0] = repeats[SIGNATURE, row.index or 0] = row.algorithm
        elif row.table == "dsa":
            repeats[SIGNATURE, (row.index or 0) + _RSA_SIZES] = row.algorithm
    known = {}
    for row in nameless:
        table = row.table
        if table == KEM_OR_SIGNATURE and SIGNATURE in tables:
            table = KEM
        elif table == KEM_OR_SIGNATURE and (KEM in tables or "dsa" in tables):
            table = SIGNATURE
        elif table == KEM_OR_SIGNATURE:
            cause = "+F9 is a KEM in OpenSSL 3 and a signature in 4; keep standard error (2>&1)"
            raise ParseError(cause, row.line)
        known[row] = table, repeats.get((table, row.index or 0), f"{table}#{row.index}")
    return known


def _run_values(run: _Output, results: list[RateRow], remarks: list[Remark]) -> list[Value]:
    values = []
    for row in results:
        # A zero was not measured, as for an algorithm that failed or that the build lacks.
        if any(row.rates):
            row_values = _throughputs(row, run.sizes) if row.table == BYTES else _rates(row)
            interface = "low-level" if row.low_level else "evp"
            measured = [value for value in row_values if value.value]
            values += with_conditions(measured, {"interface": interface})
            if not all(row.rates):
                reason = "its other rates are zero, so some of its operations failed"
                remarks = [*remarks, Remark(row.line, reason, row.algorithm, about_one=True)]
    if not values:
        cause = "has a rate of zero: no operation succeeded, or it was not measured"
        raise ParseError(f"{results[0].algorithm} {cause}", results[0].line)
    values = with_caveats(values, remarks, run.processes)
    if run.children:
        values.append(Value("processes", len(run.children), "count", run.forked_line))
    return values


def _throughputs(row: RateRow, sizes: tuple[int, ...]) -> list[Value]:
    if not sizes and len(row.rates) == 1:
        return [Value("throughput", row.rates[0], "B/s", row.line, {"algorithm": row.algorithm})]
    if len(sizes) != len(row.rates):
        cause = f"the log is cut off or damaged: {len(row.rates)} rates for {len(sizes)} sizes"
        raise ParseError(cause, row.line)
    return [
        Value("throughput", rate, "B/s", row.line, {"algorithm": row.algorithm, "size": size})
        for size, rate in zip(sizes, row.rates, strict=True)
    ]


def _rates(row: RateRow) -> list[Value]:
    # From 3.2 on, RSA and DSA are timed a second time, through another interface.
    repeated = row.table in (KEM, SIGNATURE) and re.fullmatch(r"[rd]sa\d+", row.algorithm)
    prefix = f"{row.table}_" if repeated else ""
    return [
        Value(prefix + metric, rate, "op/s", row.line, {"algorithm": row.algorithm})
        for metric, rate in zip(METRICS[row.table], row.rates, strict=False)
    ]
