"""The client pings the device and sends it a TCP flow, in plaintext or through an IPsec tunnel."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

from experiments.definition import Experiment, Needs, Offer
from experiments.tools import iperf3, ping
from experiments.tools.strongswan import charon, policies, tunnel
from experiments.tools.strongswan.inspection import inspect
from experiments.tools.tunnels import load
from experiments.trial import Trial, Unsupported
from hosts.config.inventory import HostSpec
from hosts.config.yamlfile import Model
from hosts.facts import Facts, at_least


class Settings(load.Load):
    cipher: Literal["plaintext", "aes-256-cbc", "aes-256-gcm", "chacha20-poly1305"]
    offload: Literal["all", "none", "crypto", "packet"] = "all"


class Options(Model):
    esp: Literal["auto", "userspace"] = "auto"
    """`auto` is kernel ESP where both ends have it."""


def measure(trial: Trial, point: Settings) -> None:
    if (":" in trial.address) != (":" in trial.client.address):
        raise Unsupported("the client's and the device's addresses are of different families")
    if point.offload not in _offloads(trial.spec, point.cipher):
        raise Unsupported(f"the profile declares no {point.offload} offload for {point.cipher}")
    if point.cipher == "plaintext":
        trial.evidence["esp"] = "none"
        with _watching_path(trial):
            load.ping(trial, point, trial.address)
            load.flow(trial, point, trial.address)
        return

    client, device = tunnel.ends(trial)
    trial.evidence["esp"] = esp = _esp(trial)
    hw_offload = _hw_offload(trial, point.offload, esp)
    with (
        tunnel.up(trial, point.cipher, userspace=esp == "userspace", hw_offload=hw_offload),
        _counting_offload(trial, device, point.offload),
    ):
        load.ping(trial, point, device.inner)
        tunnel.note_counters(trial, client, "client-sa-pinged")
        load.flow(trial, point, device.inner)


def _esp(trial: Trial) -> str:
    facts = {name: trial.facts[name] for name in ("client", trial.spec.name)}
    if all(
        facts[name]["kernel_esp"] and trial.options(Options, name).esp == "auto" for name in facts
    ):
        return "kernel"
    for name, found in facts.items():
        if found["userspace_esp_lacks"]:
            raise Unsupported(
                f"{name}: user-space ESP is needed, but {found['userspace_esp_lacks']}"
            )
    return "userspace"


def _hw_offload(trial: Trial, offload: str, esp: str) -> str:
    """Never `auto`, which falls back to software without a word."""
    if offload == "none":
        return "no"
    if esp != "kernel":
        raise Unsupported(f"{offload} offload needs kernel ESP at both ends")
    version = trial.facts[trial.spec.name]["versions"]["charon"]
    if at_least(version, 5, 9, 10):
        return offload
    if offload == "packet":
        raise Unsupported(f"packet offload needs strongSwan 5.9.10, not {version}")
    return "yes"


@contextmanager
def _counting_offload(trial: Trial, device: charon.End, offload: str) -> Iterator[None]:
    counters = {
        mode: it.counter for mode, it in trial.spec.profile.ipsec_offload.items() if it.counter
    }
    counter = next((counter for mode, counter in counters.items() if mode == offload), None)
    command = f"export INTERFACE={shlex.quote(device.facts['interface'])}\n{counter}"
    if counter:
        trial.run("offload-before", device.host, command, check=False)
    yield
    if counter:
        trial.run("offload-after", device.host, command, check=False)


@contextmanager
def _watching_path(trial: Trial) -> Iterator[None]:
    """Record each end's route, interface counters and IPsec policies, before and after."""
    ends = tunnel.ends(trial)
    trial.evidence["addresses"] = [end.host.address for end in ends]

    def look(when: str) -> None:
        for end, other in (ends, ends[::-1]):
            script = f"""route=$(ip route get {other.host.address}) && echo "$route" &&
set -- ${{route#* dev }} && ip -details -statistics link show dev "$1" && {policies.COMMAND}"""
            trial.run(f"{end.name}-path-{when}", end.host, script)

    look("before")
    yield
    look("after")


def _offloads(device: HostSpec, cipher: str) -> list[str]:
    declared = device.profile.ipsec_offload
    return ["none", *(mode for mode in declared if cipher in declared[mode].ciphers)]


def _expand(point: Settings, device: HostSpec, _: Facts) -> Iterator[Settings]:
    for offload in _offloads(device, point.cipher) if point.offload == "all" else [point.offload]:
        yield point.model_copy(update={"offload": offload})


_DAEMONS = (charon.CHARON, charon.SWANCTL, iperf3.IPERF3)
EXPERIMENT = Experiment(
    settings=Settings,
    measure=measure,
    measuring_s=lambda point: point.measuring_s,
    device=Needs(_DAEMONS, ports=(charon.PORT, iperf3.PORT), root=True),
    client=Needs((*_DAEMONS, ping.PING), ports=(charon.PORT,), root=True),
    setup_s=0.4,
    expand=_expand,
    inspect=inspect,
    options=Options,
    offers=(Offer("offload", "ipsec_offload", reserved=("none", "all")),),
)
