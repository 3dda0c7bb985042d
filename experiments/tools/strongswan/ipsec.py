"""The way from the client to the application, in any placement: through IPsec, or in plaintext.

`proof.read` judges the record of a trial that sent its load inside `carrying`.
"""

import re
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager

from experiments.definition import Needs
from experiments.tools import iperf3, ping
from experiments.tools.strongswan import charon, offloading, policies, proposals, tunnel
from experiments.tools.tunnels import gateway
from experiments.tools.tunnels.load import Path
from experiments.trial import Trial, Unsupported
from hosts.host import Host

_PROGRAMS = (charon.CHARON, charon.SWANCTL, iperf3.IPERF3)
DEVICE = Needs(_PROGRAMS, ports=(charon.PORT, iperf3.PORT), root=True)
CLIENT = Needs((*_PROGRAMS, ping.PING), ports=(charon.PORT,), root=True)


@contextmanager
def carrying(
    trial: Trial,
    cipher: str,
    *,
    offload: str = "none",
    userspace: bool = False,
    ike: str = proposals.IKE,
) -> Iterator[Path]:
    """The tunnel ends on the device. In `split` the application is behind it, on the server.

    Each end uses its kernel's ESP if it has that, unless `userspace` is asked of both.
    """
    if (":" in trial.address) != (":" in trial.client.address):
        raise Unsupported("the client's and the device's addresses are of different families")
    if offload not in offloading.modes(trial.spec, cipher):
        raise Unsupported(f"the profile declares no {offload} offload for {cipher}")
    client, device = tunnel.ends(trial)
    split, plain = trial.placement == "split", cipher == "plaintext"
    esp = {end.name: "none" if plain else _esp(end, userspace) for end in (client, device)}
    trial.evidence["tunnel"] = {"cipher": cipher, "offload": offload, "ike": ike, "esp": esp}
    # The labels: `esp` holds for both ends, unless the client's is named.
    trial.evidence["esp"] = esp["device"]
    if esp["client"] != esp["device"]:
        trial.evidence["client_esp"] = esp["client"]
    source, path = client.inner, Path(trial.device, device.inner)
    if not split:
        trial.spare(trial.device, *iperf3.SERVERS)
    with ExitStack() as stack:
        if not plain:
            stack.enter_context(
                tunnel.up(
                    trial,
                    cipher,
                    userspace=esp["device"] == "userspace",
                    client_userspace=esp["client"] == "userspace",
                    hw_offload=offloading.setting(device, offload, set(esp.values())),
                    ike=ike,
                    # With kernel ESP, charon encrypts none of the traffic.
                    look=esp["device"] == "userspace",
                )
            )
            stack.enter_context(offloading.counting(trial, device, offload))
        elif split:
            stack.enter_context(gateway.from_client(trial))
        else:
            source, path = trial.client.address, Path(trial.device, trial.address)
            for end in (client, device):
                charon.spare(trial, end)
        watched: dict[str, tuple[Host, str]] = {}
        if split:
            arriving_by = _tun(device, client) if esp["device"] == "userspace" else None
            way = gateway.to_server(trial, arriving_by or device.facts["interface"])
            path = stack.enter_context(way)
            watched |= {"gateway": (device.host, path.address), "server": (path.host.root, source)}
        if plain:
            watched |= {"client": (client.host, path.address), "device": (device.host, source)}
        trial.evidence["addresses"] = [source, path.address]
        _look(trial, watched, "before")
        yield path
        _look(trial, watched, "after")


def note_pings(trial: Trial) -> None:
    """Between pings and a flow, so that the tunnel's count of each can be checked."""
    if trial.evidence["esp"] != "none":
        tunnel.note_counters(trial, tunnel.ends(trial)[0], "client-sa-pinged")


def _esp(end: charon.End, userspace: bool) -> str:
    if end.facts["kernel_esp"] and not userspace:
        return "kernel"
    if lacks := end.facts["userspace_esp_lacks"]:
        raise Unsupported(f"{end.host.name}: user-space ESP is needed, but {lacks}")
    return "userspace"


def _tun(device: charon.End, client: charon.End) -> str:
    """The interface from which user-space ESP hands over what it has decrypted."""
    return "".join(re.findall(r" dev (\S+)", device.host.ask(f"ip route get {client.inner}"))[:1])


def _look(trial: Trial, watched: Mapping[str, tuple[Host, str]], when: str) -> None:
    """Record each host's route to an address, that interface's counters, and its IPsec policies."""
    for name, (host, address) in watched.items():
        script = f"""route=$(ip route get {address}) && echo "$route" &&
set -- ${{route#* dev }} && ip -details -statistics link show dev "$1" && {policies.COMMAND}"""
        trial.look(f"{name}-path-{when}", host, script)
