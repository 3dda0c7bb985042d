"""Checks that a trial's traffic went through the tunnel as asked or, in plaintext, through none.

With kernel ESP it also checks who encrypted: the card as far as asked, and otherwise the CPU.
"""

import ipaddress
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from experiments.reading import Reading, failed
from experiments.tools import grades
from experiments.tools.openssl import read as openssl
from experiments.tools.strongswan import proposals
from experiments.tools.tunnels import read as tunnels
from experiments.tools.tunnels.read import Traffic, counter_problems
from store.caveat import Caveat
from store.records import Record

#: Lists the kernel's IPsec policies. Its output holds no keys.
LIST_POLICIES = "ip xfrm policy"

#: The fields of one security association (SA), as swanctl lists them.
SecurityAssociation = Mapping[str, str]

_ENCRYPTING_LINK = r"^\s+(tun|wireguard|xfrm|vti6?|macsec|ovpn(?:-dco)?)\b"
#: Words in the names of the kernel's drivers that compute on the CPU: x86, Arm, and any.
_CPU_DRIVER = re.compile(
    r"aesni|vaes|avx|sse|simd|clmul|[-_]ni\b|x86|[-_]ce\b|neon|arm|[-_]asm|generic|[-_]lib\b"
    r"|fixed-time|null"
)
#: And of those for the accelerators of Intel, Chelsio, Marvell, NXP, AMD, Broadcom and HiSilicon.
_ACCELERATOR_DRIVER = re.compile(r"qat|chcr|cpt_|n5_|safexcel|caam|ccp|iproc|hisi_sec")
#: An SA counts what it carries. A card may also count ESP's and the link's headers and padding.
_MAX_HEADERS_B = 128
#: Losing more than this share of its packets slows a TCP flow.
_MAX_LATE_SHARE = 1e-4


@dataclass(frozen=True)
class XfrmPolicy:
    """An IPsec policy of the kernel, for the traffic from one network to another."""

    source: str
    destination: str

    def __str__(self) -> str:
        return f"from {self.source} to {self.destination}"

    def touches(self, address: str) -> bool:
        """Return whether the address is on either side of the policy."""
        return _is_within(address, self.source) or _is_within(address, self.destination)

    def joins(self, one: str, other: str) -> bool:
        """Return whether the policy covers traffic between the addresses, in either direction."""
        return any(
            _is_within(source, self.source) and _is_within(destination, self.destination)
            for source, destination in ((one, other), (other, one))
        )


def _is_within(address: str, network: str) -> bool:
    return ipaddress.ip_address(address) in ipaddress.ip_network(network, strict=False)


def parse_policies(listing: str) -> list[XfrmPolicy]:
    """Return the policies that transform or block traffic, but for those of an XFRM interface."""
    entries = re.findall(r"^src (\S+) dst (\S+)(.*(?:\n\s.*)*)", listing, re.MULTILINE)
    return [
        XfrmPolicy(source, destination)
        for source, destination, details in entries
        if re.search(r"\btmpl\b|\baction block\b", details)
        and not re.search(r"\b(if_id|socket) ", details)
    ]


def read(record: Record) -> Reading:
    """Return the measurements of a trial in any placement, with the problems of its proof."""
    # Where the point names what the tunnel was asked for, its label is what counts.
    asked = dict(record.evidence["tunnel"])
    asked |= {name: level for name, level in record.factors.items() if level}
    if asked["cipher"] == "plaintext":
        traffic = tunnels.read(record)
        reading = traffic.reading.with_problems(
            *_link_problems(record, traffic, "client", faces_server=True),
            *_link_problems(record, traffic, "device", faces_server=False),
        )
    else:
        traffic, reading = _read_tunnel(record, asked)
    if record.placement == "split":
        return reading.with_problems(*_gateway_problems(record, traffic))
    return reading


def _read_tunnel(record: Record, asked: Mapping[str, Any]) -> tuple[Traffic, Reading]:
    client, device = _child_sa(record, "client-sa"), _child_sa(record, "device-sa")
    if "ping" in record.steps:
        before_flow = _child_sa(record, "client-sa-pinged")
    else:
        before_flow = {**client, "bytes-in": "0", "bytes-out": "0"}
    encrypted_bytes = None
    if client and before_flow:
        encrypted_bytes = int(client["bytes-out"]) - int(before_flow["bytes-out"])
    traffic = tunnels.read(record, encrypted_bytes)

    # An IKE SA stays ESTABLISHED when its child fails, so only the child's state says anything.
    if all(sa.get("state") == "INSTALLED" for sa in (before_flow, client, device)):
        reading = traffic.reading.with_problems(
            *_sa_problems(traffic, asked["cipher"], before_flow, client, device),
            *_ike_problems(record, asked["ike"]),
            *_offload_problems(record, asked["offload"]),
        )
    else:
        problem = "the tunnel was not up throughout: no child SA is INSTALLED"
        reading = traffic.reading.with_problems(problem)
    reading = replace(reading, warnings=reading.warnings + replay_caveats(record, device))
    if record.evidence["esp"] == "kernel":
        return traffic, with_grade(record, reading, asked["offload"], device)
    return traffic, reading.with_problems(*openssl.accelerator_problems(record))


def _child_sa(record: Record, step: str) -> SecurityAssociation:
    return _sa_fields(record.steps[step].stdout.partition("child-sas")[2])


def _sa_fields(text: str) -> SecurityAssociation:
    return dict(re.findall(r"([\w-]+)=(\w+)", text))


def _sa_problems(
    traffic: Traffic,
    cipher: str,
    before_flow: SecurityAssociation,
    client: SecurityAssociation,
    device: SecurityAssociation,
) -> tuple[str, ...]:
    """Check that one SA with the right algorithms counted all of the traffic, at both ends."""
    wanted = proposals.algorithms_asked(cipher)
    used = {proposals.algorithms_used(sa) for sa in (client, device)}
    ping_bytes = min(int(before_flow["bytes-out"]), int(before_flow["bytes-in"]))
    near, far = ("bytes-in", "bytes-out") if traffic.download else ("bytes-out", "bytes-in")
    flow_bytes = int(client[near]) - int(before_flow[near])
    is_one_sa = before_flow["spi-out"] == client["spi-out"] == device["spi-in"]
    return (
        *failed(
            (used == {wanted}, f"the tunnel used {' and '.join(sorted(used))}, not {wanted}"),
            (is_one_sa, "the counters are not all those of one SA"),
        ),
        *counter_problems("for the pings, the client's SA", ping_bytes, traffic.ping_bytes),
        *counter_problems("for the flow, the client's SA", flow_bytes, traffic.flow_bytes),
        *counter_problems(
            "the device's SA", int(device[far]), traffic.ping_bytes + traffic.flow_bytes
        ),
    )


def _ike_problems(record: Record, proposal: str) -> tuple[str, ...]:
    ike_sa = _sa_fields(record.steps["device-sa"].stdout.partition("child-sas")[0])
    used, wanted = proposals.algorithms_used(ike_sa), proposals.algorithms_asked(proposal)
    return failed((used == wanted, f"IKE used {used}, not {wanted}"))


def _offload_problems(record: Record, mode: str) -> tuple[str, ...]:
    if record.evidence["esp"] == "kernel":
        return kernel_problems(record, mode)
    return failed((mode == "none", "user-space ESP cannot be offloaded"))


def kernel_problems(record: Record, mode: str) -> tuple[str, ...]:
    """Check that the device's kernel held both SAs in this mode of offload, and the card was used."""
    state = record.steps["device-xfrm"].stdout
    offloads = re.findall(r"offload parameters: .*?dir (in|out)(?: mode (\w+))?", state)
    # Before there was packet offload, ip named no mode.
    modes = {direction: named or "crypto" for direction, named in offloads}
    wanted = {} if mode == "none" else {"in": mode, "out": mode}
    found = ", ".join(f"{modes.get(direction, 'none')} {direction}" for direction in ("in", "out"))
    sa_count = len(re.findall(r"^src ", state, re.MULTILINE))
    problems = failed(
        (sa_count == 2, "the device's kernel does not hold the two SAs"),
        (modes == wanted, f"the SAs' offload was {found}, not {mode} both ways"),
    )
    accelerated = [name for name in _drivers_in_use(state) if _ACCELERATOR_DRIVER.search(name)]
    if mode == "none" and accelerated:
        problems += (
            "with no offload asked, the kernel gave ESP to an accelerator's driver, "
            f"{accelerated[0]}. Unload its module to measure software",
        )
    module = re.search(r"^/sys/module/(\w+)", state, re.MULTILINE)
    if mode == "none" and module and not record.evidence["esp_batching"]:
        problems += (
            f"the module {module[1]}, which speeds up software ESP, was loaded during the run. "
            f"Unload it with `sudo rmmod {module[1]}`",
        )
    if "offload-before" not in record.steps:
        return problems
    growth = grades.counter_growth(record, "offload")
    if growth is None:
        return (*problems, "the profile's offload counter did not print one number")
    return problems + failed((growth > 0, "the profile's offload counter did not grow"))


def with_grade(record: Record, reading: Reading, mode: str, sa: SecurityAssociation) -> Reading:
    """Return a reading of kernel ESP with its grade of proof and caveats. `sa` is the device's."""
    if mode == "none":
        return replace(reading, warnings=reading.warnings + _software_caveats(record))
    share = _counted_share(record, sa)
    rows = tuple(replace(row, proof=grades.grade(share)) for row in reading.rows)
    if share is None or not grades.falls_short(share):
        return replace(reading, rows=rows)
    caveat = Caveat("offload", f"The card counted only {share:.0%} of the tunnel's traffic.")
    return replace(reading, rows=rows, warnings=(*reading.warnings, caveat))


def replay_caveats(record: Record, sa: SecurityAssociation) -> tuple[Caveat, ...]:
    """Return a caveat if a kernel dropped packets that others had overtaken. `sa` is the device's."""
    states = (record.steps.get(f"{end}-xfrm") for end in ("client", "device"))
    listing = "".join(state.stdout for state in states if state)
    late = sum(map(int, re.findall(r"replay-window (\d+) replay \d+ failed", listing)))
    if late <= _MAX_LATE_SHARE * _carried(sa, "packets"):
        return ()
    message = f"The tunnel dropped {late:,} packets that arrived too late for its replay window."
    remedy = "Several CPUs or queues reorder a tunnel's packets, so try `streams: 1`."
    return (Caveat("replay-window", message, remedy=remedy),)


def _carried(sa: SecurityAssociation, unit: str) -> int:
    """Return the `bytes` or `packets` that an SA counted, both ways."""
    return int(sa.get(f"{unit}-in", 0)) + int(sa.get(f"{unit}-out", 0))


def _drivers_in_use(listing: str) -> list[str]:
    """Return the drivers that SAs use. The kernel takes the one of highest priority, of any kind."""
    listed = re.findall(r"^driver +: (\S+)$.*?^refcnt +: (\d+)$", listing, re.MULTILINE | re.DOTALL)
    # What no SA uses is held once, by the list itself. Modes, such as gcm(...), wrap the drivers.
    used = [driver for driver, users in listed if int(users) > 1]
    return sorted({name for each in used for name in re.findall(r"([\w-]+)[,)]", each)})


def _software_caveats(record: Record) -> tuple[Caveat, ...]:
    """Return a caveat unless the kernel is seen to have encrypted on the CPU."""
    drivers = _drivers_in_use(record.steps["device-xfrm"].stdout)
    others = ", ".join(name for name in drivers if not _CPU_DRIVER.search(name))
    messages = failed(
        (drivers, "The trial does not show which of the kernel's drivers encrypted."),
        (not others, f"The kernel encrypted with {others}, which may be an accelerator's driver."),
    )
    return tuple(Caveat("software", message) for message in messages)


def _counted_share(record: Record, sa: SecurityAssociation) -> float | None:
    """Return how much of the SAs' traffic the card counted, if the profile says what it counts."""
    unit, growth = record.evidence.get("offload_counts"), grades.counter_growth(record, "offload")
    if growth is None or not unit:
        return None
    work = _carried(sa, unit)
    if not work:
        return None
    headers_b = _MAX_HEADERS_B * _carried(sa, "packets") if unit == "bytes" else 0
    return (growth if growth < work else max(work, growth - headers_b)) / work


def _gateway_problems(record: Record, traffic: Traffic) -> tuple[str, ...]:
    """Check that the traffic was plain behind the card, and that the server answered through it."""
    card = record.evidence["gateway"]
    routes = [record.steps[f"server-path-{when}"].stdout for when in ("before", "after")]
    by_card = all(f" via {card} " in route for route in routes)
    return (
        *_link_problems(record, traffic, "gateway", faces_server=True, may_have_policy=True),
        *_link_problems(record, traffic, "server", faces_server=False),
        *failed((by_card, f"the server's route to the client was not by the card's {card}")),
    )


def _link_problems(
    record: Record, traffic: Traffic, end: str, *, faces_server: bool, may_have_policy: bool = False
) -> tuple[str, ...]:
    """Check that the traffic crossed an ordinary interface of `end`, and no policy covered it."""
    before, after = (record.steps[f"{end}-path-{when}"].stdout for when in ("before", "after"))
    first, last = route_interface(before), route_interface(after)
    problems = []
    policies = [] if may_have_policy else parse_policies(before) + parse_policies(after)
    if covering := [each for each in policies if each.joins(*record.evidence["addresses"])]:
        problems.append(f"the {end} has an IPsec policy {covering[0]}")
    if first != last:
        problems.append(f"the {end}'s route moved from {first} to {last}")
    if kind := re.search(_ENCRYPTING_LINK, after, re.MULTILINE):
        problems.append(f"the {end}'s {last} is itself a tunnel ({kind[1]})")
    direction = "TX" if faces_server != traffic.download else "RX"
    growth = _link_bytes(after, direction) - _link_bytes(before, direction)
    return (*problems, *counter_problems(f"the {end}'s {last}", growth, traffic.flow_bytes))


def route_interface(route: str) -> str:
    """Return the interface in the output of `ip route get`, or "" if it names none."""
    found = re.search(r" dev (\S+)", route)
    return found[1] if found else ""


def _link_bytes(text: str, direction: str) -> int:
    found = re.search(rf"^\s+{direction}:\s+bytes.*\n\s*(\d+)", text, re.MULTILINE)
    return int(found[1]) if found else 0
