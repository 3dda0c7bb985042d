"""Reads what wrk measured, and checks that NGINX's log agrees on what that was."""

import re
from dataclasses import replace
from typing import Annotated, Any, Literal

from pydantic import Field

from experiments.reading import (
    Aside,
    CipherCeiling,
    Description,
    Goal,
    Reading,
    SigningCeiling,
    failed,
)
from experiments.tools.factors import Bytes, Count, describe_factors, factor
from experiments.tools.nginx import read as nginx
from experiments.tools.openssl import read as openssl
from experiments.tools.openssl.algorithms import Cipher, Curve, Key, Version
from experiments.tools.wrk import read as wrk
from parsers import littles_law
from store.caveat import Caveat
from store.records import Record, Row

#: A resumed trial begins with a full handshake on each connection. It may take this share of the time.
MAX_WARM_UP_SHARE = 1 / 3
#: wrk does not time a connection's opening. Under this share of its time, a latency says little.
_MIN_TIMED_SHARE = 0.25

_MOSTLY_UNTIMED = Caveat(
    littles_law.CHECK,
    "By Little's law, this latency is only a small part of a request's time. The rest went into "
    "opening its connection, which the advice counts too.",
    wrk.LATENCIES,
)


class Factors:
    tls: Version = factor("The TLS version.", phrase="TLS {}")
    handshake: Literal["resumed", "full"] = factor(
        "`resumed` resumes sessions from tickets, as the main study did. `full` uses no tickets.",
        phrases={"resumed": "resumed sessions", "full": "full handshakes"},
    )
    size: Bytes = factor("The page's bytes.")
    workers: Count | Literal["all"] = factor(
        "The number of NGINX's workers. `all` means one for each core. With `all`, nicbench raises "
        "`connections` and `threads` so that every worker is busy. If there are very many "
        "connections, it also lengthens the trial.",
        default=1,
        tunable=True,
        phrase="with {} workers",
        phrases={1: "with 1 worker"},
    )
    accelerator: str = factor(
        "An accelerator from the profile, or `none` for software. `all` measures software, and "
        "each accelerator that can be used with `key`.",
        default="all",
        tunable=True,
    )
    connections: Annotated[int, Field(ge=1, le=10_000)] = factor(
        "How many connections are open at once, on all clients together.",
        default=50,
        tunable=True,
        earlier=None,
        phrase="over {} connections",
    )
    threads: Count = factor(
        "The number of wrk's threads, on all clients together. `connections` must be a multiple "
        "of this number.",
        default=1,
        tunable=True,
        earlier=1,
        phrase="from {} threads of wrk",
        phrases={1: "from 1 thread of wrk"},
    )
    # The default is the key of the original study.
    key: Key = factor(
        "The certificate's key.", default="rsa4096", earlier="rsa4096", phrase="with {} key"
    )
    cipher: Cipher = factor(
        "The cipher for the data. `tls`, `key` and `cipher` together select the cipher suite.",
        default="aes-256-gcm",
        earlier="aes-256-gcm",
        phrase="with {}",
    )
    curve: Curve = factor(
        "The curve of the key exchange. It is set at both ends, because systems have different "
        "defaults, and some curves are several times faster than others.",
        default="X25519",
        earlier=None,
        phrase="on {}",
    )


DESCRIPTION = Description(
    title="HTTPS serving",
    method=(
        "NGINX serves one page under a self-signed certificate, and wrk fetches it over a new "
        "connection each time. The server's log proves the TLS version, and whether sessions were "
        "resumed. Latency is judged by the whole time of a connection, with its handshake; the "
        "figure of latency shows the time from a request to its reply."
    ),
    method_where={
        "placement == 'split'": (
            "As a gateway, the NIC ends TLS and gets the page from the server."
        ),
    },
    **describe_factors(Factors),
    labels=(wrk.LABEL, "setup"),
    apart={wrk.LABEL: wrk.LATENCIES},
    goals=(Goal("latency", "request_time"), Goal("throughput", "request_rate")),
    axis="size",
    aside=Aside("workers", 1, "with more workers"),
    position=4,
    cross_checks=(
        SigningCeiling(
            lambda point: point.get("key"), "request_rate", resumed={"handshake": "resumed"}
        ),
        CipherCeiling(lambda point: [point.get("cipher"), "chacha20-poly1305"], message_b=16384),
    ),
)


def read(record: Record) -> Reading:
    point: dict[str, Any] = {**record.factors, **record.parameters}
    connections, size = point["connections"], point["size"]
    client = wrk.read(record, float(point["timeout_s"]), connections, _MIN_TIMED_SHARE)
    groups = nginx.read(record)
    resumed = sum(group.count for group in groups if group.resumed)
    full = sum(group.count for group in groups if not group.resumed)
    rows = [
        *client.rows,
        Row("handshake_rate", full / client.duration_s, "op/s"),
        wrk.request_time(connections, client.replies, client.duration_s),
        *nginx.cpu_per_request(record, client.replies),
    ]

    if point["handshake"] == "full":
        problem = f"{resumed} of {resumed + full} sessions were resumed"
        session_problems = failed((not resumed, problem))
    else:
        warm_up_share = _warm_up_s(groups) / client.duration_s
        rows.append(Row("warm_up_share", warm_up_share, "ratio"))
        session_problems = _resumption_problems(full, resumed, connections, warm_up_share)

    problems = (
        *client.problems,
        *nginx.log_problems(
            groups,
            replies=client.replies,
            size=size,
            tls=point["tls"],
            curve=point["curve"],
            cipher=point["cipher"],
        ),
        *nginx.split_problems(record, {size: client.replies}),
        *session_problems,
        *openssl.accelerator_problems(record),
    )
    warnings = (*client.warnings, _MOSTLY_UNTIMED) if client.shortfall else client.warnings
    reading = Reading(tuple(rows), problems, {wrk.LABEL: client.latency_kind}, warnings=warnings)
    return openssl.with_grade(record, reading, nginx.signatures(record, groups))


def review(record: Record) -> Reading:
    """Review an imported record. The original study's runs with more threads are filed as side runs."""
    reading = wrk.review(record)
    values = {row.metric: row.value for row in reading.rows}
    connections, rate = record.factors.get("connections"), values.get("request_rate")
    if connections and rate and "request_time" not in values:
        whole_time = wrk.request_time(int(connections), replies=rate, duration_s=1)
        reading = replace(reading, rows=(*reading.rows, whole_time))
    threads = re.fullmatch(r"(\d+)-wrk-threads", str(record.factors.get("variant")))
    if not threads:
        return reading
    rows = (replace(row, levels={**row.levels, "threads": int(threads[1])}) for row in reading.rows)
    return replace(reading, rows=tuple(rows))


def _warm_up_s(groups: list[nginx.RequestGroup]) -> float:
    """Return the time from the first request to the last that had a full handshake."""
    start_s = min((group.first_s for group in groups), default=0)
    return max((group.last_s for group in groups if not group.resumed), default=start_s) - start_s


def _resumption_problems(
    full: int, resumed: int, connections: int, warm_up_share: float
) -> tuple[str, ...]:
    """Check that only the opening handshakes were full, and that they were a small part."""
    if full > connections:
        return (f"{full} handshakes were full, where only the first {connections} may be",)
    if resumed < full or warm_up_share > MAX_WARM_UP_SHARE:
        return (
            f"the trial was too short to show resumed sessions: {resumed} followed {full} opening "
            f"full handshakes, which took {warm_up_share:.0%} of the time. Raise duration_s",
        )
    return ()
