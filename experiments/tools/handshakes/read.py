"""Reads an open loop of handshakes. A server that cannot keep up gives a result, with loss."""

import math

from experiments.reading import Reading, failed
from experiments.tools.load_generator import read as load_generator
from experiments.tools.load_generator.read import Report
from experiments.tools.nginx import read as nginx
from experiments.tools.openssl import read as openssl
from store.records import Record, Row

STEP = "handshakes"
#: What a connection downloads, in bytes.
PAGE_SIZE = 1

#: Connections may begin this late, however large a share of their latency that is.
_HARMLESS_DELAY_S = 0.01
_FAILURES = {
    "late": "no reply came",
    "dropped": "the server closed it",
    "unsent": "it had no socket",
}


def read(record: Record) -> Reading:
    """Return the loss, rate and latencies. The latencies are those of the served connections."""
    report = load_generator.parse(record.steps[STEP].stdout)
    if (first := report["first"]) != "served":
        return Reading(problems=(f"a lone connection failed: {_FAILURES.get(first, first)}",))
    served = report["served"]
    rows = (
        Row("loss", 1 - served / report["count"], "ratio"),
        Row("served_rate", served / duration_s(report), "op/s"),
        *load_generator.latency_rows(report),
        Row("send_delay_p99", report["send_delay_s"]["p99"], "s"),
        Row("generator_load", report["busy"], "ratio"),
        *nginx.cpu_per_request(record, served),
    )
    problems = (
        *(f"{count} connections failed: {how}" for how, count in report["errors"].items()),
        *_log_problems(record, served),
        *openssl.accelerator_problems(record),
    )
    limit = load_generator.LIMIT if _generator_was_limit(report) else ""
    return openssl.with_grade(record, Reading(rows, problems, limit=limit), served)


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


def _log_problems(record: Record, served: int) -> tuple[str, ...]:
    """Check by NGINX's log that each request had a full handshake of the kind asked for."""
    asked, groups = record.evidence["connection"], nginx.read(record)
    not_full = sum(group.count for group in groups if group.resumed or not group.had_handshake)
    return (
        *nginx.log_problems(
            groups,
            replies=served,
            size=PAGE_SIZE,
            tls=asked["version"],
            curve=asked["curve"],
            cipher=asked["cipher"],
        ),
        *failed((not not_full, f"{not_full} requests had no full handshake")),
        *nginx.split_problems(record, {PAGE_SIZE: served}),
    )
