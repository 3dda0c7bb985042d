"""Reads one step of a search, with the reader of the tool that loaded the device."""

from dataclasses import replace
from typing import Annotated, Any, Literal

from pydantic import Field

from experiments.reading import CAPACITY, Description, Reading, SigningCeiling
from experiments.tools.factors import Bytes, Count, describe_factors, factor
from experiments.tools.freeradius import read as freeradius
from experiments.tools.handover import read as handover
from experiments.tools.handshakes import read as handshakes
from experiments.tools.iperf3.read import DATAGRAM_B, PacketSize
from experiments.tools.openssl.algorithms import Key, Version
from experiments.tools.strongswan import proposals
from experiments.tools.strongswan import read as strongswan
from experiments.tools.tunnels.read import Tunnels
from store.records import Record

_HANDSHAKE, _VPN = {"workload": "handshake"}, {"workload": "vpn"}


class Factors:
    workload: Literal["handshake", "radius", "vpn"] = factor(
        "New TLS connections, RADIUS requests, or UDP through IPsec tunnels.",
        phrases={"handshake": "TLS handshakes", "radius": "RADIUS", "vpn": "VPN"},
    )
    key: Key | None = factor(
        "The certificate's key, for `handshake`. Default: rsa2048.",
        default=None,
        phrase="with {} key",
    )
    cipher: proposals.Cipher | None = factor("For `vpn`. Default: aes-256-gcm.", default=None)
    workers: Count | Literal["all"] | None = factor(
        "The number of NGINX or FreeRADIUS workers. FreeRADIUS takes only 1 or `all`. Default: "
        "`all`, one for each core.",
        default=None,
        tunable=True,
        phrase="on {} workers",
        phrases={1: "on 1 worker"},
    )
    accelerator: str | None = factor(
        "For `handshake`. Default: `all`, which measures software and each accelerator in the "
        "profile.",
        default=None,
        tunable=True,
    )
    offload: Literal["all", "none", "crypto", "packet"] | None = factor(
        "The mode of IPsec offload, for `vpn`. Default: `all`, which measures without offload, and "
        "with each mode that the profile declares.",
        default=None,
        tunable=True,
    )
    tunnels: Tunnels | None = factor(
        "How many tunnels share the load, for `vpn`. `all` keeps every core busy. Default: 1.",
        default=None,
        tunable=True,
        earlier=1,
        only_at=_VPN,
        phrase="through {} tunnels",
        phrases={1: "through one tunnel"},
    )
    packet_size: PacketSize | None = factor(
        "A datagram's payload in bytes, or `imix`, for `vpn`. Default: 1300.",
        default=None,
        earlier=DATAGRAM_B,
        only_at=_VPN,
        phrase="in packets of {} B",
        phrases={"imix": "with IMIX"},
    )
    tls: Version | None = factor(
        "The TLS version, for `handshake`. Default: 1.3.",
        default=None,
        earlier="1.3",
        only_at=_HANDSHAKE,
        phrase="in TLS {}",
    )
    size: Bytes | None = factor(
        "The bytes of the page that each connection fetches, for `handshake`. Default: 1.",
        default=None,
        earlier=handshakes.SMALLEST_PAGE_B,
        only_at=_HANDSHAKE,
        phrase="for a page of {} B",
    )
    resumed_percent: Annotated[int, Field(ge=0, le=100)] | None = factor(
        "How many of 100 connections resume a session by its ticket, for `handshake`. Default: 0.",
        default=None,
        earlier=0,
        only_at=_HANDSHAKE,
        phrase="with {}% of sessions resumed",
    )
    policy: handover.Policy | None = handover.policy_factor()
    rate: Annotated[int, Field(ge=1, le=10**12)] = factor(
        "A `search`, or a fixed load. The load is in connections or requests a second, or in "
        "bit/s for `vpn`."
    )


DESCRIPTION = Description(
    title="Capacity",
    method=(
        "The clients offer load at a set rate, whatever the device answers. Latency counts from "
        "when a request was due."
    ),
    method_where={
        "workload == 'handshake'": (
            "For TLS handshakes, they open new connections to NGINX, whose log proves the TLS "
            "version, the page's size and the share of resumed sessions."
        ),
        "workload == 'radius'": ("For RADIUS, they send requests to FreeRADIUS."),
        "workload == 'vpn'": (
            "For the VPN, they send UDP traffic through IPsec, and pings beside that load give "
            "the latency."
        ),
    },
    **describe_factors(Factors),
    baseline={"cipher": "plaintext"},
    goals=(CAPACITY,),
    labels=("esp", "client_esp", "generator"),
    group="extra",
    position=30,
    cross_checks=(SigningCeiling(lambda point: point.get("key")),),
    sharing="policy",
)
DESCRIPTION = replace(DESCRIPTION, earlier={**DESCRIPTION.earlier, **handover.EARLIER})


def read(record: Record) -> Reading:
    point: dict[str, Any] = {**record.factors}
    if point["workload"] == "handshake":
        return handshakes.read(record, point["size"], point["resumed_percent"])
    return freeradius.read(record) if point["workload"] == "radius" else strongswan.read(record)
