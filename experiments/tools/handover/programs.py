"""The card's program and the host's, and what a machine needs in order to run its own."""

from collections.abc import Iterator
from pathlib import Path

from experiments.definition import Finding, Inspection, Needs
from experiments.tools import compiler
from experiments.tools.findings import PointFinding
from hosts.facts import Facts, ask_batch, version_at_least
from hosts.host import Host
from hosts.programs import Program

FOLDER = Path(__file__).with_name("c")
_SHARED = (
    *("buffer.c", "channel.c", "connection.c", "counters.c", "handshake.c", "keys.c"),
    *("message.c", "options.c", "record.c", "repair.c", "sockets.c", "worker.c"),
)
_CAP_NET_ADMIN = 1 << 12


def _program(name: str, *sources: str) -> compiler.CProgram:
    return compiler.CProgram(
        name,
        folder=FOLDER,
        sources=(*sources, *_SHARED),
        libraries=("-pthread", "-lssl", "-lcrypto"),
        banner="hand-over format 1 ",
    )


CARD = _program("handover-card", "card.c")
HOST = _program("handover-host", "host.c", "ktls.c", "pages.c", "request.c", "session.c")
NFT = Program("nft", apt=("nftables",), dnf=("nftables",))
#: They are optional, since the other placements do without them.
DEVICE_NEEDS = Needs(optional=(compiler.COMPILER, NFT, CARD, HOST))


def inspect(host: Host, facts: Facts) -> Inspection:
    """Find what keeps a host from its part in `handover`. That does not stop other placements."""
    levels = (("placement", "handover"),)
    warnings = [
        PointFinding("warning", f"handover: {each.problem}", each.fix, levels=levels)
        for each in (*_system_obstacles(host, facts), _build_obstacle(host, facts))
        if each
    ]
    return Inspection(findings=tuple(warnings))


def first_obstacle(host: Host, facts: Facts, placement: str) -> Finding | None:
    """Return what a host lacks for a trial, or None. In `host` the server's program runs alone."""
    lacks = _system_obstacles(host, facts) if placement == "handover" else iter(())
    return next(lacks, None) or _build_obstacle(host, facts)


def _build_obstacle(host: Host, facts: Facts) -> Finding | None:
    program = {"nic": CARD, "server": HOST}.get(host.spec.role)
    return compiler.obstacle(host, facts, program) if program else None


def _system_obstacles(host: Host, facts: Facts) -> Iterator[Finding]:
    """Yield what the system of a client, a card or the server lacks. This does not ask for root."""
    role = host.spec.role
    found = ask_batch(
        host,
        {
            "timestamps": "cat /proc/sys/net/ipv4/tcp_timestamps",
            "capabilities": "sed -n 's/^CapEff:.//p' /proc/self/status",
        },
    )
    if found["timestamps"] == "0":
        # Without them, the server cannot restore a connection from a port that is in TIME_WAIT.
        fix = "sudo sysctl net.ipv4.tcp_timestamps=1"
        yield Finding("unsupported", "TCP timestamps are off", fix)
    if role == "client":
        return
    if not host.spec.entry.sudo and not int(found["capabilities"] or "0", 16) & _CAP_NET_ADMIN:
        yield Finding("unsupported", "TCP_REPAIR needs root", "add `sudo: true` to its entry")
    least, feature = ((4, 19), "tproxy in nftables") if role == "nic" else ((4, 8), "TCP_REPAIR")
    if not version_at_least(facts["kernel"], *least):
        problem = f"Linux {facts['kernel']} is too old for {feature}"
        yield Finding("unsupported", problem, f"install Linux {least[0]}.{least[1]} or later")
    if role == "nic" and NFT.name not in facts["programs"]:
        fix = "nicbench provision --experiments handshake"
        yield Finding("unsupported", "not installed: nft", fix)
