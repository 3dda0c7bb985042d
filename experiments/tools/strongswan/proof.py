"""Whether a trial's traffic went through the tunnel as asked, or, in plaintext, through none."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from experiments.reading import Reading, failed
from experiments.tools.openssl import accelerator_checks
from experiments.tools.strongswan import hardware, policies, proposals
from experiments.tools.tunnels import traffic as measuring
from experiments.tools.tunnels.traffic import Traffic, counted
from store.records import Record

_ENCRYPTING_LINKS = r"^\s+(tun|wireguard|xfrm|vti6?|macsec|ovpn(?:-dco)?)\b"
#: Stands for the client's counters before the flow, in a trial that sent no pings first.
_UNUSED = {"bytes-in": "0", "bytes-out": "0"}


def read(record: Record) -> Reading:
    """Of a trial that sent its load inside `ipsec.carrying`."""
    if _asked(record)["cipher"] == "plaintext":
        traffic = measuring.read(record)
        reading = traffic.reading(plain(record, traffic))
    else:
        pinged, client, device = _children(record)
        sent = int(client["bytes-out"]) - int(pinged["bytes-out"]) if client and pinged else None
        traffic = measuring.read(record, sent)
        reading = traffic.reading(tunnelled(record, traffic))
        if record.evidence["esp"] == "kernel":
            reading = hardware.graded(record, reading, _asked(record)["offload"], device)
        else:
            problems = accelerator_checks.problems(record)
            reading = replace(reading, problems=reading.problems + problems)
    if record.placement == "split":
        return replace(reading, problems=reading.problems + _crossed(record, traffic))
    return reading


def tunnelled(record: Record, traffic: Traffic) -> tuple[str, ...]:
    pinged, client, device = _children(record)
    # An IKE SA stays ESTABLISHED when its child fails, so only the child's state says anything.
    if any(sa.get("state") != "INSTALLED" for sa in (pinged, client, device)):
        return ("the tunnel was not up throughout: no child SA is INSTALLED",)
    asked = _asked(record)
    wanted = proposals.asked(asked["cipher"])
    got = {proposals.negotiated(sa) for sa in (client, device)}
    pings = min(int(pinged["bytes-out"]), int(pinged["bytes-in"]))
    near, far = ("bytes-in", "bytes-out") if traffic.download else ("bytes-out", "bytes-in")
    return (
        failed(
            (got == {wanted}, f"the tunnel used {' and '.join(sorted(got))}, not {wanted}"),
            (
                pinged["spi-out"] == client["spi-out"] == device["spi-in"],
                "the counters are not all those of one SA",
            ),
            counted("for the pings, the client's SA", pings, traffic.ping_bytes),
            counted(
                "for the flow, the client's SA",
                int(client[near]) - int(pinged[near]),
                traffic.flow_bytes,
            ),
            counted("the device's SA", int(device[far]), traffic.ping_bytes + traffic.flow_bytes),
        )
        + _ike(record, asked.get("ike", proposals.IKE))
        + _offload(record, asked["offload"])
    )


def plain(record: Record, traffic: Traffic) -> tuple[str, ...]:
    """At each end the traffic crossed an ordinary interface, and no policy would encrypt it."""
    return _link(record, traffic, "client", onward=True) + _link(
        record, traffic, "device", onward=False
    )


def _asked(record: Record) -> Mapping[str, Any]:
    """What the trial asked of the tunnel. Where the point names that too, its label is what counts."""
    named = {name: level for name, level in record.factors.items() if level}
    return {**record.evidence.get("tunnel", {}), **named}


def _children(record: Record) -> tuple[dict[str, str], dict[str, str], dict[str, str]]:
    """The client's SA before the flow and after it, and the device's."""
    client, device = (_fields(record, f"{end}-sa", child=True) for end in ("client", "device"))
    if "ping" not in record.steps:
        return client | _UNUSED, client, device
    return _fields(record, "client-sa-pinged", child=True), client, device


def _fields(record: Record, step: str, *, child: bool) -> dict[str, str]:
    parent, _, children = record.steps[step].stdout.partition("child-sas")
    return dict(re.findall(r"([\w-]+)=(\w+)", children if child else parent))


def _ike(record: Record, proposal: str) -> tuple[str, ...]:
    got = proposals.negotiated(_fields(record, "device-sa", child=False))
    wanted = proposals.asked(proposal)
    return failed((got == wanted, f"IKE used {got}, not {wanted}"))


def _offload(record: Record, asked: str) -> tuple[str, ...]:
    if record.evidence["esp"] == "kernel":
        return hardware.problems(record, asked)
    return failed((asked == "none", "user-space ESP cannot be offloaded"))


def _crossed(record: Record, traffic: Traffic) -> tuple[str, ...]:
    """Between the card and the server the traffic was plain, and the server answered by the card."""
    card = record.evidence["gateway"]
    routes = [record.steps[f"server-path-{when}"].stdout for when in ("before", "after")]
    return (
        _link(record, traffic, "gateway", onward=True, may_encrypt=True)
        + _link(record, traffic, "server", onward=False)
        + failed(
            (
                all(f" via {card} " in each for each in routes),
                f"the server's route to the client was not by the card's {card}",
            )
        )
    )


def _link(
    record: Record, traffic: Traffic, end: str, *, onward: bool, may_encrypt: bool = False
) -> tuple[str, ...]:
    """The interface that `end` has `onward`, away from the client, or back to it."""
    before, after = (record.steps[f"{end}-path-{when}"].stdout for when in ("before", "after"))
    first, last = ("".join(re.findall(r" dev (\S+)", text)[:1]) for text in (before, after))
    found = [] if may_encrypt else policies.parse(before) + policies.parse(after)
    covering = [each for each in found if each.joins(*record.evidence["addresses"])]
    kind = re.search(_ENCRYPTING_LINKS, after, re.M)
    direction = "TX" if onward != traffic.download else "RX"
    grown = _link_bytes(after, direction) - _link_bytes(before, direction)
    return failed(
        (not covering, f"the {end} has an IPsec policy {covering and covering[0]}"),
        (first == last, f"the {end}'s route moved from {first} to {last}"),
        (not kind, f"the {end}'s {last} is itself a tunnel ({kind and kind[1]})"),
        counted(f"the {end}'s {last}", grown, traffic.flow_bytes),
    )


def _link_bytes(text: str, direction: str) -> int:
    found = re.search(rf"^\s+{direction}:\s+bytes.*\n\s*(\d+)", text, re.M)
    return int(found[1]) if found else 0
