"""What came of an open loop of handshakes. A server that cannot keep up is a result, with loss."""

import json
from collections.abc import Mapping
from typing import Any

from experiments.reading import Reading, failed
from experiments.tools.nginx import served
from experiments.tools.openssl import accelerator_checks
from parsers import ParseError
from store.records import Record, Row

STEP = "handshakes"
#: What a connection downloads, in bytes.
PAGE_SIZE = 1
#: A process that used more of its core than this made connections wait.
BUSY = 0.9
#: The generator is the limit where connections began this late, and that is this much of their time.
LATE_S, LATE_SHARE = 0.01, 0.25

_FIRST = {"late": "no reply came", "dropped": "the server closed it", "unsent": "it had no socket"}


def parse(output: str) -> dict[str, Any]:
    try:
        return dict(json.loads(output))
    except (ValueError, TypeError):
        raise ParseError("the generator printed no result") from None


def load_s(result: Mapping[str, Any]) -> float:
    """The load lasts count / rate, even if its last connections are lost."""
    return float(max(result["count"] / result["rate"], result["last_reply_s"]))


def read(record: Record) -> Reading:
    """Latencies are those of the connections that were served, so total loss has none."""
    result = parse(record.steps[STEP].stdout)
    if (first := result["first"]) != "served":
        return Reading(problems=(f"a lone connection failed: {_FIRST.get(first, first)}",))
    done, count = result["served"], result["count"]
    rows = (
        Row("loss", 1 - done / count, "ratio"),
        Row("served_rate", done / load_s(result), "op/s"),
        *(Row(f"latency_{name}", s, "s") for name, s in (result["latency_s"] or {}).items()),
        Row("send_delay_p99", result["send_delay_s"]["p99"], "s"),
        Row("generator_load", result["busy"], "ratio"),
        *served.cpu_per_request(record, done),
    )
    problems = tuple(f"{n} connections failed: {how}" for how, n in result["errors"].items())
    problems += _log_problems(record, done) + accelerator_checks.problems(record)
    reading = Reading(rows, problems, limit="the load generator" if _gave_out(result) else "")
    return accelerator_checks.graded(record, reading, done)


def _gave_out(result: Mapping[str, Any]) -> bool:
    late_s = result["send_delay_s"]["p99"]
    whole_s = result["latency_s"]["p99"] if result["latency_s"] else float("inf")
    is_late = late_s > max(LATE_S, LATE_SHARE * whole_s)
    return bool(result["unsent"] or result["busy"] > BUSY or is_late)


def _log_problems(record: Record, done: int) -> tuple[str, ...]:
    asked, kinds = record.evidence["tls_asked"], served.tally(record)
    spared = sum(kind.count for kind in kinds if kind.resumed or not kind.opening)
    return (
        *served.problems(
            kinds,
            replies=done,
            size=PAGE_SIZE,
            tls=asked["version"],
            curve=asked["curve"],
            cipher_bits=asked["cipher_bits"],
            cipher=asked["cipher"],
        ),
        *failed((not spared, f"{spared} requests had no full handshake")),
        *served.gateway_problems(record, {PAGE_SIZE: done}),
    )
