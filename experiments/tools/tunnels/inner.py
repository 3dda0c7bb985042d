"""The inside of any tunnel: its addresses, and the tun device that a user-space tunnel needs.

A tunnel carries these addresses alone, so SSH and all else between the data addresses stays out of
it, and out of its counters. Both ranges are kept for benchmarks (RFC 2544, RFC 5180).
"""

from collections.abc import Iterator
from contextlib import contextmanager

from experiments.definition import Finding
from hosts.host import Host

#: The client's, then the device's.
IPV4 = ("198.19.255.1", "198.19.255.2")
IPV6 = ("2001:2:0:ffff::1", "2001:2:0:ffff::2")


def addresses(data_address: str) -> tuple[str, str]:
    return IPV6 if ":" in data_address else IPV4


def behind(data_address: str) -> str:
    """The server's, behind a gateway. With the device's it makes a network of two."""
    return "2001:2:0:ffff::3" if ":" in data_address else "198.19.255.3"


def network(address: str, *, pair: bool = False) -> str:
    return f"{address}/{(128 if ':' in address else 32) - pair}"


@contextmanager
def fenced(host: Host, remote: str) -> Iterator[None]:
    """Should the tunnel vanish, its traffic must not follow the default route.

    At the end every route to `remote` goes: `in_use` has shown that none is someone else's.
    """
    with host.undoing(f"ip {'-6' if ':' in remote else '-4'} route flush {remote}"):
        host.run(f"ip route add unreachable {remote} metric 65535")
        yield


def in_use(host: Host, wanted: tuple[str, ...]) -> Iterator[Finding]:
    words = host.ask("ip -o addr; ip route; ip -6 route").replace("/", " ").split()
    for address in wanted:
        if address in words:
            yield Finding(
                "failed",
                f"{address}, which the tunnel needs, is an address or a route there",
                f"find it with `ip addr; ip route`, and remove {address} if nothing uses it",
            )


def no_tun(host: Host) -> Iterator[Finding]:
    if not host.root.ask("[ -c /dev/net/tun ] && (true <>/dev/net/tun) && echo opened"):
        fix = "sudo modprobe tun; sudo chmod 666 /dev/net/tun"
        yield Finding("unsupported", "/dev/net/tun cannot be opened", fix)
