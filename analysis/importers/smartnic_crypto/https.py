"""cases/nginx: wrk's figures, which the authors copied into tables."""

import re
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path

from humanfriendly import parse_size

from analysis.importers.study import DEVICE, Log, matching_files
from parsers import wrk
from store.records import Level, Record, Row

FOLDER = "cases/nginx/result"
#: wrk's default, which the authors' script leaves as it is.
_TIMEOUT_S = 2.0
#: As the paper gives them.
_DURATION_S = 180
_CONNECTIONS = 50
_PAGE = r"\d{1,6}[kKmM]B?"
_NUMBER = r"\d{1,15}(\.\d{1,20})?"
_TIME = _NUMBER + "(us|ms|s|m)"
_COLUMNS = {
    "worker_processes": r"[1-9]\d{0,3}",
    "thread": r"[1-9]\d{0,3}",
    "file size": _PAGE,
    "Latency Avg": _TIME,
    "Latency Max": _TIME,
    "Requests/sec": _NUMBER,
    "Transfer/sec": _NUMBER + "[KMGT]?B",
}
#: Each plotted table: its metric, the unit, and what turns its numbers into that unit.
_PLOTTED = {
    "latency": ("latency_mean", "s", Decimal("0.001")),
    "throughput": ("request_rate", "req/s", Decimal(1)),
}
_PLOTTED_ROW = re.compile(rf'"?(?P<page>{_PAGE})"?(?P<values>(\s+{_NUMBER})+)')
_TLS12_SERIES = re.compile(DEVICE + r"\(TLS1\.?2\)")


def records(source: Path) -> Iterator[Record]:
    """Yield a record for each run of wrk in the repository's tables."""
    for path, name in matching_files(source / FOLDER / "data", rf"{DEVICE}_result\.csv"):
        yield from _table_records(Log(source, path), name["device"])
    for kind in _PLOTTED:
        path = source / FOLDER / kind / f"single_core_{kind}.dat"
        if path.is_file():
            yield from _tls12_records(Log(source, path), kind)


def _table_records(log: Log, device: str) -> Iterator[Record]:
    for line, cells in log.table(_COLUMNS):
        rows = [
            Row("latency_mean", wrk.seconds(cells["Latency Avg"]), "s"),
            Row("latency_max", wrk.seconds(cells["Latency Max"]), "s"),
            Row("request_rate", float(cells["Requests/sec"]), "req/s"),
            Row("throughput", wrk.size(cells["Transfer/sec"]) * 8, "bit/s"),
        ]
        factors = _factors("1.3", cells["file size"], int(cells["worker_processes"]))
        if cells["thread"] != "1":
            factors["variant"] = f"{cells['thread']}-wrk-threads"
        yield _record(log, device, factors, rows, line)


def _tls12_records(log: Log, kind: str) -> Iterator[Record]:
    """Yield the TLS 1.2 series, which exists only as plotted. Other columns repeat the tables."""
    metric, unit, scale = _PLOTTED[kind]
    (top, heading), *lines = log.numbered_lines()
    if not heading.startswith("#"):
        raise log.error("expected '#' and the names of the series", top)
    series = heading.removeprefix("#").split()
    for line, _ in lines:
        match = log.match(_PLOTTED_ROW, line, "a page size and its figures")
        values = match["values"].split()
        if len(values) != len(series):
            raise log.error(f"{len(values)} figures under {len(series)} headings", line)
        for title, value in zip(series, values, strict=True):
            if name := _TLS12_SERIES.fullmatch(title):
                # `log` is no column: it keeps the two files' halves of one run apart.
                factors = {**_factors("1.2", match["page"], 1), "log": kind}
                rows = [Row(metric, float(Decimal(value) * scale), unit)]
                yield _record(log, name["device"].lower(), factors, rows, line)


def _factors(tls: str, page: str, workers: int) -> dict[str, Level]:
    # wrk resumes sessions, and the authors' NGINX lets it.
    return {
        "tls": tls,
        "handshake": "resumed",
        "size": parse_size(page, binary=True),
        "workers": workers,
        "accelerator": "none",
    }


def _record(log: Log, device: str, factors: dict[str, Level], rows: list[Row], line: int) -> Record:
    idle = any(row.value == 0 for row in rows)
    if any(row.metric == "latency_mean" for row in rows):
        rows = [*rows, Row("timeout_limit", _TIMEOUT_S, "s")]
    return log.record(
        "https",
        device,
        factors,
        rows,
        line=line,
        excerpt=log.row_excerpt(line),
        parameters={"duration_s": _DURATION_S, "connections": _CONNECTIONS},
        measuring_s=0 if factors.get("log") == "throughput" else _DURATION_S,
        problem="wrk finished no request" if idle else "",
    )
