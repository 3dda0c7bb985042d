"""Reads a RADIUS load, and checks that its numbers are the server's and not the generator's."""

import re
from collections.abc import Mapping

from experiments.reading import Reading, failed, metrics
from experiments.tools import merging
from experiments.tools.load_generator import read as load_generator
from experiments.tools.load_generator.read import Report
from parsers import littles_law, radperf
from parsers.values import log_caveats
from store.caveat import Caveat
from store.records import Record, Row, Step

#: The values of the label `generator`.
OUR_GENERATOR, RADPERF = "nicbench", "radperf"
#: The longest that radperf is taken to wait for a reply in all, and before it sends again.
RADPERF_GIVES_UP_S = 60
_RADPERF_RESENDS_S = 5
#: How far the time in which radperf sent may be from the time asked: a share, plus seconds.
_PACE_TOLERANCE, _PACE_TOLERANCE_S = 0.05, 0.02
#: The upper ends of the classes in radperf's table of response times.
_RESPONSE_CLASSES_S = (1e-5, 1e-4, 1e-3, 1e-2, 0.1, 1, 10, 100)

#: A generator that waited for fewer of a batch's replies than this set the pace itself. If it
#: also used nearly all of its core, so did one that waited for under twice as many.
_MIN_AWAITED = 0.25
#: The least share of its window that a batch keeps unanswered, on average. The window has to
#: fill and drain, and a busy generator is slow to fill it.
_MIN_WINDOW_SHARE = 0.2
#: The errors of a send that say that the client's kernel was full, and nothing about the server.
_CLIENT_FULL = ("EAGAIN", "ENOBUFS")


def read(record: Record) -> Reading:
    """Return the rates, counts and latencies of a batch, or of a sustained or saturating load."""
    output, generator = record.steps["load"].stdout, record.evidence["generator"]
    report = whole_report(record.steps, generator)
    asked, rate = record.evidence["load"]["requests"], record.evidence["load"]["rate"]
    count, is_batch = asked or report["count"], bool(asked and not rate)

    counts = [Row(name, report[name], "count") for name in ("accepted", "rejected", "lost")]
    if generator == RADPERF:
        counts.append(Row("retransmits", report["retransmits"], "count"))
        pacing = _radperf_problems(report, output, count, rate)
    else:
        pacing = _generator_problems(report)
    problems = _thread_problems(record) + _reply_problems(report, count, is_batch)
    if generator == OUR_GENERATOR and report["accepted"]:
        problems += _unanswered_clients(record)
    if asked:  # A saturating load that the generator held back still shows what the server can do.
        problems += pacing
    # A request that the client's kernel had no room for never reached the server.
    client_full = set(_CLIENT_FULL) & set(report.get("errors", ())) and report["unsent"]
    limit = load_generator.LIMIT if pacing or client_full else ""

    if not report["accepted"] or report["last_reply_s"] <= 0:
        problems = problems or ("the trial took no measurable time",)
        return Reading(tuple(counts), problems, limit=limit)
    if generator == OUR_GENERATOR and rate is None and not problems and not pacing:
        problems = _window_problems(report)
    rows = [
        *_rate_rows(report, asked, rate),
        *counts,
        Row("loss", report["lost"] / count, "ratio"),
        *load_generator.latency_rows(report),
    ]
    if delays_s := report.get("send_delay_s"):
        rows += [Row(f"send_delay_{name}", delays_s[name], "s") for name in ("p50", "p99")]
    warnings = _radperf_caveats(output, rate) if generator == RADPERF else ()
    return Reading(tuple(rows), problems, warnings=warnings, limit=limit)


def whole_report(steps: Mapping[str, Step], generator: str) -> Report:
    """Return either generator's report of the whole load, under the names that ours uses."""
    if generator == OUR_GENERATOR:
        return load_generator.merge(load_generator.reports(steps, "load"))
    values = metrics(radperf.parse, steps["load"].stdout)
    return {**values, "last_reply_s": values["duration"]}


def _rate_rows(report: Report, count: int | None, rate: int | None) -> list[Row]:
    accepted, last_reply_s = report["accepted"], report["last_reply_s"]
    if count is None:
        return [Row("served_rate", accepted / last_reply_s, "req/s")]
    if rate is None:
        served = accepted / last_reply_s
        return [Row("batch_time", last_reply_s, "s"), Row("served_rate", served, "req/s")]
    served = accepted / load_generator.load_duration_s(count, rate, last_reply_s)
    return [Row("throughput_ratio", served / rate, "ratio"), Row("served_rate", served, "req/s")]


def _thread_problems(record: Record) -> tuple[str, ...]:
    """Check that the server was still there after the load, with as many threads as asked."""
    threads = record.steps["threads"].stdout.removeprefix("Threads:").strip()
    if not threads.isdecimal():
        return ("FreeRADIUS was gone when the load ended",)
    # Where the point names it, its label is what counts.
    threading = record.factors.get("threading") or record.evidence["threading"]
    problem = f"FreeRADIUS had a thread count of {threads} in a `{threading}` trial"
    return failed(((threads == "1") == (threading == "single"), problem))


def _reply_problems(report: Report, count: int, is_batch: bool) -> tuple[str, ...]:
    """Check that the replies were genuine accepts, and that every request is accounted for."""
    accepted, rejected, lost = (int(report[name]) for name in ("accepted", "rejected", "lost"))
    unverified = report.get("unverified", 0)
    errors = ", ".join(name for name in report.get("errors", ()) if name not in _CLIENT_FULL)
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
        (not (is_batch and lost), f"{lost} requests were lost, so the batch was never completed"),
    )


def _unanswered_clients(record: Record) -> tuple[str, ...]:
    """Check that no client was shut out, since its requests would pass for the server's loss."""
    return tuple(
        f"no request from {step.host} was answered: a firewall may drop them"
        for step in merging.steps(record.steps, "load")
        if not load_generator.parse(step.stdout)["accepted"]
    )


def _window_problems(report: Report) -> tuple[str, ...]:
    """Check that a closed loop's latencies fit its window of unanswered requests."""
    window = min(report["window"], report["count"])
    rate = report["accepted"] / report["last_reply_s"]
    share = littles_law.timed_share(rate, report["latency_s"]["mean"], window)
    if not littles_law.problems(share, least=_MIN_WINDOW_SHARE):
        return ()
    return (
        f"by Little's law, the latencies imply {share * window:.1f} unanswered requests, "
        f"in a window of {window}",
    )


def _generator_problems(report: Report) -> tuple[str, ...]:
    """Check that our generator kept the rate or, in a batch, left it to the server to set."""
    drops = report["drops"]
    problems = failed((not drops, f"the generator's own sockets dropped {drops} replies"))
    if report["rate"] is None:
        awaited = report["awaited"] / report["count"]
        needed = 2 * _MIN_AWAITED if report["busy"] > load_generator.MAX_BUSY else _MIN_AWAITED
        problem = (
            f"the generator set the batch's pace: it waited for only {awaited:.0%} of the replies"
        )
        return problems + failed((awaited >= needed, problem))
    suspect_losses = min(report["lost"], report["bunched"])
    return problems + load_generator.fell_behind(
        load_generator.delay_problems(report["send_delay_s"], "requests")
        + load_generator.burst_problems(suspect_losses, report["count"], "requests")
    )


def _radperf_problems(report: Report, output: str, count: int, rate: int | None) -> tuple[str, ...]:
    """Check that radperf kept the rate.

    Its last request left no later than it ended, and no earlier than its longest wait before that.
    """
    if rate is None:
        return ()
    asked_s, took_s = (count - 1) / rate, report["last_reply_s"]
    sending_s = took_s - _radperf_longest_wait_s(report, output)
    tolerance_s = _PACE_TOLERANCE * asked_s + _PACE_TOLERANCE_S
    if report["sent"] != count:
        how = f"it stopped after {report['sent']:.0f} of {count}"
    elif took_s < asked_s - tolerance_s:
        how = f"it ended after {took_s:g} s, not {asked_s:.3g} s"
    elif sending_s > asked_s + tolerance_s:
        how = f"it still sent after {sending_s:.3g} s, not just for {asked_s:.3g} s"
    else:
        return ()
    return (f"radperf did not send {rate:,} requests a second: {how}",)


def _radperf_longest_wait_s(report: Report, output: str) -> float:
    """Return the longest that radperf can have waited for a reply, by its table of times."""
    if report["lost"]:
        return RADPERF_GIVES_UP_S
    counts = re.findall(r"^\s*<[^:\n]*:\s*(\d+)", output, re.MULTILINE)
    classes = zip(reversed(_RESPONSE_CLASSES_S), reversed(counts), strict=False)
    slowest_s = max((end_s for end_s, count in classes if int(count)), default=RADPERF_GIVES_UP_S)
    return slowest_s if report["retransmits"] else min(slowest_s, _RADPERF_RESENDS_S)


def _radperf_caveats(output: str, rate: int | None) -> tuple[Caveat, ...]:
    """Return the parser's doubts about radperf's duration, for the rows that derive from it."""
    values = radperf.parse(output)
    derived = ("throughput_ratio" if rate else "batch_time", "served_rate")
    return tuple(each for name in derived for each in log_caveats(values, {"duration": name}))
