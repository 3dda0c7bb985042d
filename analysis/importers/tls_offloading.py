"""The data of Novais and Verdi's kTLS study.

- `throughput_latency/`: A trial a row. Times are µs, and `bytes_in_mb` is bytes.
- `cpu/`: `cpu_time_nginx`: the growth of user and system time. The paper takes the counters for ns;
  they are read as µs, which puts user-space TLS at 0.84 of the core that it was pinned to.
- `power/`: `energy_nginx`: µW, summed over processes, times the step of 15 s. `power_nginx` is its
  mean from the first to the last sample with any power.

CPU time and energy are single runs, and NGINX's share alone. The files do not say how many bytes
were sent, so nothing is given per gigabyte, and claims compare the totals. `cpu_series_time` and
`energy_series_time` are their lengths. With 100 containers the CPU series are half as long as the
others, and the power series of user-space TLS with 5 containers is about half as long as its peers.
"""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from analysis.importers.study import (
    Log,
    StudyLogs,
    published_manifest,
    published_testbed,
    with_repetitions,
)
from experiments.tools.wrk.read import request_time
from store.records import Device, Level, Record, Row, digest

EXPECTS = (
    "the datasets.zip of github.com/dcomp-leris/tls-offloading-research "
    "(with baremetal/ or containerized/)"
)

_MODES = {
    "noktls": "userspace",
    "swktls": "software-ktls",
    "coprocessor": "coprocessor",
    "inline": "inline",
}
_MODE = f"(?P<mode>{'|'.join(_MODES)})"
_COUNT = r"[1-9]\d{0,3}"
#: Each kind of file, by its path. Nothing else is read, so neither are the copies in bkp/.
_FILES = [
    rf"baremetal/(?P<kind>throughput_latency)/{_MODE}-(?P<connections>{_COUNT})",
    rf"containerized/(?P<kind>throughput_latency)/(?P<containers>{_COUNT})-ct/"
    rf"{_MODE}-(?P<connections>{_COUNT})",
    rf"baremetal/(?P<kind>cpu|power)/{_MODE}",
    rf"containerized/(?P<kind>cpu|power)/{_MODE}-(?P<containers>{_COUNT})",
]
_WRK_COLUMNS = ("requests", "duration", "bytes_in_mb", "latency_mean", "latency_max")
_NUMBER = r"\d{1,20}(\.\d+)?([eE]\+?\d{1,2})?"
_OBJECT_BYTES = 1 << 20
#: No time in seconds since the epoch is this large, and none in milliseconds this small.
_MILLISECONDS = 1e11


def recognises(source: Path) -> bool:
    """Tell whether the folder holds this study's files."""
    return any(_files(source))


def read(source: Path) -> StudyLogs:
    """Read the study in a folder that `recognises` accepts."""
    testbed = published_testbed("tls-offloading")
    digests = {host: digest(facts) for host, facts in testbed["hosts"].items()}
    readers = {"throughput_latency": _wrk_records, "cpu": _cpu_records, "power": _power_records}
    records: list[Record] = []
    for path, name in _files(source):
        factors: dict[str, Level] = {
            "mode": _MODES[name["mode"]],
            "containers": int(name.get("containers", 0)),
            # CPU time and power were taken under one curl at a time.
            "connections": int(name.get("connections", 1)),
        }
        records += readers[name["kind"]](Log(source, path), factors)
    devices = {"client": Device("client"), "server": Device("server", "chelsio-t6")}
    manifest = published_manifest(testbed, devices)
    placed = (replace(record, placement="host", facts=digests) for record in records)
    return StudyLogs(manifest, with_repetitions(placed), list(testbed["hosts"].values()))


def _files(source: Path) -> Iterator[tuple[Path, dict[str, Any]]]:
    for folder in ("baremetal", "containerized"):
        for path in sorted((source / folder).rglob("*.csv")):
            name = path.relative_to(source).as_posix().removesuffix(".csv")
            for pattern in _FILES:
                if match := re.fullmatch(pattern, name):
                    yield path, match.groupdict()


def _numbers(
    log: Log, columns: Sequence[str], *, has_heading: bool = True
) -> list[tuple[int, list[float]]]:
    """Return each row's line, and its numbers in these columns."""
    table = log.table(dict.fromkeys(columns, _NUMBER), has_heading=has_heading)
    if not table:
        raise log.error("the table has no rows", log.numbered_lines()[0][0])
    return [(line, [float(cell) for cell in row.values()]) for line, row in table]


def _wrk_records(log: Log, factors: dict[str, Level]) -> Iterator[Record]:
    """Yield a record for each row, which is one run of wrk."""
    for line, (requests, duration_us, received, mean_us, max_us) in _numbers(log, _WRK_COLUMNS):
        duration_s = duration_us / 1e6
        # Whatever its heading says, the column holds bytes. This also finds a changed unit or file.
        if not (requests and duration_s and 1 <= received / requests / _OBJECT_BYTES < 1.1):
            raise log.error("expected a run with a little over 1 MiB for each request", line)
        rows = [
            Row("throughput", 8 * received / duration_s, "bit/s"),
            Row("request_rate", requests / duration_s, "req/s"),
            Row("latency_mean", mean_us / 1e6, "s"),
            Row("latency_max", max_us / 1e6, "s"),
            request_time(int(str(factors["connections"])), requests, duration_s),
        ]
        yield log.record(
            "ktls",
            "server",
            factors | {"size": _OBJECT_BYTES},
            rows,
            line=line,
            excerpt=log.row_excerpt(line),
            parameters={"duration_s": round(duration_s)},
            measuring_s=round(duration_s),
        )


def _cpu_records(log: Log, factors: dict[str, Level]) -> Iterator[Record]:
    """Yield the CPU time. The counters ran before the first line, so only their growth counts."""
    table = _numbers(log, ("time", "user time", "system time"), has_heading=False)
    for (_, earlier), (line, later) in itertools.pairwise(table):
        if any(after < before for before, after in zip(earlier, later, strict=True)):
            raise log.error("the time or a counter goes back (is the file cut off?)", line)
    (_, (start_s, *before_us)), (line, (end_s, *after_us)) = table[0], table[-1]
    if end_s == start_s:
        raise log.error("expected samples at two times or more", line)
    rows = [
        Row("cpu_time_nginx", (sum(after_us) - sum(before_us)) / 1e6, "s"),
        Row("cpu_series_time", end_s - start_s, "s"),
    ]
    yield _series_record(log, factors | {"log": "cpu"}, rows, line, end_s - start_s)


def _power_records(log: Log, factors: dict[str, Level]) -> Iterator[Record]:
    """Yield the energy. With containers, a file holds a series for each process, in a row."""
    table = _numbers(log, ("Time", "Data"))
    watts: dict[float, float] = defaultdict(float)
    for _, (time, microwatts) in table:
        watts[time / 1000 if time > _MILLISECONDS else time] += microwatts / 1e6
    line = table[-1][0]
    steps_s = {round(later - earlier, 3) for earlier, later in itertools.pairwise(sorted(watts))}
    busy = [time for time, power in watts.items() if power]
    if len(steps_s) != 1 or not busy:
        raise log.error("expected samples at even steps, and some power in them", line)
    step_s = steps_s.pop()
    joules, length_s = sum(watts.values()) * step_s, max(busy) - min(busy) + step_s
    rows = [
        Row("energy_nginx", joules, "J"),
        Row("power_nginx", joules / length_s, "W"),
        Row("energy_series_time", length_s, "s"),
    ]
    yield _series_record(log, factors | {"log": "power"}, rows, line, length_s)


def _series_record(
    log: Log, factors: dict[str, Level], rows: list[Row], line: int, length_s: float
) -> Record:
    """Return the record of a whole file. The factor `log` keeps one point's two files apart."""
    excerpt = log.excerpt(1, line)
    return log.record(
        "ktls",
        "server",
        factors,
        rows,
        line=line,
        excerpt=excerpt,
        host="server",
        measuring_s=length_s,
    )
