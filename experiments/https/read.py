"""What wrk measured, and whether NGINX's log agrees on what that was."""

from experiments.reading import (
    Aside,
    CipherCeiling,
    Description,
    Goal,
    Reading,
    SigningCeiling,
    failed,
)
from experiments.tools.nginx import served
from experiments.tools.openssl import accelerator_checks
from experiments.tools.wrk import fetched
from store.records import Record, Row

KEY = "rsa4096"
#: A resumed trial begins with a full handshake on each connection. It may take this share of the time.
MAX_WARM_UP = 1 / 3

DESCRIPTION = Description(
    title="HTTPS serving",
    method=(
        "NGINX serves one page under a self-signed certificate, and wrk fetches it over a new "
        "connection each time. The server's log proves the TLS version, and whether sessions "
        "were resumed. The latency that wrk reports leaves out the handshake."
    ),
    factors={"tls": str, "handshake": str, "size": int, "workers": int, "accelerator": str},
    goals=(Goal("latency", "latency_mean"), Goal("throughput", "request_rate")),
    axis="size",
    aside=Aside("workers", 1, "with more workers"),
    phrases={
        "tls": "TLS {}",
        "handshake=resumed": "resumed sessions",
        "handshake=full": "full handshakes",
        "workers=1": "with 1 worker",
        "workers": "with {} workers",
    },
    position=4,
    settings=("workers", "accelerator"),
    cross_checks=(
        SigningCeiling(lambda _: KEY, "request_rate", resumed={"handshake": "resumed"}),
        CipherCeiling(lambda _: ["aes-256-gcm", "chacha20-poly1305"], message_b=16384),
    ),
)


def read(record: Record) -> Reading:
    point = {**record.factors, **record.parameters}
    client = fetched.read(record, float(str(point["timeout_s"])))
    kinds = served.tally(record)
    resumed = sum(kind.count for kind in kinds if kind.resumed)
    full = sum(kind.count for kind in kinds if not kind.resumed)
    rows = (*client.rows, Row("handshake_rate", full / client.duration_s, "op/s"))

    if point["handshake"] == "full":
        mode = failed((not resumed, f"{resumed} of {resumed + full} sessions were resumed"))
    else:
        start_s = min((kind.first_s for kind in kinds), default=0)
        last_full_s = max((kind.last_s for kind in kinds if not kind.resumed), default=start_s)
        warm_up = (last_full_s - start_s) / client.duration_s
        rows += (Row("warm_up_share", warm_up, "ratio"),)
        mode = _resumption_problems(full, resumed, int(str(point["connections"])), warm_up)

    as_asked = served.problems(
        kinds,
        replies=client.replies,
        size=int(str(point["size"])),
        tls=str(point["tls"]),
        curve=str(point["curve"]),
    )
    return Reading(rows, client.problems + as_asked + mode + accelerator_checks.problems(record))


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
