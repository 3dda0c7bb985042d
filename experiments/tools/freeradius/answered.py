"""A RADIUS load's numbers, and the checks that they are the server's and not the generator's."""

import json
import re
from collections.abc import Mapping
from typing import Any

from experiments.reading import Reading, failed, metrics
from experiments.tools import little
from experiments.tools.logs import doubts
from parsers import ParseError, radperf
from store.records import Record, Row

#: How late requests may leave. A scheduler delays a few of them by some milliseconds; a generator
#: that cannot hold the rate delays most, and by ever more.
LATE_S = {"p50": 0.002, "p99": 0.05}
#: The share of requests whose loss may be due to the bursts in which the generator caught up.
BURST_LOSS = 0.01
#: A generator that waited for fewer of a batch's replies than this set the pace itself. If it
#: also used nearly all of its core, so did one that waited for under twice as many.
AWAITED, BUSY = 0.25, 0.9

#: The least share of its window that a batch keeps unanswered, on average. The window has to
#: fill and drain, and a busy generator is slow to fill it.
EMPTIEST = 0.2
#: The longest that radperf is taken to wait for a reply before it sends again, and in all.
_RESENDING_S, RETRYING_S = 5, 60
#: How far the time in which radperf sent may be from the time asked: a share, and seconds.
_PACED = (0.05, 0.02)
#: The upper ends of the classes in its table of response times.
_CLASSES_S = (1e-5, 1e-4, 1e-3, 1e-2, 0.1, 1, 10, 100)

#: The errors of a send that say nothing about the server.
_CLIENT_FULL = ("EAGAIN", "ENOBUFS")


def read(record: Record) -> Reading:
    own = record.evidence["generator"] == "nicbench"
    result = parse(record.steps["load"].stdout, own)
    asked = {**record.parameters, **record.factors, **record.evidence.get("load", {})}
    count, rate = int(asked["requests"] or 0), asked.get("rate")
    names = ("accepted", "rejected", "lost", *(() if own else ("retransmits",)))
    counts = [Row(name, result[name], "count") for name in names]
    problems = _server_problems(record) + _reply_problems(result, count, batch=rate is None)
    if own:
        behind = _generator_problems(result)
    else:
        behind = _radperf_pacing(result, record.steps["load"].stdout, count, rate)
    # A request that the client's kernel had no room for never reached the server.
    full = any(name in _CLIENT_FULL for name in result.get("errors", ())) and result["unsent"]
    limit, problems = "the load generator" if behind or full else "", problems + behind
    if not result["accepted"] or result["last_reply_s"] <= 0:
        problems = problems or ("the trial took no measurable time",)
        return Reading(tuple(counts), problems, limit=limit)
    if own and rate is None and not problems:
        problems = _little(result)
    loss = Row("loss", result["lost"] / count, "ratio")
    rows = (*_rates(result, count, rate), *counts, loss, *_latencies(result))
    said = () if own else radperf.parse(record.steps["load"].stdout)
    timed = "throughput_ratio" if rate else "batch_time"
    warnings = doubts(said, {"duration": timed}) + doubts(said, {"duration": "served_rate"})
    return Reading(rows, problems, warnings=warnings, limit=limit)


def parse(output: str, own: bool) -> dict[str, Any]:
    """Either generator's result, under the names that ours uses."""
    if not own:
        values = metrics(radperf.parse, output)
        return {**values, "last_reply_s": values["duration"]}
    try:
        return dict(json.loads(output))
    except (ValueError, TypeError):
        raise ParseError("the generator printed no result") from None


def _rates(result: Mapping[str, Any], count: int, rate: Any) -> tuple[Row, ...]:
    if rate is None:
        time_s = result["last_reply_s"]
        return Row("batch_time", time_s, "s"), Row(
            "served_rate", result["accepted"] / time_s, "req/s"
        )
    # The load lasts count / rate, even if its last requests are lost.
    served = result["accepted"] / max(result["last_reply_s"], count / rate)
    return Row("throughput_ratio", served / rate, "ratio"), Row("served_rate", served, "req/s")


def _latencies(result: Mapping[str, Any]) -> list[Row]:
    rows = [Row(f"latency_{name}", s, "s") for name, s in result.get("latency_s", {}).items()]
    if delays := result.get("send_delay_s"):
        rows += [Row(f"send_delay_{name}", delays[name], "s") for name in LATE_S]
    return rows


def _server_problems(record: Record) -> tuple[str, ...]:
    threads = record.steps["threads"].stdout.removeprefix("Threads:").strip()
    if not threads.isdecimal():
        return ("FreeRADIUS was gone when the load ended",)
    threading = record.factors.get("threading") or record.evidence["threading"]
    wrong = f"FreeRADIUS ran {threads} thread(s) in a `{threading}` trial"
    return failed(((threads == "1") == (threading == "single"), wrong))


def _reply_problems(result: Mapping[str, Any], count: int, batch: bool) -> tuple[str, ...]:
    accepted, rejected, lost = (int(result[name]) for name in ("accepted", "rejected", "lost"))
    unverified = result.get("unverified", 0)
    errors = ", ".join(name for name in result.get("errors", ()) if name not in _CLIENT_FULL)
    problems = failed(
        (not rejected, f"the server rejected {rejected} requests"),
        (not unverified, f"{unverified} replies could not be verified with the secret"),
        (not errors, f"the server could not be reached ({errors})"),
    )
    if not accepted:
        silence = "no request was answered: the secret is wrong, or a firewall drops the requests"
        return problems or (silence,)
    total = accepted + rejected + lost
    return problems + failed(
        (total == count, f"the generator accounts for {total} of {count} requests"),
        (not (batch and lost), f"{lost} requests were lost, so the batch was never completed"),
    )


def _little(result: Mapping[str, Any]) -> tuple[str, ...]:
    window = min(result["window"], result["count"])
    rate = result["accepted"] / result["last_reply_s"]
    share = little.share(rate, result["latency_s"]["mean"], window)
    return failed(
        (
            EMPTIEST <= share <= little.MOST,
            f"by Little's law, the latencies imply {share * window:.1f} unanswered requests, "
            f"in a window of {window}",
        )
    )


def _radperf_pacing(result: Mapping[str, Any], log: str, count: int, rate: Any) -> tuple[str, ...]:
    """Its last request left no later than it ended, and no earlier than its longest wait before."""
    if rate is None:
        return ()
    asked_s, took_s = (count - 1) / rate, result["last_reply_s"]
    classes = re.findall(r"^\s*<[^:\n]*:\s*(\d+)", log, re.M)
    slowest_s = max(
        (end_s for end_s, n in zip(_CLASSES_S[::-1], classes[::-1], strict=False) if int(n)),
        default=RETRYING_S,
    )
    waited_s = RETRYING_S if result["lost"] else slowest_s
    if not result["lost"] and not result["retransmits"]:
        waited_s = min(waited_s, _RESENDING_S)
    slack_s = _PACED[0] * asked_s + _PACED[1]
    wrong = f"radperf did not send {rate:,} requests a second:"
    return failed(
        (result["sent"] == count, f"{wrong} it stopped after {result['sent']:.0f} of {count}"),
        (took_s >= asked_s - slack_s, f"{wrong} it ended after {took_s:g} s, not {asked_s:.3g} s"),
        (
            took_s - waited_s <= asked_s + slack_s,
            f"{wrong} it still sent after {took_s - waited_s:.3g} s, not just for {asked_s:.3g} s",
        ),
    )[:1]


def _generator_problems(result: Mapping[str, Any]) -> tuple[str, ...]:
    drops = failed(
        (not result["drops"], f"the generator's own sockets dropped {result['drops']} replies")
    )
    if result["rate"] is None:
        share = result["awaited"] / result["count"]
        limit = f"the generator set the batch's pace: it waited for only {share:.0%} of the replies"
        return drops + failed((share >= AWAITED * (2 if result["busy"] > BUSY else 1), limit))
    delays, doubtful = result["send_delay_s"], min(result["lost"], result["bunched"])
    behind = failed(
        (
            delays["p50"] <= LATE_S["p50"],
            f"half its requests left {delays['p50'] * 1e3:.1f} ms late",
        ),
        (
            delays["p99"] <= LATE_S["p99"],
            f"1% of its requests left {delays['p99'] * 1e3:.0f} ms late",
        ),
        (doubtful <= BURST_LOSS * result["count"], f"its bursts may have lost {doubtful} requests"),
    )
    return drops + tuple(f"the generator fell behind: {how}" for how in behind[:1])
