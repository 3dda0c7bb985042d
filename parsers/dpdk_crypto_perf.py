"""`dpdk-test-crypto-perf`: its throughput, verify and latency tests, plain or `--csv-friendly`.

Metrics: `operation_rate`, `throughput` and `cycles` of a throughput test; `failed_operations` of a
verify test; `cores`, `enqueued`, `dequeued`, `short_enqueues` and `empty_dequeues` of both; and
`latency_*` of a latency test. Labels: `driver`, `algorithm`, `size` and `burst`.

Conditions: the options that the tool prints, such as `aead_key_size`. `--silent` leaves them out.
`devices` names the kinds of crypto device that DPDK created.

It also reads the digest in which Marvell publishes that tool's rates (`ref_numbers` in marvell-dpdk).
"""

import math
import re
import statistics
from collections import defaultdict
from collections.abc import Iterator
from decimal import Decimal

from parsers import logs, prefixes
from parsers.values import COUNT, ParseError, Value, join_runs, labelled, scaled, with_conditions

TOOL = "dpdk-test-crypto-perf"
_DECIMAL = r"[0-9]{1,20}(?:\.[0-9]{1,20})?"
_TABLE_HEADING = re.compile(r"(?:# ?)?lcore(?: id)?[ ,]+Buf")
_LATENCY_HEADING = re.compile(r"# Device \d+ on lcore (\d+)")
_OPTIONS_HEADING = "# Crypto Performance Application Options"
_OPTION = re.compile(r"# ([a-z][a-z ]*): (\S+)")
#: These options say how long a test is, or what its table says too.
_NOT_CONDITIONS = ("cperf test", "total number of ops", "buffer size", "burst size", "segment size")
#: A device's name is its driver's, or a PCI address with the driver's after it.
_DEVICE = re.compile(r"CRYPTODEV: Creating cryptodev (?:[0-9a-f:.]{7,12}_)?(\S+?)(?:_a?sym)?")
_FAILED = re.compile(r"USER1: (?!.*[Ww]arning)|EAL: (?:FATAL|Error)")
#: "Failed" enqueues and dequeues count the calls that met a full or an empty queue.
_COUNTS = ("enqueued", "dequeued", "short_enqueues", "empty_dequeues")
#: A digest has a column of millions of operations a second for each of these numbers of cores.
_DIGEST_CORES = (1, 2, 4)

#: Rows of a table, each as its line's number and its cells.
_Rows = list[tuple[int, list[str]]]


def parse(text: str) -> list[Value]:
    """Return the values of each test in the log."""
    lines = logs.numbered_lines(prefixes.stripped(text))
    logs.refuse_on(lines, _FAILED, f"{TOOL} failed")
    if any(line == "<end>" for _, line in lines):
        return list(_parse_digest(lines))
    runs: list[tuple[dict[str, str], logs.Lines]] = []
    options: dict[str, str] = {}
    in_options = False
    for number, line in lines:
        begins = line.startswith(("EAL:", "CRYPTODEV:", _OPTIONS_HEADING))
        if begins and runs and runs[-1][0] is options:
            options = {}
        if line.startswith(_OPTIONS_HEADING):
            in_options = True
        elif device := _DEVICE.fullmatch(line):
            kinds = {device[1], *options.get("devices", "").split()}
            options["devices"] = " ".join(sorted(kinds))
        elif in_options and (option := _OPTION.fullmatch(line)):
            if not option[1].startswith(_NOT_CONDITIONS):
                options[option[1].replace(" ", "_")] = option[2]
        elif _TABLE_HEADING.match(line) or _LATENCY_HEADING.fullmatch(line):
            runs.append((options, [(number, line)]))
            in_options = False
        elif runs:
            runs[-1][1].append((number, line))
    if not runs:
        raise logs.no_result(lines, TOOL)
    return join_runs([_with_options(_parse_run(run), options) for options, run in runs])


def _with_options(values: list[Value], options: dict[str, str]) -> list[Value]:
    """Return the values with the driver and the algorithm as labels, and the rest as conditions."""
    conditions = dict(options)
    algorithms = [conditions.pop(name) for name in options if name.endswith("_algorithm")]
    labels = {"driver": conditions.pop("cryptodev_type", ""), "algorithm": "+".join(algorithms)}
    values = labelled(values, **{name: label for name, label in labels.items() if label})
    return with_conditions(values, conditions)


def _parse_run(lines: logs.Lines) -> list[Value]:
    heading_line, heading = lines[0]
    if core := _LATENCY_HEADING.fullmatch(heading):
        return labelled(_latency_summary(lines), core=int(core[1]))
    if "Seq #" in heading:
        width, read = 6, _latency_values
    elif "Failed Ops" in heading:
        width, read = 8, _verify_values
    elif "Cycles/Buf" in heading:
        width, read = 10, _throughput_values
    else:
        raise ParseError("only the throughput, verify and latency tests are read", heading_line)
    by_point: dict[tuple[int, int], _Rows] = defaultdict(list)
    for number, line in lines[1:]:
        if re.match(r"\d+[ ,;]+\d", line):
            cells = re.split("[ ,;]+", line)
            if not _is_whole_row(cells, width):
                raise logs.cut_off("this row of results", number)
            by_point[int(cells[1]), int(cells[2])].append((number, cells))
    if not by_point:
        raise logs.cut_off("the table under this heading", heading_line)
    return [
        value
        for (size, burst), rows in by_point.items()
        for value in labelled(read(rows), size=size, burst=burst)
    ]


def _is_whole_row(cells: list[str], width: int) -> bool:
    counts = cells[: min(width - 1, 7)]
    return (
        len(cells) == width
        and all(re.fullmatch(COUNT, cell) for cell in counts)
        and all(re.fullmatch(_DECIMAL, cell) for cell in cells)
    )


def _count_values(rows: _Rows) -> list[Value]:
    """Add up the counts of the cores, each of which prints a row of its own."""
    line = rows[0][0]
    if len({cells[0] for _, cells in rows}) < len(rows):
        raise logs.cut_off("the heading between two runs", rows[-1][0])
    values = [Value("cores", len(rows), "count", line)]
    for column, metric in enumerate(_COUNTS, start=3):
        values.append(Value(metric, sum(int(cells[column]) for _, cells in rows), "count", line))
    return values


def _verify_values(rows: _Rows) -> list[Value]:
    failed = sum(float(cells[7]) for _, cells in rows)
    return [*_count_values(rows), Value("failed_operations", failed, "count", rows[0][0])]


def _throughput_values(rows: _Rows) -> list[Value]:
    line, first_cells = rows[0]
    rate = sum(_operation_rate(number, cells) for number, cells in rows)
    return [
        Value("operation_rate", rate, "op/s", line),
        Value("throughput", rate * int(first_cells[1]) * 8, "bit/s", line),
        Value("cycles", statistics.fmean(float(cells[9]) for _, cells in rows), "count", line),
        *_count_values(rows),
    ]


def _operation_rate(line: int, cells: list[str]) -> float:
    """Return a core's rate, from whichever of MOps and Gbps has lost less to rounding."""
    _, size, _, enqueued, dequeued, _, _, mops, gbps, _ = cells
    if enqueued != dequeued:
        raise ParseError(f"{enqueued} operations were sent, and {dequeued} came back", line)
    columns = ((mops, 1e6), (gbps, 1e9 / 8 / max(int(size), 1)))
    (step, rate), (coarse_step, coarse_rate) = sorted(
        (10 ** int(Decimal(cell).as_tuple().exponent) * factor, scaled(cell) * factor)
        for cell, factor in columns
    )
    if not rate:
        raise ParseError("the rate is rounded away to zero", line)
    if not math.isclose(rate, coarse_rate, abs_tol=step + coarse_step):
        raise ParseError("MOps and Gbps contradict each other at this buffer size", line)
    return float(rate)


def _latency_values(rows: _Rows) -> list[Value]:
    """Summarise the latency test's CSV, which has a row for each operation."""
    times = sorted(scaled(cells[5], "1e-6") for _, cells in rows)
    summary = {
        "latency_mean": statistics.fmean(times),
        "latency_min": times[0],
        "latency_p50": times[math.ceil(len(times) * 50 / 100) - 1],
        "latency_p99": times[math.ceil(len(times) * 99 / 100) - 1],
        "latency_max": times[-1],
    }
    return [Value(metric, time, "s", rows[0][0]) for metric, time in summary.items()]


def _latency_summary(lines: logs.Lines) -> list[Value]:
    """Read the latency test's plain report."""

    def require(label: str, rest: str = "") -> tuple[int, re.Match[str]]:
        return logs.require(lines, rf"# {re.escape(label)} ({COUNT}){rest}", f"the line '{label}'")

    line, times = require("time [us]", rf" ({COUNT}\.\d\d\d)" * 3)
    mean_s, max_s, min_s = (scaled(us, "1e-6") for us in times.groups()[1:])
    if not min_s <= mean_s <= max_s:
        raise ParseError("the mean latency is not between the least and the greatest", line)
    values = [
        Value("latency_mean", mean_s, "s", line),
        Value("latency_min", min_s, "s", line),
        Value("latency_max", max_s, "s", line),
    ]
    for metric in ("enqueued", "dequeued"):
        line, count = require(metric, " .*")
        values.append(Value(metric, int(count[1]), "count", line))
    _, size = require("Buffer size:")
    _, burst = require("Burst size:")
    return labelled(values, size=int(size[1]), burst=int(burst[1]))


def _parse_digest(lines: logs.Lines) -> Iterator[Value]:
    """Read Marvell's digest: an algorithm's name, a row for each size, and `<end>`."""
    algorithm = ""
    for number, line in lines:
        if line == "<end>":
            algorithm = ""
        elif not algorithm:
            algorithm = line
        elif row := re.fullmatch(rf"({COUNT}):" + f" ({_DECIMAL})" * len(_DIGEST_CORES), line):
            size, *rates = row.groups()
            for cores, rate in zip(_DIGEST_CORES, rates, strict=True):
                value = Value("operation_rate", scaled(rate, "1e6"), "op/s", number)
                yield from labelled([value], algorithm=algorithm, size=int(size), cores=cores)
        else:
            raise logs.cut_off("this row of results", number)
    if algorithm:
        raise logs.cut_off(f"the end of {algorithm[:60]}", lines[-1][0])
