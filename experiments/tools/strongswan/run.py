"""Sets up the way from the client to the application in any placement: IPsec, or plaintext."""

import shlex
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace

from experiments.definition import Needs, Offer, SettingsT, expand_all
from experiments.tools.iperf3 import run as iperf3
from experiments.tools.ping import run as ping
from experiments.tools.strongswan import charon, proposals
from experiments.tools.strongswan.connections import Connections
from experiments.tools.strongswan.ends import PORT, SWANCTL, End, ends
from experiments.tools.strongswan.offload import counter_command
from experiments.tools.strongswan.paths import LIST_POLICIES, route_interface
from experiments.tools.tunnels import layout as layouts
from experiments.tools.tunnels import routing
from experiments.tools.tunnels.layout import Layout
from experiments.tools.tunnels.read import MAX_TUNNELS
from experiments.tools.tunnels.routing import Destination
from experiments.trial import Trial, Unsupported
from hosts.config.inventory import HostSpec
from hosts.facts import Facts, version_at_least
from hosts.host import Host
from hosts.programs import PYTHON

_PROGRAMS = (charon.CHARON, SWANCTL, iperf3.IPERF3)
DEVICE_NEEDS = Needs(_PROGRAMS, ports=(PORT, *iperf3.PORTS), root=True)
CLIENT_NEEDS = Needs((*_PROGRAMS, ping.PING), optional=(PYTHON,), ports=(PORT,), root=True)
OFFER = Offer("offload", "ipsec_offload", reserved=("none", "all"))

#: A hash deals tunnels to cores at random. With so many for each, 1 core in 3,000 gets none.
_TUNNELS_PER_CORE = 8
#: A driver may answer from a copy of the card's counters. mlx5 renews its copy every second.
_COUNTER_CACHE_S = 1.1


def expand(point: SettingsT, device: HostSpec, cipher: str, facts: Facts) -> list[SettingsT]:
    """Resolve the levels `all` for a device.

    `offload` becomes software and each mode that the profile declares for the cipher, and
    `tunnels` becomes enough to keep every core busy.
    """
    if getattr(point, "tunnels", None) == "all":
        cores, most = facts.get("cores") or 1, MAX_TUNNELS // getattr(point, "streams", 1)
        enough = min(_TUNNELS_PER_CORE * cores, most) if cores > 1 else 1
        (point,) = expand_all(point, "tunnels", [enough])
    return expand_all(point, "offload", _offload_modes(device, cipher))


def _offload_modes(device: HostSpec, cipher: str) -> list[str]:
    modes = ["none"]
    for mode, offload in device.profile.ipsec_offload.items():
        if proposals.for_swanctl(cipher) in map(proposals.for_swanctl, offload.ciphers):
            modes.append(mode)
    return modes


@contextmanager
def serve(
    trial: Trial,
    cipher: str,
    *,
    offload: str = "none",
    userspace: bool = False,
    ike: str = proposals.IKE,
    tunnels: int = 1,
    pings: Callable[[str], None] | None = None,
) -> Iterator[Destination]:
    """Keep tunnels to the device up, or none for `plaintext`. Yield where to send the load.

    The tunnels are dealt out to the clients. In `split` the application is behind the device, on
    the server. Each side uses its kernel's ESP if it has that, unless `userspace` is asked of both.
    `pings` is first called with the far address, so that the SAs count them apart from the load.
    """
    if offload not in _offload_modes(trial.spec, cipher):
        raise Unsupported(f"the profile declares no {offload} offload for {cipher}")
    layout = layouts.lay_out(trial, tunnels)
    clients, device = ends(trial, layout)
    split, plain = trial.placement == "split", cipher == "plaintext"
    sides = {"client": clients, "device": [device]}
    esp = {role: "none" if plain else _choose_esp(side, userspace) for role, side in sides.items()}
    asked = {"cipher": cipher, "offload": offload, "ike": ike, "tunnels": tunnels}
    trial.evidence["tunnel"] = asked | {"esp": esp, "cores": device.facts["cores"]}
    # The labels: `esp` holds for both sides, unless the client's is named.
    trial.evidence["esp"] = esp["device"]
    if esp["client"] != esp["device"]:
        trial.evidence["client_esp"] = esp["client"]
    trial.evidence["esp_batching"] = device.facts["esp_batching"]
    if not split:
        trial.leave_running(trial.device, iperf3.TUNNEL_SERVER, iperf3.PLAIN_SERVER)

    with ExitStack() as stack:
        if plain:
            destination = stack.enter_context(_plain_path(trial, layout, clients, device))
        else:
            hw_offload = _hw_offload_setting(device, offload, esp)
            wanted = Connections(trial, clients, device, cipher, ike, hw_offload)
            stack.enter_context(layouts.route_outer_addresses(trial, layout))
            stack.enter_context(charon.tunnels(trial, wanted, esp))
            stack.enter_context(_offload_counter(trial, device, offload))
            destination = Destination(trial.device, device.addresses[0], layout.sources)
            if layout.routers is None:
                name = shlex.quote(device.facts["interface"])
                script = f"ethtool -i {name}; ip -details link show dev {name}"
                trial.query("interface", device.host, script)
        source = destination.sources[trial.client][0]

        # The links on which the traffic is plain, each by a host and the address that it sends to.
        plain_links: dict[str, tuple[Host, str]] = {}
        if split:
            inbound = _inbound_interface(device, source, esp["device"])
            inner = [tunnel.inner for tunnel in layout.tunnels]
            behind = stack.enter_context(routing.forward_to_server(trial, inbound, inner))
            destination = replace(behind, sources=destination.sources)
            plain_links["gateway"] = (device.host, destination.address)
            plain_links["server"] = (destination.host.root, source)
        if plain:
            plain_links |= {end.step("client"): (end.host, destination.address) for end in clients}
            plain_links["device"] = (device.host, source)
        trial.evidence["addresses"] = [source, destination.address]
        _record_links(trial, plain_links, "before")
        if pings:
            pings(destination.address)
            if not plain:
                charon.record_counters(trial, clients[0], "client-sa-pinged")
        yield destination
        _record_links(trial, plain_links, "after")


@contextmanager
def _plain_path(
    trial: Trial, layout: Layout, clients: Sequence[End], device: End
) -> Iterator[Destination]:
    """Let the tunnels' load go in plaintext, between the same addresses where they can be routed.

    The published study's one flow goes between the data addresses, as do flows across a router.
    """
    inner = routing.inner_addresses(trial.address)
    if trial.placement == "split":
        for client in clients:
            routing.direct_route(device.host, client.host)
        with layouts.route_in_plaintext(trial, layout, inner.server):
            yield Destination(trial.server, inner.server, layout.sources)
    elif len(layout.tunnels) > 1 and layout.routers is not None:
        with (
            layouts.route_in_plaintext(trial, layout, inner.device),
            routing.ip_add(trial, device.host, "address", f"{routing.prefix(inner.device)} dev lo"),
        ):
            yield Destination(trial.device, inner.device, layout.sources)
    else:
        for end in (*clients, device):
            charon.leave_running(trial, end)
        sources = {host: dict.fromkeys(own, host.address) for host, own in layout.sources.items()}
        yield Destination(trial.device, trial.address, sources)


def _choose_esp(side: Sequence[End], userspace: bool) -> str:
    """Return the kind of ESP that all ends of one side can use."""
    if not userspace and all(end.facts["kernel_esp"] for end in side):
        return "kernel"
    for end in side:
        if lacks := end.facts["userspace_esp_lacks"]:
            raise Unsupported(f"{end.host.name}: user-space ESP is needed, but {lacks}")
    return "userspace"


def _hw_offload_setting(device: End, mode: str, esp: Mapping[str, str]) -> str:
    """Return strongSwan's word for the mode. Never `auto`, which silently falls back to software."""
    if mode == "none":
        return "no"
    if obstacle := device.facts.get("offload_obstacles", {}).get(mode):
        raise Unsupported(f"{device.host.name}: {obstacle}")
    # An end in user space wraps ESP in UDP.
    if "userspace" in esp.values():
        raise Unsupported(f"{mode} offload needs kernel ESP at both ends")
    version = device.facts["versions"]["charon"]
    if version_at_least(version, 5, 9, 10):
        return mode
    if mode == "packet":
        raise Unsupported(f"packet offload needs strongSwan 5.9.10, not {version}")
    return "yes"


@contextmanager
def _offload_counter(trial: Trial, device: End, mode: str) -> Iterator[None]:
    """Read the card's counter around the block, which must end before the SAs' counters are read."""
    declared = trial.spec.profile.ipsec_offload
    offload = next((each for name, each in declared.items() if name == mode), None)
    if offload is None:
        yield
        return
    command = counter_command(offload, device.facts["interface"])
    trial.evidence["offload_counts"] = offload.counts
    if offload.counter:
        trial.run("offload-before", device.host, command, check=False)
    yield
    time.sleep(_COUNTER_CACHE_S)
    if offload.counter:
        trial.run("offload-after", device.host, command, check=False)


def _inbound_interface(device: End, source: str, esp: str) -> str:
    """Return the device's interface by which the client's traffic arrives, once it is decrypted."""
    tun = ""
    if esp == "userspace":
        tun = route_interface(device.host.ask(f"ip route get {source}"))
    return tun or str(device.facts["interface"])


def _record_links(trial: Trial, links: Mapping[str, tuple[Host, str]], when: str) -> None:
    """Record each host's route to an address, that interface's counters, and its IPsec policies."""
    for name, (host, address) in links.items():
        script = f"""route=$(ip route get {address}) && echo "$route" &&
set -- ${{route#* dev }} && ip -details -statistics link show dev "$1" && {LIST_POLICIES}"""
        role, at, client = name.partition("@")
        trial.query(f"{role}-path-{when}{at}{client}", host, script)
