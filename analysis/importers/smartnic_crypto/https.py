"""cases/nginx: wrk's figures, which the authors copied into tables."""

import csv
import re
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path

from analysis.importers.logs import Log
from analysis.importers.smartnic_crypto.names import DEVICE, named
from parsers import wrk
from store.records import Level, Record, Row

FOLDER = "cases/nginx/result"
#: wrk's default, which the authors' script leaves as it is.
_TIMEOUT_S = 2.0
#: As the paper gives them.
_DURATION_S = 180
_CONNECTIONS = 50
_PAGE = r"(?P<size>\d{1,6})(?P<prefix>[kKmM])B?"
_NUMBER = r"\d{1,15}(\.\d+)?"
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
_PLOTTED_ROW = re.compile(rf'"?{_PAGE}"?(?P<values>(\s+{_NUMBER})+)')
_TLS12_SERIES = re.compile(DEVICE + r"\(TLS1\.?2\)")


def records(source: Path) -> Iterator[Record]:
    for path, name in named(source / FOLDER / "data", rf"{DEVICE}_result\.csv"):
        yield from _table(Log(source, path), name["device"])
    for kind in _PLOTTED:
        path = source / FOLDER / kind / f"single_core_{kind}.dat"
        if path.is_file():
            yield from _tls12(Log(source, path), kind)


def _table(log: Log, device: str) -> Iterator[Record]:
    (top, heading), *lines = log.numbered()
    # A spreadsheet saves with semicolons where the comma is the decimal mark.
    separator = max(",;\t", key=heading.count)
    names = _cells(heading, separator)
    if missing := [name for name in _COLUMNS if name not in names]:
        raise log.error(f"the heading has no column {missing[0]!r}", top)
    for line, content in lines:
        cells = _cells(content, separator)
        if not any(cells):
            continue
        if len(cells) != len(names):
            raise log.error(f"{len(cells)} cells under {len(names)} headings", line)
        row = {name: cell.replace(",", ".") for name, cell in zip(names, cells, strict=True)}
        found = {}
        for name, pattern in _COLUMNS.items():
            if not (parts := re.fullmatch(pattern, row[name])):
                raise log.error(f"cannot read {row[name][:40]!r} as {name!r}", line)
            found[name] = parts
        with log.blamed(line):
            rows = [
                Row("latency_mean", wrk.seconds(row["Latency Avg"]), "s"),
                Row("latency_max", wrk.seconds(row["Latency Max"]), "s"),
                Row("request_rate", float(row["Requests/sec"]), "req/s"),
                Row("throughput", wrk.size(row["Transfer/sec"]) * 8, "bit/s"),
            ]
        factors = _factors("1.3", found["file size"], int(row["worker_processes"]))
        if row["thread"] != "1":
            factors["variant"] = f"{row['thread']}-wrk-threads"
        yield _record(log, device, factors, rows, top, line)


def _cells(line: str, separator: str) -> list[str]:
    return [cell.strip() for cell in next(csv.reader([line[:10_000]], delimiter=separator))]


def _tls12(log: Log, kind: str) -> Iterator[Record]:
    """The TLS 1.2 series exists only as plotted. The other columns repeat the tables."""
    metric, unit, scale = _PLOTTED[kind]
    (top, heading), *lines = log.numbered()
    if not heading.startswith("#"):
        raise log.error("expected '#' and the names of the series", top)
    series = heading.removeprefix("#").split()
    for line, _ in lines:
        found = log.match(_PLOTTED_ROW, line, "a page size and its figures")
        values = found["values"].split()
        if len(values) != len(series):
            raise log.error(f"{len(values)} figures under {len(series)} headings", line)
        for title, value in zip(series, values, strict=True):
            if name := _TLS12_SERIES.fullmatch(title):
                # `log` is no column: it keeps the two files' halves of one run apart.
                factors = {**_factors("1.2", found, 1), "log": kind}
                rows = [Row(metric, float(Decimal(value) * scale), unit)]
                yield _record(log, name["device"].lower(), factors, rows, top, line)


def _factors(tls: str, page: re.Match[str], workers: int) -> dict[str, Level]:
    size = int(page["size"]) << (10 if page["prefix"] in "kK" else 20)
    # wrk resumes sessions, and the authors' NGINX lets it.
    return {
        "tls": tls,
        "handshake": "resumed",
        "size": size,
        "workers": workers,
        "accelerator": "none",
    }


def _record(
    log: Log, device: str, factors: dict[str, Level], rows: list[Row], top: int, line: int
) -> Record:
    idle = any(row.value == 0 for row in rows)
    if any(row.metric == "latency_mean" for row in rows):
        rows = [*rows, Row("timeout_limit", _TIMEOUT_S, "s")]
    return log.record(
        "https",
        device,
        factors,
        rows,
        line=line,
        shown=log.excerpt(top, top) + log.excerpt(line, line),
        parameters={"duration_s": _DURATION_S, "connections": _CONNECTIONS},
        measuring_s=0 if factors.get("log") == "throughput" else _DURATION_S,
        outcome="invalid" if idle else "ok",
        reason="wrk finished no request" if idle else "",
    )
