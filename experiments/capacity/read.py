"""One step of a search: an open-loop load, judged as its own tools' trials are."""

from experiments.reading import CAPACITY, Description, Reading, SigningCeiling
from experiments.tools.freeradius import answered
from experiments.tools.handshakes import shaken
from experiments.tools.strongswan import proof
from store.records import Record

DESCRIPTION = Description(
    title="Capacity",
    method=(
        "The client offers full TLS handshakes, RADIUS requests or UDP traffic through an IPsec "
        "tunnel at a set rate, whatever the device answers. MLRsearch finds the highest rate at "
        "which loss and the 99th percentile of latency stay within their bounds. Latency counts "
        "from when a request was due; that of the tunnel comes from pings beside the load. Where "
        "the generator or the link gave out first, the capacity is only a lower bound."
    ),
    factors={
        **dict.fromkeys(["workload", "key", "cipher"], str),
        **{"workers": int, "accelerator": str, "offload": str, "rate": int},
    },
    goals=(CAPACITY,),
    labels=("esp", "client_esp", "generator"),
    phrases={
        **{
            "workload=handshake": "TLS handshakes",
            "workload=radius": "RADIUS",
            "workload=vpn": "VPN",
        },
        **{"key": "with {} key", "workers=1": "on 1 worker", "workers": "on {} workers"},
    },
    group="extra",
    position=30,
    settings=("workers", "accelerator", "offload"),
    cross_checks=(SigningCeiling(lambda point: point.get("key")),),
)


def read(record: Record) -> Reading:
    reader = {"handshake": shaken.read, "radius": answered.read, "vpn": proof.read}
    return reader[str(record.factors["workload"])](record)
