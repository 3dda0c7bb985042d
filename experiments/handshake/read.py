"""What ab and wrk measured, and the proof that every handshake was full and of the named kind."""

from collections.abc import Sequence
from typing import Any

from experiments.reading import Description, Doubt, Gap, Goal, Reading, SigningCeiling, failed
from experiments.tools import little
from experiments.tools.ab import opened
from experiments.tools.ab.opened import Opened
from experiments.tools.nginx import served
from experiments.tools.openssl import accelerator_checks
from experiments.tools.wrk import fetched
from parsers import ab
from store.records import Record, Row

#: Each connection leaves a request unfinished at the end, so it must have finished this many.
MIN_ROUNDS = 10
#: With fewer requests, the 99th percentile is only the slowest.
MIN_REQUESTS = 100
#: The least share of the connections' time for which the request times must account.
MIN_TIMED = little.LEAST
#: The most that a reply's headers may add to its page, in bytes.
_HEADERS = 4096
_STARVED = Doubt(
    little.CHECK,
    "By Little's law, some bulk connections were not being served for much of the trial.",
    ("throughput",),
)

DESCRIPTION = Description(
    title="TLS handshakes",
    method=(
        "NGINX ends TLS under a self-signed certificate, with session resumption off, and "
        "ApacheBench fetches a 1-byte page over a new connection each time. The rate workload "
        "keeps every worker busy. The latency workload holds a set number of connections, and "
        "times each request from before it connects. In the mixed workload, wrk downloads a large "
        "page over lasting connections beside the short ones. In the split placement, the NIC ends "
        "TLS and gets the pages from the server over plain HTTP. NGINX's log proves that every "
        "handshake was full; for any other server, that rests on ApacheBench offering no session."
    ),
    factors={
        **dict.fromkeys(["workload", "tls", "key", "exchange"], str),
        **{"workers": int, "connections": int, "accelerator": str, "cipher": str},
    },
    goals=(
        Goal("throughput", "handshake_rate", {"workload": "rate"}),
        Goal("latency", "latency_p99", {"workload": "latency"}),
        Goal("throughput", "throughput", {"workload": "mixed"}),
    ),
    labels=("software",),
    axis="connections",
    phrases={
        **dict.fromkeys(["workload=rate", "workload=latency"], "handshakes"),
        **{"workload=mixed": "mixed load", "tls": "in TLS {}", "key": "with {} key"},
        **{"exchange": "by {} exchange", "workers=1": "on 1 worker", "workers": "on {} workers"},
        "cipher": "with {}",
    },
    group="companion",
    position=10,
    settings=("workers", "accelerator"),
    cross_checks=(SigningCeiling(lambda point: point.get("key")),),
    earlier={"cipher": "aes-256-gcm"},
)


def read(record: Record) -> Reading:
    point: dict[str, Any] = {**record.factors, **record.parameters}
    asked = {name: point[name] for name in ("tls", "key", "exchange", "cipher")}
    short = opened.processes(record)
    rows: list[Row] = []
    problems: list[str] = []
    warnings = [doubt for each in short for doubt in each.warnings]
    #: Whole replies that the client counted, by the page's size.
    replies = {1: sum(each.said["requests"] for each in short)}

    for each in short:
        problems += opened.problems(
            each, record.evidence.get("lengthened_to_s", point["duration_s"])
        )
        problems += opened.agreement_problems(each, **asked)
    too_short = _length_problems(short, point["workload"])
    if not too_short and point["workload"] != "latency":
        problems += [words for each in short for words in opened.timing_problems(each)]
    gaps: tuple[Gap, ...] = ()
    if short:
        load = max(each.cpu_s / each.said["duration"] for each in short)
        rows.append(Row("generator_load", load, "ratio"))
    if too_short and point["workload"] == "mixed":
        # Starved short connections spoil their own rate, but not the bulk transfers'.
        gaps = (Gap("handshake_rate", "op/s", "invalid", too_short[0]),)
    elif short:
        rows.append(Row("handshake_rate", sum(_rate(each) for each in short), "op/s"))
        problems += too_short

    if point["workload"] == "mixed":
        bulk = fetched.read(record, point["timeout_s"], point["bulk_connections"])
        warnings += [*bulk.warnings, *([_STARVED] if bulk.untimed else [])]
        replies[point["bulk_size"]] = bulk.replies
        rows += [row for row in bulk.rows if row.metric == "throughput"]
        problems += bulk.problems + _bulk_problems(
            bulk, point["bulk_size"], point["bulk_connections"]
        )
    if point["workload"] == "latency":
        times = ab.percentiles(short[0].output)
        shares = {"latency_p50": 50, "latency_p99": 99, "latency_max": 100}
        rows += [Row(name, times[share], "s") for name, share in shares.items()]
        problems += opened.timing_problems(short[0], times)

    signed = 0
    if record.evidence["software"] == "own":
        problems += opened.probe_problems(record.steps["probe"], **asked)
    else:
        signed = served.signatures(record, served.tally(record))
        problems += _log_problems(record, point, replies) + accelerator_checks.problems(record)
        rows += _worker_load(record, point["workers"]) if point["workload"] == "rate" else []
    said, doubted = tuple(dict.fromkeys(problems)), tuple(dict.fromkeys(warnings))
    reading = Reading(tuple(rows), said, gaps=gaps, warnings=doubted)
    return accelerator_checks.graded(record, reading, signed)


def needed(connections: float, workload: str) -> float:
    """The least number of handshakes in a valid trial."""
    return max(MIN_ROUNDS * connections, MIN_REQUESTS * (workload == "latency"))


def _rate(each: Opened) -> float:
    return each.said["requests"] / each.said["duration"]


def _worker_load(record: Record, workers: int) -> list[Row]:
    cpu = record.evidence.get("cpu", {}).get("server" if record.placement == "host" else "nic")
    return [Row("worker_load", cpu["busy_s"] / cpu["window_s"] / workers, "ratio")] if cpu else []


def _length_problems(short: Sequence[Opened], workload: str) -> tuple[str, ...]:
    requests, connections = (
        sum(each.said[n] for each in short) for n in ("requests", "connections")
    )
    least = needed(connections, workload)
    words = (
        f"the trial was too short: {requests:g} handshakes, of {least:g} needed. Raise duration_s"
    )
    return failed((requests >= least, words))


def _bulk_problems(bulk: fetched.Fetched, size: int, connections: int) -> tuple[str, ...]:
    least, most = bulk.replies * size, (bulk.replies + connections) * (size + _HEADERS)
    words = f"{bulk.replies:g} bulk replies had {bulk.received_bytes:.0f} bytes, not {size} each"
    return failed((least <= bulk.received_bytes <= most, words))


def _log_problems(
    record: Record, point: dict[str, Any], replies: dict[int, float]
) -> tuple[str, ...]:
    kinds = served.tally(record)
    problems: tuple[str, ...] = ()
    for size, count in replies.items():
        ours = [kind for kind in kinds if kind.size == size or kind.size not in replies]
        problems += served.problems(
            ours,
            replies=count,
            size=size,
            tls=point["tls"],
            curve=point["exchange"],
            cipher=point["cipher"],
        )
    resumed = sum(kind.count for kind in kinds if kind.resumed)
    reused = sum(kind.count for kind in kinds if kind.size == 1 and not kind.opening)
    problems += failed(
        (not resumed, f"{resumed} requests came over resumed sessions"),
        (not reused, f"{reused} short requests had no handshake of their own"),
    )
    return problems + served.gateway_problems(record, replies)
