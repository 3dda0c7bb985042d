"""Reads what ab and wrk measured, and checks that each handshake was full and of the named kind."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Annotated, Any, Literal

from pydantic import Field

from experiments.reading import Description, Gap, Goal, Reading, SigningCeiling, device_cpu, failed
from experiments.tools.ab import read as ab
from experiments.tools.factors import Count, describe_factors, factor
from experiments.tools.handover import read as handover
from experiments.tools.nginx import read as nginx
from experiments.tools.openssl import read as openssl
from experiments.tools.openssl.algorithms import (
    Cipher,
    Curve,
    Key,
    Version,
    names_group,
    suite_has_cipher,
)
from experiments.tools.wrk import read as wrk
from parsers import littles_law
from store.caveat import Caveat
from store.records import Record, Row, Step

#: The values of the label `software` for a server of the user's own, and for our two programs.
CUSTOM_SERVER, HANDOVER = "own", "handover"
#: The size of the page that a short connection downloads.
SHORT_PAGE_B = 1
#: Each connection leaves a request unfinished at the end, so it must have finished this many.
MIN_REQUESTS_PER_CONNECTION = 10
#: With fewer requests, the 99th percentile is only the slowest.
MIN_REQUESTS = 100

#: The most that a reply's headers may add to its page.
_MAX_HEADERS_B = 4096
_PERCENTILES = {"latency_p50": 50, "latency_p99": 99, "latency_max": 100}
_BULK_STARVED = Caveat(
    littles_law.CHECK,
    "By Little's law, some bulk connections were not being served for much of the trial.",
    ("throughput",),
)

Exchange = Literal[Curve, "X25519MLKEM768", "rsa"]


class Factors:
    workload: Literal["rate", "latency", "mixed"] = factor(
        "`rate` opens enough short connections to keep every worker busy. `latency` measures how "
        "long short connections take, with `connections` of them open at once. `mixed` runs bulk "
        "downloads beside the short connections.",
        phrases={"rate": "handshakes", "latency": "handshakes", "mixed": "mixed load"},
    )
    tls: Version = factor("The TLS version.", default="1.3", phrase="in TLS {}")
    key: Key = factor("The certificate's key.", default="rsa2048", phrase="with {} key")
    exchange: Exchange = factor(
        "The key exchange. Give a curve, the post-quantum group `X25519MLKEM768` (TLS 1.3 only), "
        "or `rsa` for RSA key transport (TLS 1.2 only).",
        default="X25519",
        phrase="by {} exchange",
    )
    workers: Count = factor(
        "The number of the TLS server's workers. A point is `unsupported` if it has more workers "
        "than the device has cores. In the placement `handover`, this counts only the workers on the server, "
        "and the card runs one worker on each of its cores.",
        default=1,
        tunable=True,
        phrase="on {} workers",
        phrases={1: "on 1 worker"},
    )
    connections: Annotated[int, Field(ge=0, le=10_000)] | None = factor(
        "How many short-lived connections are open at once, in the workloads `latency` and `mixed`.",
        default=None,
        phrase="{} short connections",
        phrases={1: "one short connection"},
    )
    accelerator: str = factor(
        "An accelerator from the profile, or `none` for software. `all` measures software, and "
        "each accelerator that can be used with `key`.",
        default="all",
        tunable=True,
    )
    cipher: Cipher = factor(
        "The cipher for the data. With `tls`, `key` and `exchange`, it selects the cipher suite.",
        default="aes-256-gcm",
        earlier="aes-256-gcm",
        phrase="with {}",
    )
    policy: handover.Policy | None = handover.policy_factor()


DESCRIPTION = Description(
    title="TLS handshakes",
    method=(
        "NGINX ends TLS under a self-signed certificate, with session resumption off, and "
        "ApacheBench fetches a 1-byte page over a new connection each time. NGINX's log proves "
        "that every handshake was full; for any other server, that rests on ApacheBench offering "
        "no session."
    ),
    method_where={
        "workload == 'rate'": ("The rate workload keeps every worker busy."),
        "workload == 'latency'": (
            "The latency workload holds a set number of connections, and times each request from "
            "before it connects."
        ),
        "workload == 'mixed'": (
            "In the mixed workload, wrk downloads a large page over lasting connections beside "
            "the short ones."
        ),
        "placement == 'split'": (
            "As a gateway, the NIC ends TLS and gets the pages from the server over plain HTTP."
        ),
        "placement == 'handover'": (
            "Where the NIC takes handshakes only, a program of ours on the NIC does the "
            "handshake, and passes the connection and its keys to another on the server. The "
            "NIC's kernel then forwards the connection. Unlike SmartTLS, we use no hardware "
            "forwarding rules, DPDK or mTCP."
        ),
    },
    **describe_factors(Factors),
    goals=(
        Goal("throughput", "handshake_rate", {"workload": "rate"}),
        Goal("latency", "latency_p99", {"workload": "latency"}),
        Goal("throughput", "throughput", {"workload": "mixed"}),
    ),
    labels=("software", "setup"),
    axis="connections",
    group="companion",
    position=10,
    cross_checks=(SigningCeiling(lambda point: point.get("key")),),
    sharing="policy",
)
DESCRIPTION = replace(DESCRIPTION, earlier={**DESCRIPTION.earlier, **handover.EARLIER})


def read(record: Record) -> Reading:
    point: dict[str, Any] = {**record.factors, **record.parameters}
    workload = point["workload"]
    asked = {name: point[name] for name in ("tls", "key", "exchange", "cipher")}
    duration_s = record.evidence.get("lengthened_to_s", point["duration_s"])
    reports = ab.read(record)
    short = _read_short_connections(reports, workload, duration_s, asked)
    rows, problems, warnings = list(short.rows), list(short.problems), list(short.warnings)
    # The whole replies that the client counted, by the page's size.
    replies = {SHORT_PAGE_B: sum(report.values["requests"] for report in reports)}

    if workload == "mixed":
        bulk = wrk.read(record, point["timeout_s"], point["bulk_connections"])
        replies[point["bulk_size"]] = bulk.replies
        rows += [row for row in bulk.rows if row.metric == "throughput"]
        problems += bulk.problems
        problems += _bulk_problems(bulk, point["bulk_size"], point["bulk_connections"])
        warnings += bulk.warnings
        if bulk.shortfall:
            warnings.append(_BULK_STARVED)

    signatures, labels = 0, {}
    if record.evidence["software"] == CUSTOM_SERVER:
        problems += _probe_problems(record.steps["probe"], **asked)
    elif record.evidence["software"] == HANDOVER:
        signatures = handover.signatures(record)
        served = _read_handover(record, reports, replies)
        rows += served.rows
        problems += served.problems + openssl.accelerator_problems(record)
        labels = dict(served.labels)
    else:
        groups = nginx.read(record)
        signatures = nginx.signatures(record, groups)
        problems += _log_problems(groups, point, replies)
        problems += nginx.split_problems(record, replies) + openssl.accelerator_problems(record)
        if workload == "rate" and (cpu := device_cpu(record)):
            load = cpu["busy_s"] / cpu["window_s"] / point["workers"]
            rows.append(Row("worker_load", load, "ratio"))
    # Several processes of ab may all report the same.
    reading = Reading(
        tuple(rows),
        tuple(dict.fromkeys(problems)),
        labels=labels,
        gaps=short.gaps,
        warnings=tuple(dict.fromkeys(warnings)),
    )
    return openssl.with_grade(record, reading, signatures)


def _read_handover(
    record: Record, reports: Sequence[ab.AbReport], replies: Mapping[int, float]
) -> Reading:
    """Return what the programs of the hand-over counted, checked against ab's and wrk's counts."""
    point: dict[str, Any] = {**record.factors, **record.parameters}
    short = replies[SHORT_PAGE_B]
    # Each of ab's connections may be cut off after its handshake, and each of wrk's has one.
    others = sum(report.values["connections"] for report in reports)
    if point["workload"] == "mixed":
        others += point["bulk_connections"]
    reading = handover.read(record, replies, short, short + others + record.evidence["warm_ups"])
    rows = list(reading.rows)
    if point["workload"] != "mixed":
        rows += nginx.cpu_per_request(record, short)
    # With `always` the card's workers are to be kept busy, and otherwise the server's.
    role, workers = "server", point["workers"]
    if point["policy"] == "always":
        role, workers = "nic", record.evidence["card_workers"]
    if point["workload"] == "rate" and (cpu := record.evidence.get("cpu", {}).get(role)):
        rows.append(Row("worker_load", cpu["busy_s"] / cpu["window_s"] / workers, "ratio"))
    _, host = handover.counts(record)
    labels = {"software": f"{HANDOVER}-ktls"} if host.kernel_tls else {}
    return Reading(tuple(rows), reading.problems, labels)


def min_handshakes(connections: float, workload: str) -> float:
    """Return the least number of handshakes in a valid trial."""
    needed = MIN_REQUESTS_PER_CONNECTION * connections
    return max(needed, MIN_REQUESTS) if workload == "latency" else needed


def _read_short_connections(
    reports: Sequence[ab.AbReport], workload: str, duration_s: float, asked: Mapping[str, str]
) -> Reading:
    """Return what ab's processes measured together. A `mixed` trial may have none."""
    if not reports:
        return Reading()
    problems: list[str] = []
    for report in reports:
        problems += ab.reply_problems(report, duration_s) + ab.negotiation_problems(report, **asked)
    too_short = _length_problems(reports, workload)
    if not too_short and workload != "latency":
        for report in reports:
            problems += ab.timing_problems(report)

    generator_load = max(report.cpu_s / report.values["duration"] for report in reports)
    rows = [Row("generator_load", generator_load, "ratio")]
    gaps = []
    if too_short and workload == "mixed":
        # Starved short connections spoil their own rate, but not the bulk transfers'.
        gaps.append(Gap("handshake_rate", "op/s", "invalid", too_short[0]))
    else:
        rows.append(Row("handshake_rate", sum(report.request_rate for report in reports), "op/s"))
        problems += too_short
    if workload == "latency":
        percentiles_s = reports[0].percentiles_s
        rows += [Row(name, percentiles_s[rank], "s") for name, rank in _PERCENTILES.items()]
        problems += ab.timing_problems(reports[0], percentiles_s)
    warnings = tuple(caveat for report in reports for caveat in report.warnings)
    return Reading(tuple(rows), tuple(problems), gaps=tuple(gaps), warnings=warnings)


def _length_problems(reports: Sequence[ab.AbReport], workload: str) -> tuple[str, ...]:
    """Check that the trial had enough handshakes for its connections."""
    done = sum(report.values["requests"] for report in reports)
    needed = min_handshakes(sum(report.values["connections"] for report in reports), workload)
    problem = (
        f"the trial was too short: {done:g} handshakes, of {needed:g} needed. Raise duration_s"
    )
    return failed((done >= needed, problem))


def _bulk_problems(bulk: wrk.WrkReport, size: int, connections: int) -> tuple[str, ...]:
    """Check that the bytes received are those of whole pages, and of one unfinished per connection."""
    least, most = bulk.replies * size, (bulk.replies + connections) * (size + _MAX_HEADERS_B)
    problem = f"{bulk.replies:g} bulk replies had {bulk.received_bytes:.0f} bytes, not {size} each"
    return failed((least <= bulk.received_bytes <= most, problem))


def _log_problems(
    groups: list[nginx.RequestGroup], point: Mapping[str, Any], replies: Mapping[int, float]
) -> tuple[str, ...]:
    """Check by NGINX's log that each page was served as asked, and each short one in full."""
    problems: tuple[str, ...] = ()
    for size, count in replies.items():
        # A reply of a size that nobody asked for counts against every page.
        of_this_page = [each for each in groups if each.size == size or each.size not in replies]
        problems += nginx.log_problems(
            of_this_page,
            replies=count,
            size=size,
            tls=point["tls"],
            curve=point["exchange"],
            cipher=point["cipher"],
        )
    short = [group for group in groups if group.size == SHORT_PAGE_B]
    resumed = sum(group.count for group in groups if group.resumed)
    reused = sum(group.count for group in short if not group.had_handshake)
    return problems + failed(
        (not resumed, f"{resumed} requests came over resumed sessions"),
        (not reused, f"{reused} short requests had no handshake of their own"),
    )


def _probe_problems(
    probe: Step, *, tls: str, key: str, exchange: str, cipher: str
) -> tuple[str, ...]:
    """Check what `openssl s_client -brief` negotiated with a server whose log we do not have."""
    fields = dict(re.findall(r"^([A-Z][\w. ]+): (.*)$", probe.stderr, re.MULTILINE))
    protocol, suite = fields.get("Protocol version"), fields.get("Ciphersuite", "")
    names = ("Negotiated TLS1.3 group", "Server Temp Key", "Peer Temp Key")
    # With no key share and no signature, the secret was encrypted with the RSA key.
    share = next((fields[name] for name in names if name in fields), "rsa")
    signature = fields.get("Signature type", "rsa")
    return failed(
        (protocol == f"TLSv{tls}", f"the server spoke {protocol}, not TLS {tls}"),
        (suite_has_cipher(suite, cipher), f"the server chose {suite}, not {cipher.upper()}"),
        (key.startswith(signature[:3].lower()), f"the server signs with {signature}, not {key}"),
        (names_group(share, exchange), f"the server's key exchange was {share}, not {exchange}"),
    )
