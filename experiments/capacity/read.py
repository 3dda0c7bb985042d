"""Reads one step of a search, with the reader of the tool that loaded the device."""

from typing import Annotated, Literal

from pydantic import Field

from experiments.reading import CAPACITY, Description, Reading, SigningCeiling
from experiments.tools.factors import Count, describe_factors, factor
from experiments.tools.freeradius import read as freeradius
from experiments.tools.handshakes import read as handshakes
from experiments.tools.openssl.algorithms import Key
from experiments.tools.strongswan import proposals
from experiments.tools.strongswan import read as strongswan
from store.records import Record


class Factors:
    workload: Literal["handshake", "radius", "vpn"] = factor(
        "Full TLS 1.3 handshakes, RADIUS requests, or UDP through an IPsec tunnel.",
        phrases={"handshake": "TLS handshakes", "radius": "RADIUS", "vpn": "VPN"},
    )
    key: Key | None = factor(
        "The certificate's, for `handshake`. Default: rsa2048.", default=None, phrase="with {} key"
    )
    cipher: proposals.Cipher | None = factor("For `vpn`. Default: aes-256-gcm.", default=None)
    workers: Count | Literal["all"] | None = factor(
        "Of NGINX or FreeRADIUS, which has either 1 or `all`. Default: `all`, one for each core.",
        default=None,
        tunable=True,
        phrase="on {} workers",
        phrases={1: "on 1 worker"},
    )
    accelerator: str | None = factor(
        "For `handshake`. Default: `all`, which is software and each of the profile's.",
        default=None,
        tunable=True,
    )
    offload: Literal["all", "none", "crypto", "packet"] | None = factor(
        "For `vpn`. Default: `all`, which is software and each mode of the profile's.",
        default=None,
        tunable=True,
    )
    rate: Annotated[int, Field(ge=1, le=10**12)] = factor(
        "A `search`, or a level: so many a second, or bit/s for `vpn`."
    )


DESCRIPTION = Description(
    title="Capacity",
    method=(
        "The client offers full TLS handshakes, RADIUS requests or UDP traffic through an IPsec "
        "tunnel at a set rate, whatever the device answers. MLRsearch finds the highest rate at "
        "which loss and the 99th percentile of latency stay within their bounds. Latency counts "
        "from when a request was due; that of the tunnel comes from pings beside the load. Where "
        "the generator or the link gave out first, the capacity is only a lower bound."
    ),
    **describe_factors(Factors),
    one_core={"workload": "vpn"},
    goals=(CAPACITY,),
    labels=("esp", "client_esp", "generator"),
    group="extra",
    position=30,
    cross_checks=(SigningCeiling(lambda point: point.get("key")),),
)


def read(record: Record) -> Reading:
    readers = {"handshake": handshakes.read, "radius": freeradius.read, "vpn": strongswan.read}
    return readers[str(record.factors["workload"])](record)
