"""Reads swanctl's list of security associations (SAs), and checks that they carried the traffic."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from experiments.reading import failed
from experiments.tools import merging
from experiments.tools.strongswan import proposals
from experiments.tools.tunnels.read import Traffic, counter_problems
from store.records import Record

#: A tunnel's reqid is this plus its number. The pattern tells our SAs from everyone else's.
FIRST_REQID, OUR_REQID = 7_235_000, "7235[0-9][0-9][0-9]"

#: The fields of one SA, as swanctl lists them.
SecurityAssociation = Mapping[str, str]

_COUNTERS = ("bytes-in", "bytes-out", "packets-in", "packets-out")


@dataclass(frozen=True)
class Listing:
    """The SAs on one side at one time: an IKE SA and its child for each tunnel."""

    ike: Sequence[SecurityAssociation]
    children: Sequence[SecurityAssociation]

    @property
    def installed(self) -> int:
        """How many children are up. An IKE SA stays ESTABLISHED when its child fails."""
        return sum(child.get("state") == "INSTALLED" for child in self.children)

    @property
    def totals(self) -> SecurityAssociation:
        """The children's counters, added up."""
        return {name: str(self.counted(name)) for name in _COUNTERS}

    def counted(self, name: str) -> int:
        return sum(int(child.get(name, 0)) for child in self.children)

    def spis(self, direction: str) -> set[str]:
        return {child[f"spi-{direction}"] for child in self.children}


def listing(record: Record, step: str) -> Listing:
    """Return the SAs that a step has listed, on all clients if it is theirs."""
    text = "\n".join(each.stdout for each in merging.steps(record.steps, step))
    halves = [part.partition("child-sas") for part in text.split("list-sa event")]
    pairs = [(_fields(ike), _fields(child)) for ike, found, child in halves if found]
    return Listing([ike for ike, _ in pairs], [child for _, child in pairs])


def _fields(text: str) -> SecurityAssociation:
    return dict(re.findall(r"([\w-]+)=([\w.:]+)", text))


def algorithm_problems(cipher: str, ike: str, client: Listing, device: Listing) -> tuple[str, ...]:
    """Check that every SA has the algorithms of its proposal."""
    checks = []
    for subject, proposal, sas in (
        ("the tunnel", cipher, (*client.children, *device.children)),
        ("IKE", ike, device.ike),
    ):
        used, wanted = (
            set(map(proposals.algorithms_used, sas)),
            proposals.algorithms_asked(proposal),
        )
        problem = f"{subject} used {' and '.join(sorted(used))}, not {wanted}"
        checks.append((used == {wanted}, problem))
    return failed(*checks)


def traffic_problems(
    traffic: Traffic, before_flow: Listing, client: Listing, device: Listing
) -> tuple[str, ...]:
    """Check that the same SAs counted all of the traffic at both ends, and each its own tunnel's."""
    ping_bytes = min(before_flow.counted("bytes-out"), before_flow.counted("bytes-in"))
    near, far = ("bytes-in", "bytes-out") if traffic.download else ("bytes-out", "bytes-in")
    flow_bytes = client.counted(near) - before_flow.counted(near)
    are_same = before_flow.spis("out") <= client.spis("out") == device.spis("in")
    return (
        *failed((are_same, "the counters are not all those of one SA for each tunnel")),
        *counter_problems("for the pings, the client's SA", ping_bytes, traffic.ping_bytes),
        *counter_problems("for the flow, the client's SA", flow_bytes, traffic.flow_bytes),
        *counter_problems(
            "the device's SA", device.counted(far), traffic.ping_bytes + traffic.flow_bytes
        ),
        *_share_problems("client", client, near, traffic),
        *_share_problems("device", device, far, traffic),
    )


def _share_problems(end: str, sas: Listing, counter: str, traffic: Traffic) -> tuple[str, ...]:
    """Return the first tunnel whose SA counted less than arrived from the tunnel's address."""
    if not traffic.bytes_by_tunnel:
        return ()
    counted = {int(child["reqid"]) - FIRST_REQID: int(child[counter]) for child in sas.children}
    for number, arrived in traffic.bytes_by_tunnel.items():
        name = f"the {end}'s SA of tunnel {number + 1}"
        if problems := counter_problems(name, counted.get(number, 0), arrived):
            return problems
    return ()
