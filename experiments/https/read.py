"""What wrk measured, and whether NGINX's log agrees on what that was."""

import re
from dataclasses import replace
from typing import Final

from experiments.reading import (
    Aside,
    CipherCeiling,
    Description,
    Doubt,
    Goal,
    Reading,
    SigningCeiling,
    failed,
)
from experiments.tools import little
from experiments.tools.nginx import served
from experiments.tools.openssl import accelerator_checks
from experiments.tools.wrk import fetched
from store.records import Record, Row

#: The key of the original study.
KEY: Final = "rsa4096"
#: A resumed trial begins with a full handshake on each connection. It may take this share of the time.
MAX_WARM_UP = 1 / 3
#: wrk does not time a connection's opening. Under this share of its time, a latency says little.
LEAST_TIMED = 0.25

_MOSTLY_UNTIMED = Doubt(
    little.CHECK,
    "By Little's law, this latency is only a small part of a request's time. The rest went into "
    "opening its connection; request_time has the whole.",
    fetched.BY_KIND,
)

DESCRIPTION = Description(
    title="HTTPS serving",
    method=(
        "NGINX serves one page under a self-signed certificate, and wrk fetches it over a new "
        "connection each time. The server's log proves the TLS version, and whether sessions "
        "were resumed. A latency is the measured time from a request to its reply, without the "
        "handshake. In the split placement, the NIC ends TLS and gets the page from the server."
    ),
    factors={
        **{"tls": str, "handshake": str, "size": int, "workers": int, "accelerator": str},
        **{"connections": int, "threads": int, "key": str, "cipher": str, "curve": str},
    },
    labels=(fetched.LABEL,),
    apart={fetched.LABEL: fetched.BY_KIND},
    goals=(Goal("latency", "latency_mean"), Goal("throughput", "request_rate")),
    axis="size",
    aside=Aside("workers", 1, "with more workers"),
    phrases={
        "tls": "TLS {}",
        "handshake=resumed": "resumed sessions",
        "handshake=full": "full handshakes",
        "workers=1": "with 1 worker",
        "workers": "with {} workers",
        "connections": "over {} connections",
        "threads": "from {} threads of wrk",
        "key": "with {} key",
        "cipher": "with {}",
        "curve": "on {}",
    },
    position=4,
    settings=("workers", "accelerator"),
    cross_checks=(
        SigningCeiling(
            lambda point: point.get("key"), "request_rate", resumed={"handshake": "resumed"}
        ),
        CipherCeiling(lambda point: [point.get("cipher"), "chacha20-poly1305"], message_b=16384),
    ),
    earlier={"connections": None, "curve": None, "threads": 1, "key": KEY, "cipher": "aes-256-gcm"},
)


def read(record: Record) -> Reading:
    point = {name: str(level) for name, level in {**record.factors, **record.parameters}.items()}
    connections, size = int(point["connections"]), int(point["size"])
    client = fetched.read(record, float(point["timeout_s"]), connections, LEAST_TIMED)
    kinds = served.tally(record)
    resumed = sum(kind.count for kind in kinds if kind.resumed)
    full = sum(kind.count for kind in kinds if not kind.resumed)
    rows = (
        *client.rows,
        Row("handshake_rate", full / client.duration_s, "op/s"),
        fetched.request_time(connections, client.replies, client.duration_s),
        *served.cpu_per_request(record, client.replies),
    )

    if point["handshake"] == "full":
        mode = failed((not resumed, f"{resumed} of {resumed + full} sessions were resumed"))
    else:
        start_s = min((kind.first_s for kind in kinds), default=0)
        last_full_s = max((kind.last_s for kind in kinds if not kind.resumed), default=start_s)
        warm_up = (last_full_s - start_s) / client.duration_s
        rows += (Row("warm_up_share", warm_up, "ratio"),)
        mode = _resumption_problems(full, resumed, connections, warm_up)

    as_asked = served.problems(
        kinds,
        replies=client.replies,
        size=size,
        tls=point["tls"],
        curve=point["curve"],
        cipher=point["cipher"],
    )
    as_asked += served.gateway_problems(record, {size: client.replies})
    reading = Reading(
        rows,
        client.problems + as_asked + mode + accelerator_checks.problems(record),
        {fetched.LABEL: client.kind},
        warnings=client.warnings + ((_MOSTLY_UNTIMED,) if client.untimed else ()),
    )
    return accelerator_checks.graded(record, reading, served.signatures(record, kinds))


def review(record: Record) -> Reading:
    """An imported record. The original study's runs with more threads are filed as side runs."""
    reading = fetched.reviewed(record)
    threads = re.fullmatch(r"(\d+)-wrk-threads", str(record.factors.get("variant")))
    if not threads:
        return reading
    rows = (replace(row, levels={**row.levels, "threads": int(threads[1])}) for row in reading.rows)
    return replace(reading, rows=tuple(rows))


def _resumption_problems(
    full: int, resumed: int, connections: int, warm_up: float
) -> tuple[str, ...]:
    if full > connections:
        return (f"{full} handshakes were full, where only the first {connections} may be",)
    return failed(
        (
            resumed >= full and warm_up <= MAX_WARM_UP,
            f"the trial was too short to show resumed sessions: {resumed} followed {full} opening "
            f"full handshakes, which took {warm_up:.0%} of the time. Raise duration_s",
        )
    )
