"""A message trial's numbers, and the checks that they are the responder's and of the right work.

The package's docstring gives each check's reason.
"""

import json
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from experiments.reading import Description, Doubt, Gap, Goal, Mask, Reading, failed
from experiments.tools import little
from parsers import ParseError
from store.records import Record, Row

DESCRIPTION = Description(
    title="Per-message cryptography",
    method=(
        "A UDP responder on one core applies one primitive to each message and returns the result, "
        "which the client checks. The client keeps the responder's queue full (saturation), sends "
        "at a set rate (offered), or sends one message at a time while the responder times its own "
        "work (latency). A message's size includes a header of 40 bytes. ChaCha10 with an encrypted "
        "CRC-32 is a benchmark workload, unfit to protect data."
    ),
    factors={
        "workload": str,
        "primitive": str,
        "algorithm": str,
        "acceleration": str,
        "size": int,
        "rate": int,
    },
    goals=(
        Goal("latency", "latency_mean", {"workload": "latency"}),
        Goal("throughput", "saturation_rate", {"workload": "saturation"}),
        Goal("throughput", "throughput_ratio", {"workload": "offered"}),
    ),
    axis="size",
    phrases={
        "workload=latency": "latency of",
        "workload=saturation": "saturation with",
        "workload=offered": "offered load with",
        "rate": "at {} a second",
    },
    mask=Mask("acceleration", "none"),
    group="companion",
    position=7,
    settings=("acceleration",),
    baseline={"primitive": "forward"},
)

INSTRUCTIONS, EXTERNAL = "aes-instructions", "external"

#: A responder whose queue was empty for more of the time than this was not saturated.
IDLE = 0.1
#: An external one was saturated if this share of the window was under way on average, and if
#: waiting made the mean round trip this many times the fastest.
UNDER_WAY, QUEUEING = 0.7, 2
#: How late messages may leave at a set rate, and the share of a latency that this may make up.
LATE_S = {"p50": 0.002, "p99": 0.05}
LATE_SHARE = 0.25
#: The share of the messages that may go missing through no fault of the device.
STRAY = 0.01
#: The generator awaits the last replies for this long after the measured time.
LAST_REPLY_S = 0.2
#: The client's own time between a reply and the next message is in no round trip. On a fast path
#: it is a third of the whole, so a loop is in doubt only below this share.
LEAST_HELD = 0.25

Report = Mapping[str, Any]


def reports(output: str, count: int) -> list[Report]:
    """The lines of JSON that one of the two programs printed."""
    try:
        found = [json.loads(line) for line in output.splitlines() if line.startswith("{")]
    except ValueError:
        found = []
    if len(found) != count:
        raise ParseError(f"expected {count} line(s) of JSON, and got {output[-100:]!r}")
    return found


def read(record: Record) -> Reading:
    try:
        return _read(record)
    except KeyError as error:
        raise ParseError(f"the programs did not report {error}") from None


def _read(record: Record) -> Reading:
    (load,) = reports(record.steps["load"].stdout, 1)
    problems = _reply_problems(load, tests_tags="auth_test" in str(record.factors["primitive"]))
    responder = None
    if record.factors["acceleration"] != EXTERNAL:
        start, end = reports(record.steps["responder"].stdout, 2)
        responder = {**start, **end}
        problems += _responder_problems(record, responder, load)
    if problems:
        return Reading(problems=problems)

    sent, duration_s = load["send_delay"]["count"], float(record.parameters["duration_s"] or 0)
    rows = (Row("loss", 1 - load["latency"]["count"] / sent, "ratio"),)
    served = Row("served_rate", load["served"] / duration_s, "req/s")
    if record.factors["workload"] == "offered":
        due = int(record.factors["rate"] or 0) * duration_s
        return _offered(load, responder, (*rows, served), due)
    if record.factors["workload"] == "latency":
        return _closed_loop(_latency(load, rows), load, 1, duration_s)
    window = int(record.parameters["window"] or 0)
    limit = _other_limit(load, responder, window, served.value)
    rest = (*rows, served, Row("unsaturated", float(bool(limit)), "ratio"))
    if limit:
        reason = f"the generator or the path was the limit: {limit}"
        reading = Reading(rest, gaps=(Gap("saturation_rate", "req/s", "invalid", reason),))
    else:
        reading = Reading((Row("saturation_rate", served.value, "req/s"), *rest))
    return _closed_loop(reading, load, window, duration_s)


def _closed_loop(reading: Reading, load: Report, window: int, duration_s: float) -> Reading:
    """Little's law, from both sides."""
    latency = load["latency"]
    held = little.share(latency["count"] / duration_s, latency["mean"], window)
    if held * duration_s / (duration_s + LAST_REPLY_S) > little.MOST:
        said = f"the round trips would need {held * window:.1f} messages under way, not {window}"
        return Reading(problems=(f"by Little's law, {said}",))
    said = (
        "By Little's law, the round trips cover little of this trial: the client was slow to send "
        "the next message, or waited for lost ones."
    )
    return replace(reading, warnings=(Doubt(little.CHECK, said),) if held < LEAST_HELD else ())


def _reply_problems(load: Report, tests_tags: bool) -> tuple[str, ...]:
    forged, echoed, wrong = (load[name] for name in ("forgery_accepted", "unprocessed", "wrong"))
    return (
        failed(
            (not forged, f"the responder accepted {forged} forged messages"),
            (not echoed, f"{echoed} messages came back unprocessed"),
            (not wrong, f"{wrong} replies were wrong: the responder has another key, or a fault"),
            (not load["error"], f"the responder could not be reached ({load['error']})"),
        )
        or failed(
            (load["right"], "no message was answered: nothing listens, or a firewall drops them"),
            (load["latency"]["count"] and load["served"], "no reply came in the measured time"),
            (
                load["rightly_rejected"] or not tests_tags,
                "the responder rejected no forged message",
            ),
            (load["fastest_s"] > 0, "the client's clock was set during the trial"),
            (
                load["duplicates"] <= STRAY * load["right"],
                f"{load['duplicates']} replies came twice",
            ),
        )[:1]
    )


def _responder_problems(record: Record, responder: Report, load: Report) -> tuple[str, ...]:
    replies, answered = load["right"] + load["rightly_rejected"], responder["answered"]
    problems = failed(
        (replies <= answered, f"{replies} replies came, but the responder sent only {answered}")
    )
    if not str(record.factors["algorithm"]).startswith("aes"):
        return problems
    aes, multiply, samples = (responder[name] for name in ("aes", "multiply", "samples"))
    seen = f"of {samples} samples, {aes} fell on AES and {multiply} on carry-less multiplication"
    if record.factors["acceleration"] == INSTRUCTIONS:
        return problems + failed((aes and multiply, f"the AES instructions were not used: {seen}"))
    hidden = samples and not aes and not multiply
    return problems + failed((hidden, f"the AES instructions were not shown to be off: {seen}"))


def _other_limit(load: Report, responder: Report | None, window: int, rate: float) -> str:
    """Why the rate is only a lower bound of what the device can do, if it is."""
    sent, mean_s = load["send_delay"]["count"], load["latency"]["mean"]
    if responder is not None:
        idle = responder["idle_s"] / responder["span_s"]
        checks = [
            (idle <= IDLE, f"the responder was idle {idle:.0%} of the time"),
            (
                responder["unsent"] <= STRAY * sent,
                f"the link refused {responder['unsent']} replies",
            ),
        ]
    else:
        under_way = rate * mean_s  # Little's law.
        checks = [
            (
                under_way >= UNDER_WAY * window,
                f"{under_way:.0f} of {window} messages were under way",
            ),
            (mean_s >= QUEUEING * load["fastest_s"], "no queue formed, so raise `window`"),
        ]
    checks.append((load["drops"] <= STRAY * sent, f"the client dropped {load['drops']} replies"))
    return next(iter(failed(*checks)), "")


def _latency(load: Report, rows: tuple[Row, ...]) -> Reading:
    latency, compute = load["latency"], load["compute"]
    rows += tuple(Row(f"latency_{name}", latency[name], "s") for name in ("mean", "p50", "p99"))
    parts = {"compute_time": compute["mean"], "other_time": latency["mean"] - compute["mean"]}
    if not compute["count"]:
        reason = "the responder does not report its compute time"
        return Reading(rows, gaps=tuple(Gap(name, "s", "unsupported", reason) for name in parts))
    if compute["count"] != latency["count"] or parts["other_time"] <= 0:
        reason = "the responder's compute times are incomplete, or longer than the round trip"
        return Reading(rows, gaps=tuple(Gap(name, "s", "invalid", reason) for name in parts))
    return Reading(rows + tuple(Row(name, time_s, "s") for name, time_s in parts.items()))


def _offered(load: Report, responder: Report | None, rows: tuple[Row, ...], due: float) -> Reading:
    delays = load["send_delay"]
    sent = delays["count"]
    doubtful = min(sent - load["latency"]["count"], load["bunched"])
    if responder is not None and (busy_s := responder["span_s"] - responder["idle_s"]) > 0:
        # A steadier load could have added only what the responder had the time for.
        doubtful = min(doubtful, round(load["served"] * responder["idle_s"] / busy_s))
    behind = failed(
        (sent + 1 >= (1 - STRAY) * due, f"it sent {sent} of {due:.0f} messages"),
        (
            delays["p50"] <= LATE_S["p50"],
            f"half its messages left {delays['p50'] * 1e3:.1f} ms late",
        ),
        (
            delays["p99"] <= LATE_S["p99"],
            f"1% of its messages left {delays['p99'] * 1e3:.0f} ms late",
        ),
        (load["drops"] <= STRAY * sent, f"its own socket dropped {load['drops']} replies"),
        (doubtful <= STRAY * sent, f"its bursts may have lost {doubtful} messages"),
    )
    if behind:
        return Reading(problems=(f"the generator fell behind: {behind[0]}",))
    found = [*rows, Row("throughput_ratio", load["served"] / due, "ratio")]
    gaps = []
    for name in ("mean", "p50", "p99"):
        latency_s, late_s = load["latency"][name], delays[name]
        found.append(Row(f"send_delay_{name}", late_s, "s"))
        if late_s <= LATE_SHARE * latency_s:
            found.append(Row(f"latency_{name}", latency_s, "s"))
        else:
            reason = f"the generator's own delay was {late_s * 1e6:.0f} of {latency_s * 1e6:.0f} µs"
            gaps.append(Gap(f"latency_{name}", "s", "invalid", reason))
    return Reading(tuple(found), gaps=tuple(gaps))
