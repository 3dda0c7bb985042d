"""Reads an open loop of handshakes. A server that cannot keep up gives a result, with loss."""

import math
from collections.abc import Mapping

from experiments.reading import Reading, failed
from experiments.tools.handover import read as handover
from experiments.tools.load_generator import read as load_generator
from experiments.tools.load_generator.read import Report
from experiments.tools.nginx import read as nginx
from experiments.tools.openssl import read as openssl
from store.records import Record, Row, Step

STEP = "handshakes"
#: With this page, a connection costs little beside its handshake.
SMALLEST_PAGE_B = 1

#: Connections may begin this late, however large a share of their latency that is.
_HARMLESS_DELAY_S = 0.01
_FAILURES = {
    "late": "no reply came",
    "dropped": "the server closed it",
    "unsent": "it had no socket",
}


def read(record: Record, size: int = SMALLEST_PAGE_B, resumed_percent: int = 0) -> Reading:
    """Return the loss, rates and latencies of a load that asked for this page and share of resumptions.

    The latencies are those of the served connections.
    """
    report = whole_report(record.steps)
    if (first := report["first"]) != "served":
        return Reading(problems=(f"a lone connection failed: {_FAILURES.get(first, first)}",))
    served = report["served"]
    loss = 1 - served / report["count"]
    if handover.is_used_in(record):
        # Each client makes one connection before the load.
        opened = report["count"] + len(load_generator.reports(record.steps, STEP))
        proof = handover.read(record, {size: served}, served, opened)
        signatures = handover.signatures(record)
    else:
        proof, signatures = _read_log(record, report, size, resumed_percent)
    rows = (
        Row("loss", loss, "ratio"),
        Row("served_rate", served / duration_s(report), "op/s"),
        *proof.rows,
        *load_generator.latency_rows(report),
        Row("send_delay_p99", report["send_delay_s"]["p99"], "s"),
        Row("generator_load", report["busy"], "ratio"),
        *nginx.cpu_per_request(record, served),
    )
    problems = (
        *(f"{count} connections failed: {how}" for how, count in report["errors"].items()),
        *proof.problems,
        *openssl.accelerator_problems(record),
    )
    limit = load_generator.LIMIT if _generator_was_limit(report) else ""
    return openssl.with_grade(record, Reading(rows, problems, limit=limit), signatures)


def whole_report(steps: Mapping[str, Step]) -> Report:
    """Return the report of all clients together, or that of one whose lone connection failed."""
    parts = load_generator.reports(steps, STEP)
    return next((it for it in parts if it["first"] != "served"), None) or load_generator.merge(
        parts
    )


def duration_s(report: Report) -> float:
    """Return how long the load lasted."""
    return load_generator.load_duration_s(report["count"], report["rate"], report["last_reply_s"])


def _generator_was_limit(report: Report) -> bool:
    latency_s = report["latency_s"]["p99"] if report["latency_s"] else math.inf
    allowed_s = max(_HARMLESS_DELAY_S, load_generator.MAX_DELAY_SHARE * latency_s)
    return bool(
        report["unsent"]
        or report["busy"] > load_generator.MAX_BUSY
        or report["send_delay_s"]["p99"] > allowed_s
    )


def _read_log(
    record: Record, report: Report, size: int, resumed_percent: int
) -> tuple[Reading, int]:
    """Return what NGINX's log shows of the load, and how many signatures that took."""
    groups = nginx.read(record)
    resumed = sum(group.count for group in groups if group.resumed)
    full = sum(group.count for group in groups) - resumed
    # Only a full handshake takes a signature, so this is the rate that the signing ceiling bounds.
    full_rate = report["served"] / duration_s(report) * full / max(1, resumed + full)
    problems = (
        *_log_problems(record, groups, report["served"], size),
        *_resumption_problems(resumed, full, report, resumed_percent),
    )
    return Reading((Row("handshake_rate", full_rate, "op/s"),), problems), full


def _log_problems(
    record: Record, groups: list[nginx.RequestGroup], served: int, size: int
) -> tuple[str, ...]:
    """Check by NGINX's log that each request had the page, and its own handshake of the kind asked for."""
    asked = record.evidence["connection"]
    reused = sum(group.count for group in groups if not group.had_handshake)
    return (
        *nginx.log_problems(
            groups,
            replies=served,
            size=size,
            tls=asked["version"],
            curve=asked["curve"],
            cipher=asked["cipher"],
        ),
        *failed((not reused, f"{reused} requests had no handshake of their own")),
        *nginx.split_problems(record, {size: served}),
    )


def _resumption_problems(resumed: int, full: int, report: Report, percent: int) -> tuple[str, ...]:
    """Check NGINX's counts against the share asked for. Any lost connection may be of either kind."""
    asked = report["count"] * percent / 100
    # Each process rounds its own share.
    rounding = report["processes"] if percent else 0
    lost = report["count"] - report["served"]
    problem = f"NGINX resumed {resumed} of {resumed + full} sessions, where {percent}% were to be"
    return failed((asked - rounding - lost <= resumed <= asked + rounding, problem))
