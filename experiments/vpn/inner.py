"""The addresses inside a tunnel.

The tunnel carries these alone, so SSH and all else between the data addresses stays out of it,
and out of its counters. Both ranges are kept for benchmarks (RFC 2544, RFC 5180).
"""

from collections.abc import Iterator

from experiments.definition import Finding
from hosts.host import Host


def addresses(data_address: str) -> tuple[str, str]:
    """The client's and the device's, in the family of the data address."""
    prefix = "2001:2:0:ffff::" if ":" in data_address else "198.19.255."
    return f"{prefix}1", f"{prefix}2"


def in_use(host: Host) -> Iterator[Finding]:
    words = host.ask("ip -o addr; ip route; ip -6 route").replace("/", " ").split()
    for address in addresses(host.address):
        if address in words:
            yield Finding(
                "failed",
                f"{address}, which the tunnel needs, is an address or a route there",
                f"find it with `ip addr; ip route`, and remove {address} if nothing uses it",
            )
