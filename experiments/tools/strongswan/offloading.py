"""Asking a card to do the device's ESP, and taking the evidence that `hardware.py` judges."""

import shlex
import time
from collections.abc import Iterator, Set
from contextlib import contextmanager

from experiments.tools.strongswan.charon import End
from experiments.tools.strongswan.proposals import written
from experiments.trial import Trial, Unsupported
from hosts.config.inventory import HostSpec
from hosts.facts import at_least

#: A driver may answer from a copy of the card's counters. mlx5 renews its copy every second.
_CACHED_S = 1.1


def modes(device: HostSpec, cipher: str) -> list[str]:
    declared = device.profile.ipsec_offload
    able = [mode for mode, it in declared.items() if written(cipher) in map(written, it.ciphers)]
    return ["none", *able]


def setting(device: End, mode: str, esp: Set[str]) -> str:
    """For `hw_offload`. Never `auto`, which falls back to software without a word."""
    if mode == "none":
        return "no"
    # An end in user space wraps ESP in UDP.
    if esp != {"kernel"}:
        raise Unsupported(f"{mode} offload needs kernel ESP at both ends")
    version = device.facts["versions"]["charon"]
    if at_least(version, 5, 9, 10):
        return mode
    if mode == "packet":
        raise Unsupported(f"packet offload needs strongSwan 5.9.10, not {version}")
    return "yes"


@contextmanager
def counting(trial: Trial, device: End, mode: str) -> Iterator[None]:
    """Around the load, and before the SAs' counters are read."""
    offload = next(
        (it for name, it in trial.spec.profile.ipsec_offload.items() if name == mode), None
    )
    if offload is None:
        yield
        return
    command = f"export INTERFACE={shlex.quote(device.facts['interface'])}\n{offload.counter}"
    trial.evidence["offload_counts"] = offload.counts
    if offload.counter:
        trial.run("offload-before", device.host, command, check=False)
    yield
    time.sleep(_CACHED_S)
    if offload.counter:
        trial.run("offload-after", device.host, command, check=False)
