"""`dpdk-test-crypto-perf`: its throughput, verify and latency tests, plain or `--csv-friendly`.

Also the digest in which Marvell publishes that tool's figures (`ref_numbers` in marvell-dpdk).
"""

import math
import re
import statistics
from collections import defaultdict
from collections.abc import Iterator
from decimal import Decimal

from parsers import runs
from parsers.text import lines as lines_of
from parsers.values import COUNT, ParseError, Value, join_runs, labelled, scaled

TOOL = "dpdk-test-crypto-perf"
_DECIMAL = r"[0-9]{1,20}(?:\.[0-9]{1,20})?"
_TABLE = re.compile(r"(?:# ?)?lcore(?: id)?[ ,]+Buf")
_LATENCY = re.compile(r"# Device \d+ on lcore (\d+)")
_OPTIONS = "# Crypto Performance Application Options"
_OPTION = re.compile(r"# (cryptodev type|(?:aead|cipher|auth) algorithm): (\S+)")
_FAILED = re.compile(r"USER1: (?!.*[Ww]arning)|EAL: (?:FATAL|Error)")
#: "Failed" enqueues and dequeues count the calls that met a full or an empty queue.
_COUNTS = ("enqueued", "dequeued", "short_enqueues", "empty_dequeues")
#: A digest has a column of millions of operations a second for each of these numbers of cores.
_DIGEST_CORES = (1, 2, 4)

Row = tuple[int, list[str]]


def parse(text: str) -> list[Value]:
    lines = lines_of(text)
    runs.refuse_on(lines, _FAILED, f"{TOOL} failed")
    if any(line == "<end>" for _, line in lines):
        return list(_digest(lines))
    tests: list[tuple[dict[str, str], runs.Lines]] = []
    options: dict[str, str] = {}
    for number, line in lines:
        if line.startswith(_OPTIONS):
            options = {}
        elif option := _OPTION.fullmatch(line):
            name = "driver" if option[1] == "cryptodev type" else "algorithm"
            options[name] = "+".join(filter(None, [options.get(name), option[2]]))
        elif _TABLE.match(line) or _LATENCY.fullmatch(line):
            tests.append((options, [(number, line)]))
        elif tests:
            tests[-1][1].append((number, line))
    if not tests:
        raise runs.nothing(lines, TOOL)
    return join_runs([labelled(_test(block), **said) for said, block in tests])


def _test(block: runs.Lines) -> list[Value]:
    heading = block[0][1]
    if core := _LATENCY.fullmatch(heading):
        return labelled(_latency_summary(block), core=int(core[1]))
    if "Seq #" in heading:
        width, read = 6, _latencies
    elif "Failed Ops" in heading:
        width, read = 8, _verified
    elif "Cycles/Buf" in heading:
        width, read = 10, _throughput
    else:
        raise ParseError("only the throughput, verify and latency tests are read", block[0][0])
    by_point: dict[tuple[int, int], list[Row]] = defaultdict(list)
    for number, line in block[1:]:
        if re.match(r"\d+[ ,;]+\d", line):
            cells = re.split("[ ,;]+", line)
            whole = all(re.fullmatch(COUNT, cell) for cell in cells[: min(width - 1, 7)])
            if (
                len(cells) != width
                or not whole
                or not all(re.fullmatch(_DECIMAL, c) for c in cells)
            ):
                raise runs.cut_off("this row of results", number)
            by_point[int(cells[1]), int(cells[2])].append((number, cells))
    if not by_point:
        raise runs.cut_off("the table under this heading", block[0][0])
    return [
        value
        for (size, burst), rows in by_point.items()
        for value in labelled(read(rows), size=size, burst=burst)
    ]


def _counts(rows: list[Row]) -> list[Value]:
    """Each core prints a row of its own, and these are added up."""
    line = rows[0][0]
    if len({cells[0] for _, cells in rows}) < len(rows):
        raise runs.cut_off("the heading between two runs", rows[-1][0])
    return [
        Value("cores", len(rows), "count", line),
        *(
            Value(name, sum(int(cells[place]) for _, cells in rows), "count", line)
            for place, name in enumerate(_COUNTS, start=3)
        ),
    ]


def _verified(rows: list[Row]) -> list[Value]:
    failed = sum(float(cells[7]) for _, cells in rows)
    return [*_counts(rows), Value("failed_operations", failed, "count", rows[0][0])]


def _throughput(rows: list[Row]) -> list[Value]:
    line, size = rows[0][0], int(rows[0][1][1])
    rate = sum(_rate(number, cells) for number, cells in rows)
    return [
        Value("operation_rate", rate, "op/s", line),
        Value("throughput", rate * size * 8, "bit/s", line),
        Value("cycles", statistics.fmean(float(cells[9]) for _, cells in rows), "count", line),
        *_counts(rows),
    ]


def _rate(line: int, cells: list[str]) -> float:
    """Operations a second, from whichever of MOps and Gbps has lost less to rounding."""
    if cells[3] != cells[4]:
        raise ParseError(f"{cells[3]} operations were sent, and {cells[4]} came back", line)
    columns = ((cells[7], 1e6), (cells[8], 1e9 / 8 / max(int(cells[1]), 1)))
    (step, rate), (coarse_step, coarse) = sorted(
        (10 ** int(Decimal(cell).as_tuple().exponent) * factor, scaled(cell) * factor)
        for cell, factor in columns
    )
    if not rate:
        raise ParseError("the rate is rounded away to zero", line)
    if not math.isclose(rate, coarse, abs_tol=step + coarse_step):
        raise ParseError("MOps and Gbps contradict each other at this buffer size", line)
    return float(rate)


def _latencies(rows: list[Row]) -> list[Value]:
    times = sorted(scaled(cells[5], "1e-6") for _, cells in rows)
    found = {
        "mean": statistics.fmean(times),
        "min": times[0],
        **{f"p{rank}": times[math.ceil(len(times) * rank / 100) - 1] for rank in (50, 99)},
        "max": times[-1],
    }
    return [Value(f"latency_{name}", time, "s", rows[0][0]) for name, time in found.items()]


def _latency_summary(block: runs.Lines) -> list[Value]:
    def need(name: str, rest: str = "") -> tuple[int, re.Match[str]]:
        return runs.need(block, rf"# {re.escape(name)} ({COUNT}){rest}", f"the line '{name}'")

    line, times = need("time [us]", rf" ({COUNT}\.\d\d\d)" * 3)
    values = [
        Value(f"latency_{name}", scaled(times[place], "1e-6"), "s", line)
        for name, place in (("mean", 2), ("min", 4), ("max", 3))
    ]
    if not values[1].value <= values[0].value <= values[2].value:
        raise ParseError("the mean latency is not between the least and the greatest", line)
    for name in _COUNTS[:2]:
        number, found = need(name, " .*")
        values.append(Value(name, int(found[1]), "count", number))
    size, burst = (int(need(name)[1][1]) for name in ("Buffer size:", "Burst size:"))
    return labelled(values, size=size, burst=burst)


def _digest(lines: runs.Lines) -> Iterator[Value]:
    algorithm = ""
    for number, line in lines:
        if line == "<end>" or not algorithm:
            algorithm = "" if line == "<end>" else line
            continue
        row = re.fullmatch(rf"({COUNT}):" + f" ({_DECIMAL})" * len(_DIGEST_CORES), line)
        if not row:
            raise runs.cut_off("this row of results", number)
        for cores, rate in zip(_DIGEST_CORES, row.groups()[1:], strict=True):
            labels: dict[str, str | int] = {
                "algorithm": algorithm,
                "size": int(row[1]),
                "cores": cores,
            }
            yield Value("operation_rate", scaled(rate, "1e6"), "op/s", number, labels)
    if algorithm:
        raise runs.cut_off(f"the end of {algorithm[:60]}", lines[-1][0])
