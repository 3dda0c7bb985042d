"""cases/radius: the shell's `time` around each run of the load generator."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from analysis.importers.study import DEVICE, Log, matching_files
from store.records import Level, Record, Row

FOLDER = "cases/radius/result"
_HEADING = re.compile(r"requests: ([1-9]\d{0,8}) count: ([1-9]\d{0,8})")
_TIMES = {
    clock: re.compile(clock + r"\s+(\d{1,6})m(\d\d?)[.,](\d{3})s")
    for clock in ("real", "user", "sys")
}
_COMPLAINT = re.compile(r"rad(perf|client): ")
_BATCHES = {"thousand": (1000, ""), "one": (1, "one-request")}


@dataclass(frozen=True)
class _Sweep:
    """What a log's name says of its runs. A field is empty where the name does not give it."""

    threading: str
    generator: str
    variant: str


#: By the start of the log's name. The first is that of Figure 5 b.
_SWEEPS = {
    "request_rate_single_thread_radperf": _Sweep("single", "radperf", ""),
    "radperf_multi_thread": _Sweep("multi", "radperf", ""),
    "request_rate_without_parallel_radperf": _Sweep("", "radperf", "without-parallel"),
    "request_rate_without_parallel": _Sweep("", "", "without-parallel-unnamed-tool"),
    "radperf": _Sweep("", "radperf", "parallel"),
}


@dataclass(frozen=True)
class _TimedRun:
    """One run of the load generator."""

    #: The rate, or the requests in flight, and the number of requests.
    heading: tuple[int, int] | None
    real_s: float
    #: The generator's first error message, which means that it ended early.
    complaint: str
    line: int
    excerpt: str


def records(source: Path) -> Iterator[Record]:
    """Yield a record for each timed run of the load generator in the repository."""
    batches = rf"auth_time_single_(?P<count>{'|'.join(_BATCHES)})_count_{DEVICE}\.txt"
    for path, name in matching_files(source / FOLDER / "latency" / "raw", batches):
        log = Log(source, path)
        count, variant = _BATCHES[name["count"]]
        for run in _timed_runs(log):
            yield _record(log, name["device"], run, _Sweep("single", "radperf", variant), count)

    pattern = rf"(?P<sweep>{'|'.join(_SWEEPS)})_{DEVICE}\.txt"
    files = list(matching_files(source / FOLDER / "throughput", pattern))
    devices = {name["device"] for _, name in files}
    for path, name in files:
        device, sweep = name["device"], _SWEEPS[name["sweep"]]
        # `nic2` beside `nic` is the same device again, but `bf2` is a device of its own.
        numbered = re.fullmatch(r"(.+?)(\d)", device)
        if numbered and numbered[1] in devices:
            device = numbered[1]
            sweep = _with_variant(sweep, f"sweep-{numbered[2]}")
        yield from _sweep_records(Log(source, path), device, sweep, name["sweep"] == "radperf")


def _with_variant(sweep: _Sweep, more: str) -> _Sweep:
    return replace(sweep, variant=f"{sweep.variant}-{more}" if sweep.variant else more)


def _sweep_records(log: Log, device: str, sweep: _Sweep, by_parallel: bool) -> Iterator[Record]:
    for run in _timed_runs(log):
        if run.heading is None:
            raise log.error("this run has no 'requests: N count: N' line above it", run.line)
        level, count = run.heading
        if by_parallel:
            # Here the heading gives the requests in flight, and not a rate.
            yield _record(log, device, run, _with_variant(sweep, f"{level:02}"), count)
        else:
            yield _record(log, device, run, sweep, count, rate=level)


def _timed_runs(log: Log) -> Iterator[_TimedRun]:
    heading = None
    complaint = ""
    first = 0  # The first line of a run whose times are still to come.
    lines = iter(log.numbered_lines())
    for line, content in lines:
        if match := _HEADING.fullmatch(content):
            if first:
                raise log.error("no times follow this line", first)
            heading, first = (int(match[1]), int(match[2])), line
        elif _COMPLAINT.match(content):
            complaint, first = complaint or content, first or line
        else:
            minutes, seconds, thousandths = log.match(_TIMES["real"], line, "a real time").groups()
            last = line
            for clock in ("user", "sys"):
                last, _ = next(lines, (last + 1, ""))
                log.match(_TIMES[clock], last, f"a {clock} time")
            real_s = (int(minutes) * 60_000 + int(seconds + thousandths)) / 1000
            if not real_s:
                raise log.error("a run cannot take no time", line)
            yield _TimedRun(heading, real_s, complaint, line, log.excerpt(first or line, last))
            complaint, first = "", 0
    if first:
        raise log.error("no times follow this line (is the log cut off?)", first)


def _record(
    log: Log, device: str, run: _TimedRun, sweep: _Sweep, count: int, rate: int | None = None
) -> Record:
    served = count / run.real_s
    factors: dict[str, Level] = {
        "workload": "sustained" if rate else "batch",
        "rate": rate,
        "threading": sweep.threading,
        "variant": sweep.variant or None,
    }
    result = Row("batch_time", run.real_s, "s")
    if rate:
        result = Row("throughput_ratio", served / rate, "ratio")
    return log.record(
        "radius",
        device,
        factors,
        [result, Row("served_rate", served, "req/s")],
        line=run.line,
        excerpt=run.excerpt,
        parameters={"requests": count},
        evidence={"generator": sweep.generator},
        measuring_s=run.real_s,
        problem=f"the run ended early ({run.complaint[:100]})" if run.complaint else "",
    )
