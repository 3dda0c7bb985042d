"""Paces a load over several processes, and summarises the times that they measured.

This file is copied to the client with each generator: it needs Linux, Python 3.6 and nothing else.
"""

import contextlib
import gc
import math
import os
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from time import monotonic
from typing import Any, NamedTuple

#: The most requests in one load. The times of each are kept in memory.
MAX_COUNT = 5_000_000
#: The time that the processes get to learn when the load starts.
LEAD_S = 0.005
#: Where several clients share a load, this variable names the pipe at which each waits for the start.
GATE_VARIABLE = "NICBENCH_GATE"


class Schedule(NamedTuple):
    """One process's share of a load. Its request i is due `offset_s + i * gap_s` after the start."""

    requests: int
    offset_s: float = 0.0
    gap_s: float = 0.0


class Timings(NamedTuple):
    """The times that one process measured."""

    #: From when each successful request was due until its reply.
    latencies_s: "Sequence[float]"
    #: From when each request was due until it left.
    delays_s: "Sequence[float]"
    #: From the start of the load until the last reply.
    last_reply_s: float
    #: The share of a core that the process used.
    busy: float


def share_of(total: int, index: int, processes: int) -> int:
    """Return how many of `total` things fall to one process if they are dealt out in turn."""
    return len(range(index, total, processes))


def schedule(count: int, rate: "float | None", index: int, processes: int) -> Schedule:
    """Return one process's share of `count` requests. Without a rate, all are due at once."""
    requests = share_of(count, index, processes)
    return Schedule(requests, index / rate, processes / rate) if rate else Schedule(requests)


def run_senders(make_sender: "Callable[[int], Any]", processes: int) -> "list[Any]":
    """Make a sender in each process, start them together, and return what each one's `run` does.

    `make_sender` gets the process's index, and `run` the start on the monotonic clock.
    """
    if processes == 1:
        _steady_timers()
        sender = make_sender(0)
        _wait_for_other_clients()
        return [sender.run(monotonic())]
    import multiprocessing  # Slow to import, and a trial's start-up is testbed time.

    def work(index: int, pipe: Any) -> None:
        _steady_timers()
        try:
            sender = make_sender(index)
        except OSError as error:
            pipe.send(error)
            return
        pipe.send(None)
        pipe.send(sender.run(pipe.recv()))

    context = multiprocessing.get_context("fork")
    pipes = []
    for index in range(processes):
        parent_end, child_end = context.Pipe()
        context.Process(target=work, args=(index, child_end), daemon=True).start()
        child_end.close()
        pipes.append(parent_end)
    for failure in [pipe.recv() for pipe in pipes]:
        if failure:
            raise failure
    _wait_for_other_clients()
    start = monotonic() + LEAD_S
    for pipe in pipes:
        pipe.send(start)
    return [pipe.recv() for pipe in pipes]


def _wait_for_other_clients() -> None:
    """Say that this client is ready, and wait until the controller starts them all."""
    gate = os.environ.get(GATE_VARIABLE)
    if gate:
        with Path(gate).open("rb", buffering=0) as pipe:
            Path(f"{gate}.ready").touch()
            pipe.read(1)


def _steady_timers() -> None:
    """Remove two sources of pauses that would count as latency."""
    gc.disable()
    # By default Linux may prolong each sleep by 50 µs.
    with contextlib.suppress(OSError):
        Path("/proc/self/timerslack_ns").write_text("1")


def percentile(ordered: "Sequence[float]", rank: int) -> float:
    """Return a percentile of sorted values by nearest rank, so that it is one of the values."""
    return ordered[(len(ordered) * rank + 99) // 100 - 1]


def distribution(
    parts: "Sequence[Sequence[float]]", ranks: "Sequence[int]"
) -> "dict[str, float] | None":
    """Return the mean, these percentiles and the maximum of all values; None if there are none."""
    values = sorted(value for part in parts for value in part)
    if not values:
        return None
    percentiles = {f"p{rank}": percentile(values, rank) for rank in ranks}
    return {"mean": math.fsum(values) / len(values), **percentiles, "max": values[-1]}


def histogram(parts: "Sequence[Sequence[float]]") -> "dict[str, int]":
    """Return how often each value occurs, when rounded to three digits."""
    return Counter(f"{value:.2e}" for part in parts for value in part)


def summary(timings: "Sequence[Timings]", ranks: "Sequence[int]") -> "dict[str, Any]":
    """Return the part of a generator's report that pools the times of all its processes.

    One of several clients adds histograms, since percentiles cannot be merged.
    """
    times_s = {
        "latency_s": [each.latencies_s for each in timings],
        "send_delay_s": [each.delays_s for each in timings],
    }
    report: dict[str, Any] = {
        "last_reply_s": max(each.last_reply_s for each in timings),
        **{name: distribution(parts, ranks) for name, parts in times_s.items()},
        "busy": max(each.busy for each in timings),
    }
    if GATE_VARIABLE in os.environ:
        report["histograms"] = {name: histogram(parts) for name, parts in times_s.items()}
    return report
