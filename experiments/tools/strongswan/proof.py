"""Whether a trial's traffic went through the tunnel as asked, or, in plaintext, through none."""

import re

from experiments.reading import failed
from experiments.tools.strongswan import policies
from experiments.tools.tunnels.traffic import Traffic, counted
from store.records import Record

#: How swanctl names each cipher: encryption, key size and integrity. ChaCha20 has one key size.
_NEGOTIATED = {
    "aes-256-cbc": "AES_CBC 256 HMAC_SHA1_96",
    "aes-256-gcm": "AES_GCM_16 256",
    "chacha20-poly1305": "CHACHA20_POLY1305",
}
_ENCRYPTING_LINKS = r"^\s+(tun|wireguard|xfrm|vti6?|macsec|ovpn(?:-dco)?)\b"


def tunnelled(record: Record, traffic: Traffic) -> tuple[str, ...]:
    pinged, sent, received = (
        _child(record.steps[name].stdout) for name in ("client-sa-pinged", "client-sa", "device-sa")
    )
    # An IKE SA stays ESTABLISHED when its child fails, so only the child's state says anything.
    if any(sa.get("state") != "INSTALLED" for sa in (pinged, sent, received)):
        return ("the tunnel was not up throughout: no child SA is INSTALLED",)
    wanted = _NEGOTIATED[str(record.factors["cipher"])]
    got = {_algorithms(sa) for sa in (sent, received)}
    pings_out, pings_in = int(pinged["bytes-out"]), int(pinged["bytes-in"])
    return failed(
        (got == {wanted}, f"the tunnel used {' and '.join(sorted(got))}, not {wanted}"),
        (
            pinged["spi-out"] == sent["spi-out"] == received["spi-in"],
            "the counters are not all those of one SA",
        ),
        counted("for the pings, the client's SA", min(pings_out, pings_in), traffic.ping_bytes),
        counted(
            "for the flow, the client's SA", int(sent["bytes-out"]) - pings_out, traffic.flow_bytes
        ),
        counted(
            "the device's SA", int(received["bytes-in"]), traffic.ping_bytes + traffic.flow_bytes
        ),
    ) + _offload(record)


def _child(listing: str) -> dict[str, str]:
    return dict(re.findall(r"([\w-]+)=(\w+)", listing.partition("child-sas")[2]))


def _algorithms(sa: dict[str, str]) -> str:
    size = "" if sa.get("encr-alg") == "CHACHA20_POLY1305" else sa.get("encr-keysize")
    return " ".join(filter(None, [sa.get("encr-alg"), size, sa.get("integ-alg")]))


def _offload(record: Record) -> tuple[str, ...]:
    asked = record.factors["offload"]
    if record.evidence["esp"] != "kernel":
        return failed((asked == "none", "user-space ESP cannot be offloaded"))
    states = record.steps["device-xfrm"].stdout
    # Before there was packet offload, ip named no mode.
    modes = {
        direction: mode or "crypto"
        for direction, mode in re.findall(
            r"offload parameters: .*?dir (in|out)(?: mode (\w+))?", states
        )
    }
    wanted = {} if asked == "none" else {"in": asked, "out": asked}
    found = ", ".join(f"{modes.get(direction, 'none')} {direction}" for direction in ("in", "out"))
    problems = failed(
        (
            len(re.findall(r"^src ", states, re.M)) == 2,
            "the device's kernel does not hold the two SAs",
        ),
        (modes == wanted, f"the SAs' offload was {found}, not {asked} both ways"),
    )
    if "offload-before" not in record.steps:
        return problems
    before, after = (record.steps[f"offload-{when}"].stdout.strip() for when in ("before", "after"))
    if not (before.isdecimal() and after.isdecimal()):
        return (*problems, "the profile's offload counter did not print one number")
    return problems + failed(
        (int(after) > int(before), "the profile's offload counter did not grow")
    )


def plain(record: Record, traffic: Traffic) -> tuple[str, ...]:
    """At each end the traffic crossed an ordinary interface, and no policy would encrypt it."""
    problems: list[str] = []
    for end, direction in (("client", "TX"), ("device", "RX")):
        before, after = (record.steps[f"{end}-path-{when}"].stdout for when in ("before", "after"))
        first, last = ("".join(re.findall(r" dev (\S+)", text)[:1]) for text in (before, after))
        found = policies.parse(before) + policies.parse(after)
        covering = [each for each in found if each.joins(*record.evidence["addresses"])]
        kind = re.search(_ENCRYPTING_LINKS, after, re.M)
        grown = _link_bytes(after, direction) - _link_bytes(before, direction)
        problems += failed(
            (not covering, f"the {end} has an IPsec policy {covering and covering[0]}"),
            (first == last, f"the {end}'s route moved from {first} to {last}"),
            (not kind, f"the {end}'s {last} is itself a tunnel ({kind and kind[1]})"),
            counted(f"the {end}'s {last}", grown, traffic.flow_bytes),
        )
    return tuple(problems)


def _link_bytes(text: str, direction: str) -> int:
    found = re.search(rf"^\s+{direction}:\s+bytes.*\n\s*(\d+)", text, re.M)
    return int(found[1]) if found else 0
