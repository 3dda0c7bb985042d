"""Sets up the way from the client to the application in any placement: IPsec, or plaintext."""

import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager

from experiments.definition import Needs, Offer, SettingsT, expand_all
from experiments.tools.iperf3 import run as iperf3
from experiments.tools.ping import run as ping
from experiments.tools.strongswan import charon, proposals
from experiments.tools.strongswan.charon import End
from experiments.tools.strongswan.offload import counter_command
from experiments.tools.strongswan.read import LIST_POLICIES, route_interface
from experiments.tools.tunnels import routing
from experiments.tools.tunnels.routing import Destination
from experiments.trial import Trial, Unsupported
from hosts.config.inventory import HostSpec
from hosts.facts import version_at_least
from hosts.host import Host

_PROGRAMS = (charon.CHARON, charon.SWANCTL, iperf3.IPERF3)
DEVICE_NEEDS = Needs(_PROGRAMS, ports=(charon.PORT, *iperf3.PORTS), root=True)
CLIENT_NEEDS = Needs((*_PROGRAMS, ping.PING), ports=(charon.PORT,), root=True)
OFFER = Offer("offload", "ipsec_offload", reserved=("none", "all"))

#: A driver may answer from a copy of the card's counters. mlx5 renews its copy every second.
_COUNTER_CACHE_S = 1.1


def expand(point: SettingsT, device: HostSpec, cipher: str) -> list[SettingsT]:
    """Turn `offload: all` into software and each mode that the profile declares for the cipher."""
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
) -> Iterator[Destination]:
    """Keep a tunnel to the device up, or none for `plaintext`. Yield where to send the load.

    In `split` the application is behind the device, on the server. Each end uses its kernel's ESP
    if it has that, unless `userspace` is asked of both.
    """
    if (":" in trial.address) != (":" in trial.client.address):
        raise Unsupported("the client's and the device's addresses are of different families")
    if offload not in _offload_modes(trial.spec, cipher):
        raise Unsupported(f"the profile declares no {offload} offload for {cipher}")
    client, device = charon.ends(trial)
    split, plain = trial.placement == "split", cipher == "plaintext"
    esp = {end.name: "none" if plain else _choose_esp(end, userspace) for end in (client, device)}
    trial.evidence["tunnel"] = {"cipher": cipher, "offload": offload, "ike": ike, "esp": esp}
    # The labels: `esp` holds for both ends, unless the client's is named.
    trial.evidence["esp"] = esp["device"]
    if esp["client"] != esp["device"]:
        trial.evidence["client_esp"] = esp["client"]
    trial.evidence["esp_batching"] = device.facts["esp_batching"]
    source, destination = client.inner, Destination(trial.device, device.inner)
    if not split:
        trial.leave_running(trial.device, iperf3.TUNNEL_SERVER, iperf3.PLAIN_SERVER)

    with ExitStack() as stack:
        if not plain:
            hw_offload = _hw_offload_setting(device, offload, esp)
            stack.enter_context(charon.tunnel(trial, cipher, ike, esp, hw_offload))
            stack.enter_context(_offload_counter(trial, device, offload))
        elif split:
            stack.enter_context(routing.route_in_plaintext(trial))
        else:
            source, destination = trial.client.address, Destination(trial.device, trial.address)
            for end in (client, device):
                charon.leave_running(trial, end)

        # The links on which the traffic is plain, each by a host and the address that it sends to.
        plain_links: dict[str, tuple[Host, str]] = {}
        if split:
            inbound = _inbound_interface(device, client, esp["device"])
            destination = stack.enter_context(routing.forward_to_server(trial, inbound))
            plain_links["gateway"] = (device.host, destination.address)
            plain_links["server"] = (destination.host.root, source)
        if plain:
            plain_links["client"] = (client.host, destination.address)
            plain_links["device"] = (device.host, source)
        trial.evidence["addresses"] = [source, destination.address]
        _record_links(trial, plain_links, "before")
        yield destination
        _record_links(trial, plain_links, "after")


def record_counters_after_pings(trial: Trial) -> None:
    """Record the client's SA between the pings and the flow, so that each can be checked."""
    if trial.evidence["esp"] != "none":
        client, _ = charon.ends(trial)
        charon.record_counters(trial, client, "client-sa-pinged")


def _choose_esp(end: End, userspace: bool) -> str:
    if end.facts["kernel_esp"] and not userspace:
        return "kernel"
    if lacks := end.facts["userspace_esp_lacks"]:
        raise Unsupported(f"{end.host.name}: user-space ESP is needed, but {lacks}")
    return "userspace"


def _hw_offload_setting(device: End, mode: str, esp: Mapping[str, str]) -> str:
    """Return strongSwan's word for the mode. Never `auto`, which silently falls back to software."""
    if mode == "none":
        return "no"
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


def _inbound_interface(device: End, client: End, esp: str) -> str:
    """Return the device's interface by which the client's traffic arrives, once it is decrypted."""
    tun = ""
    if esp == "userspace":
        tun = route_interface(device.host.ask(f"ip route get {client.inner}"))
    return tun or str(device.facts["interface"])


def _record_links(trial: Trial, links: Mapping[str, tuple[Host, str]], when: str) -> None:
    """Record each host's route to an address, that interface's counters, and its IPsec policies."""
    for name, (host, address) in links.items():
        script = f"""route=$(ip route get {address}) && echo "$route" &&
set -- ${{route#* dev }} && ip -details -statistics link show dev "$1" && {LIST_POLICIES}"""
        trial.query(f"{name}-path-{when}", host, script)
