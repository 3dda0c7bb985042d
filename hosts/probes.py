"""Finding out whether a packet gets through the firewalls to a host on which nothing listens.

The receiver's own counters decide, since a firewall's refusal can look like that of a closed port.
"""

import shlex
from typing import Literal

from hosts.facts import cached_per_connection
from hosts.host import Host
from hosts.programs import PYTHON

ProbeProtocol = Literal["tcp", "udp", "esp"]

#: A probe that does not arrive is sent this many times in all.
_PROBES = 2
#: What grows when a packet has passed the firewall and nothing takes it. A kernel that lacks the
#: first of these cannot show that. ESP is an unknown protocol until its module has been loaded.
_COUNTERS = {
    "tcp": ("TcpOutRsts",),
    "udp": ("UdpNoPorts", "Udp6NoPorts"),
    "esp": ("XfrmInNoStates", "IpInUnknownProtos", "Ip6InUnknownProtos"),
}
#: Sends one ESP packet that belongs to no tunnel.
_SEND_ESP = """import socket, sys
family = socket.AF_INET6 if ":" in sys.argv[1] else socket.AF_INET
raw = socket.socket(family, socket.SOCK_RAW, socket.IPPROTO_ESP)
print("sending", flush=True)
raw.sendto(b"nicb" + bytes(28), (sys.argv[1], 0))"""


@cached_per_connection
def is_blocked(sender: Host, receiver: Host, protocol: ProbeProtocol, port: int = 0) -> bool:
    """Return whether probes are seen not to arrive. Other traffic can only make a path seem open.

    The sender needs bash, or for ESP root and Python. Without them nothing is seen.
    """
    before = _arrival_count(receiver, protocol)
    return before is not None and all(
        _send(sender, receiver.address, protocol, port)
        and _arrival_count(receiver, protocol) == before
        for _ in range(_PROBES)
    )


def _send(host: Host, address: str, protocol: ProbeProtocol, port: int) -> bool:
    """Send a packet or try to connect, for a moment. Return False if the host cannot."""
    if protocol == "esp":
        python = host.find(PYTHON).get(PYTHON.name, PYTHON.name)
        return "sending" in host.root.ask(shlex.join([python, "-c", _SEND_ESP, address]))
    send = shlex.quote(f"echo sending; echo >/dev/{protocol}/{address}/{port}")
    output = host.ask(f"timeout {host.time_limit(0.3):.1f} bash -c {send} 2>&1")
    # A bash that was built without these paths takes them for files.
    return output.startswith("sending") and "No such file" not in output


def _arrival_count(host: Host, protocol: ProbeProtocol) -> int | None:
    """Return how many packets have reached the host in vain, if its kernel says so."""
    counters = {}
    names: list[str] = []
    for line in host.ask("cat /proc/net/snmp /proc/net/snmp6 /proc/net/xfrm_stat").splitlines():
        group, *words = line.split()
        if not group.endswith(":"):
            counters[group] = words[0]
        elif words[0][0].isalpha():  # A line of names stands above each line of numbers.
            names = [group[:-1] + word for word in words]
        else:
            counters.update(zip(names, words, strict=False))
    wanted = _COUNTERS[protocol]
    return sum(int(counters.get(name, 0)) for name in wanted) if wanted[0] in counters else None
