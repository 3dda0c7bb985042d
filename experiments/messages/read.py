"""Reads a message trial, and checks that its numbers are the responder's and of the right work.

The package's docstring gives each check's reason.
"""

import json
from dataclasses import replace
from typing import Annotated, Literal

from pydantic import Field

from experiments.reading import Description, Gap, Goal, Mask, Reading, failed
from experiments.tools.factors import describe_factors, factor
from experiments.tools.load_generator import read as load_generator
from experiments.tools.load_generator.read import Report
from parsers import ParseError, littles_law
from store.caveat import Caveat
from store.records import Record, Row

Algorithm = Literal["none", "aes-256-gcm", "aes-128-gcm", "chacha20-poly1305", "chacha10-insecure"]
Primitive = Literal[
    "forward", "enc", "dec", "auth_set", "auth_test", "auth_set+enc", "auth_test+dec"
]
#: The UDP payload, of which the first 40 bytes are the header. The most fills a jumbo frame.
MessageSize = Annotated[int, Field(ge=41, le=8972)]
#: Levels of `acceleration`. An external responder has the second, whatever the sweep says.
AES_INSTRUCTIONS, EXTERNAL = "aes-instructions", "external"

#: A responder whose queue was empty for more of the time than this was not saturated.
_MAX_IDLE_SHARE = 0.1
#: An external one was saturated if this share of the window was in flight on average, and if
#: waiting made the mean round trip this many times the fastest.
_MIN_IN_FLIGHT_SHARE, _MIN_QUEUEING_FACTOR = 0.7, 2
#: The share of the messages that may go missing through no fault of the device.
_MAX_STRAY_SHARE = 0.01
#: The generator awaits the last replies for this long after the measured time.
_LAST_REPLY_S = 0.2
#: The client's own time between a reply and the next message is in no round trip. On a fast path
#: it is a third of the whole, so a loop is in doubt only below this share.
_MIN_TIMED_SHARE = 0.25
_STATISTICS = ("mean", "p50", "p99")
_MOSTLY_UNTIMED = Caveat(
    littles_law.CHECK,
    "By Little's law, the round trips cover little of this trial: the client was slow to send "
    "the next message, or waited for lost ones.",
)


class Factors:
    workload: Literal["saturation", "offered", "latency"] = factor(
        "`saturation` keeps `window` messages in flight, `offered` sends at `rate`, and `latency` "
        "sends one message at a time.",
        phrases={
            "latency": "latency of",
            "saturation": "saturation with",
            "offered": "offered load with",
        },
    )
    primitive: Primitive = factor(
        "What the responder does to each message. The responder is the program on the device that "
        "sends each message back. `forward` leaves the message as it is, `enc` encrypts it, and "
        "`dec` decrypts it. `auth_set` adds an authentication tag, and `auth_test` verifies one."
    )
    algorithm: Algorithm = factor(
        "The algorithm that the primitive uses. Every primitive except `forward` needs one.",
        default="none",
    )
    acceleration: Literal["all", "none", "aes-instructions"] = factor(
        "For AES only. `aes-instructions` uses the CPU's AES instructions, `none` hides them, and "
        "`all` measures both.",
        default="all",
        tunable=True,
    )
    size: MessageSize = factor(
        "The bytes of UDP payload, including the message's 40 B header. A message that does not "
        "fit the MTU is `unsupported`."
    )
    rate: Annotated[int, Field(ge=1, le=100_000_000)] | None = factor(
        "Messages a second, for `offered`.", default=None, phrase="at {} a second"
    )


DESCRIPTION = Description(
    title="Per-message cryptography",
    method=(
        "A UDP responder on one core applies one primitive to each message and returns the "
        "result, which the client checks. A message's size includes a header of 40 bytes."
    ),
    method_where={
        "workload == 'saturation'": (
            "In the saturation workload, the client keeps the responder's queue full."
        ),
        "workload == 'offered'": ("In the offered workload, the client sends at a set rate."),
        "workload == 'latency'": (
            "In the latency workload, the client sends one message at a time, and the responder "
            "times its own work."
        ),
        "algorithm == 'chacha10-insecure'": (
            "ChaCha10 with an encrypted CRC-32 is a benchmark workload, unfit to protect data."
        ),
    },
    **describe_factors(Factors),
    one_core={},
    goals=(
        Goal("latency", "latency_mean", {"workload": "latency"}),
        Goal("throughput", "saturation_rate", {"workload": "saturation"}),
        Goal("throughput", "throughput_ratio", {"workload": "offered"}),
    ),
    axis="size",
    mask=Mask("acceleration", "none"),
    group="companion",
    position=7,
    baseline={"primitive": "forward"},
)


def parse_reports(output: str, count: int) -> list[Report]:
    """Return the lines of JSON that the generator or the responder printed."""
    try:
        reports = [json.loads(line) for line in output.splitlines() if line.startswith("{")]
    except ValueError:
        reports = []
    if len(reports) != count:
        raise ParseError(f"expected JSON on each of {count} lines, and got {output[-100:]!r}")
    return reports


def read(record: Record) -> Reading:
    try:
        return _read(record)
    except KeyError as error:
        raise ParseError(f"the programs did not report {error}") from None


def _read(record: Record) -> Reading:
    (load,) = parse_reports(record.steps["load"].stdout, 1)
    problems = _reply_problems(load, tests_tags="auth_test" in str(record.factors["primitive"]))
    responder = None
    if record.factors["acceleration"] != EXTERNAL:
        at_start, at_end = parse_reports(record.steps["responder"].stdout, 2)
        responder = {**at_start, **at_end}
        problems += _responder_problems(record, responder, load)
    if problems:
        return Reading(problems=problems)

    duration_s = float(record.parameters["duration_s"] or 0)
    if record.factors["workload"] == "offered":
        return _read_offered(load, responder, int(record.factors["rate"] or 0), duration_s)
    if record.factors["workload"] == "latency":
        window, reading = 1, _read_latency(load)
    else:
        window = int(record.parameters["window"] or 0)
        reading = _read_saturation(load, responder, window, duration_s)

    latency = load["latency"]
    share = littles_law.timed_share(latency["count"] / duration_s, latency["mean"], window)
    if littles_law.too_long(share * duration_s / (duration_s + _LAST_REPLY_S)):
        needed = f"{share * window:.1f} messages under way, not {window}"
        return Reading(problems=(f"by Little's law, the round trips would need {needed}",))
    if littles_law.too_short(share, _MIN_TIMED_SHARE):
        return replace(reading, warnings=(_MOSTLY_UNTIMED,))
    return reading


def _reply_problems(load: Report, tests_tags: bool) -> tuple[str, ...]:
    """Check that the replies were right. If so, give the first sign that they prove nothing."""
    forged, echoed, wrong = (load[name] for name in ("forgery_accepted", "unprocessed", "wrong"))
    problems = failed(
        (not forged, f"the responder accepted {forged} forged messages"),
        (not echoed, f"{echoed} messages came back unprocessed"),
        (not wrong, f"{wrong} replies were wrong: the responder has another key, or a fault"),
        (not load["error"], f"the responder could not be reached ({load['error']})"),
    )
    if problems:
        return problems
    duplicates = load["duplicates"]
    problems = failed(
        (load["right"], "no message was answered: nothing listens, or a firewall drops them"),
        (load["latency"]["count"] and load["served"], "no reply came in the measured time"),
        (load["rightly_rejected"] or not tests_tags, "the responder rejected no forged message"),
        (load["fastest_s"] > 0, "the client's clock was set during the trial"),
        (duplicates <= _MAX_STRAY_SHARE * load["right"], f"{duplicates} replies came twice"),
    )
    return problems[:1]


def _responder_problems(record: Record, responder: Report, load: Report) -> tuple[str, ...]:
    """Check that our responder sent the replies, with AES instructions only where asked."""
    replies, answered = load["right"] + load["rightly_rejected"], responder["answered"]
    problems = failed(
        (replies <= answered, f"{replies} replies came, but the responder sent only {answered}")
    )
    if not str(record.factors["algorithm"]).startswith("aes"):
        return problems
    aes, multiply, samples = (responder[name] for name in ("aes", "multiply", "samples"))
    seen = f"of {samples} samples, {aes} fell on AES and {multiply} on carry-less multiplication"
    if record.factors["acceleration"] == AES_INSTRUCTIONS:
        return problems + failed((aes and multiply, f"the AES instructions were not used: {seen}"))
    hidden = samples and not aes and not multiply
    return problems + failed((hidden, f"the AES instructions were not shown to be off: {seen}"))


def _loss_row(load: Report) -> Row:
    return Row("loss", 1 - load["latency"]["count"] / load["send_delay"]["count"], "ratio")


def _read_saturation(
    load: Report, responder: Report | None, window: int, duration_s: float
) -> Reading:
    """Return the rate under a full window, which is the device's only if it was the limit."""
    rate = load["served"] / duration_s
    other_limits = _other_limits(load, responder, window, rate)
    rows = (
        _loss_row(load),
        Row("served_rate", rate, "req/s"),
        Row("unsaturated", 1.0 if other_limits else 0.0, "ratio"),
    )
    if other_limits:
        reason = f"the generator or the path was the limit: {other_limits[0]}"
        return Reading(rows, gaps=(Gap("saturation_rate", "req/s", "invalid", reason),))
    return Reading((Row("saturation_rate", rate, "req/s"), *rows))


def _other_limits(
    load: Report, responder: Report | None, window: int, rate: float
) -> tuple[str, ...]:
    """Return the signs that the rate is only a lower bound of what the device can do."""
    max_stray, mean_s = _MAX_STRAY_SHARE * load["send_delay"]["count"], load["latency"]["mean"]
    if responder is not None:
        idle, unsent = responder["idle_s"] / responder["span_s"], responder["unsent"]
        limits = failed(
            (idle <= _MAX_IDLE_SHARE, f"the responder was idle {idle:.0%} of the time"),
            (unsent <= max_stray, f"the link refused {unsent} replies"),
        )
    else:
        share = littles_law.timed_share(rate, mean_s, window)
        has_queue = mean_s >= _MIN_QUEUEING_FACTOR * load["fastest_s"]
        limits = failed(
            (
                not littles_law.too_short(share, _MIN_IN_FLIGHT_SHARE),
                f"{share * window:.0f} of {window} messages were under way",
            ),
            (has_queue, "no queue formed, so raise `window`"),
        )
    drops = load["drops"]
    return limits + failed((drops <= max_stray, f"the client dropped {drops} replies"))


def _read_latency(load: Report) -> Reading:
    """Return the round trip of lone messages, and its split into computing and the rest."""
    latency, compute = load["latency"], load["compute"]
    rows = (_loss_row(load), *(Row(f"latency_{name}", latency[name], "s") for name in _STATISTICS))
    parts = {"compute_time": compute["mean"], "other_time": latency["mean"] - compute["mean"]}
    if not compute["count"]:
        reason = "the responder does not report its compute time"
        return Reading(rows, gaps=tuple(Gap(name, "s", "unsupported", reason) for name in parts))
    if compute["count"] != latency["count"] or parts["other_time"] <= 0:
        reason = "the responder's compute times are incomplete, or longer than the round trip"
        return Reading(rows, gaps=tuple(Gap(name, "s", "invalid", reason) for name in parts))
    return Reading(rows + tuple(Row(name, time_s, "s") for name, time_s in parts.items()))


def _read_offered(load: Report, responder: Report | None, rate: int, duration_s: float) -> Reading:
    """Return the throughput at a set rate, and each latency that is not mostly the generator's."""
    due = rate * duration_s
    if problems := _pacing_problems(load, responder, due):
        return Reading(problems=load_generator.fell_behind(problems))
    rows = [
        _loss_row(load),
        Row("served_rate", load["served"] / duration_s, "req/s"),
        Row("throughput_ratio", load["served"] / due, "ratio"),
    ]
    gaps = []
    for name in _STATISTICS:
        latency_s, delay_s = load["latency"][name], load["send_delay"][name]
        rows.append(Row(f"send_delay_{name}", delay_s, "s"))
        if delay_s <= load_generator.MAX_DELAY_SHARE * latency_s:
            rows.append(Row(f"latency_{name}", latency_s, "s"))
        else:
            reason = (
                f"the generator's own delay was {delay_s * 1e6:.0f} of {latency_s * 1e6:.0f} µs"
            )
            gaps.append(Gap(f"latency_{name}", "s", "invalid", reason))
    return Reading(tuple(rows), gaps=tuple(gaps))


def _pacing_problems(load: Report, responder: Report | None, due: float) -> tuple[str, ...]:
    """Check that the generator sent the `due` messages on time, and lost none by itself."""
    sent, drops = load["send_delay"]["count"], load["drops"]
    suspect_losses = min(sent - load["latency"]["count"], load["bunched"])
    if responder is not None and (busy_s := responder["span_s"] - responder["idle_s"]) > 0:
        # A steadier load could have added only what the responder had the time for.
        suspect_losses = min(suspect_losses, round(load["served"] * responder["idle_s"] / busy_s))
    sent_enough = sent + 1 >= (1 - _MAX_STRAY_SHARE) * due
    return (
        *failed((sent_enough, f"it sent {sent} of {due:.0f} messages")),
        *load_generator.delay_problems(load["send_delay"], "messages"),
        *failed((drops <= _MAX_STRAY_SHARE * sent, f"its own socket dropped {drops} replies")),
        *load_generator.burst_problems(suspect_losses, sent, "messages"),
    )
