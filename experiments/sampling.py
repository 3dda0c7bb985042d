"""What the hosts did during a trial's load: their counters before it and after it."""

from collections.abc import Callable, Collection, Container, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from hosts import cpu, energy
from hosts.errors import HostError
from hosts.testbed import Testbed
from store.records import Step

T = TypeVar("T")


class Sampler:
    """Samples the hosts around the loads of one trial, into that trial's evidence and steps."""

    def __init__(
        self,
        testbed: Testbed,
        device: str,
        hosts: Collection[str],
        evidence: dict[str, Any],
        steps: dict[str, Step],
    ) -> None:
        """`hosts` take part in the trial, so a failure to sample one of them fails it."""
        self._testbed = testbed
        self._device = testbed.inventory.hosts[device]
        self._hosts = hosts
        self._evidence = evidence
        self._steps = steps

    def energy_sources(self) -> dict[str, energy.EnergySource]:
        """Return, by role, the meters that measure the server or the NIC alone."""
        sources = self._sample_hosts(energy.dedicated_source, ("server", "nic"))
        return {role: source for role, source in sources.items() if source}

    @contextmanager
    def around_load(self, duration_s: float, sample_cpu: bool) -> Iterator[None]:
        """Record the hosts' CPU time through the block, which should take `duration_s`."""
        before = self._sample_hosts(cpu.sample) if sample_cpu else {}
        yield
        after = self._sample_hosts(cpu.sample, before)
        if before:
            self._evidence["cpu"] = {
                role: {
                    "busy_s": round(sample.busy_s - before[role].busy_s, 2),
                    "window_s": round(sample.at_s - before[role].at_s, 4),
                }
                for role, sample in after.items()
            }

    def narrow_window(self, load_s: float) -> None:
        """Relate the devices' CPU time to the `load_s` in which there was load."""
        for role, sample in self._evidence.get("cpu", {}).items():
            if role != "client":
                sample.update(sampled_s=sample["window_s"], window_s=load_s)

    def _sample_hosts(
        self, sample: Callable[..., T], wanted: Container[str] = ("server", "client", "nic")
    ) -> dict[str, T]:
        """Return a sample of each wanted host that is connected, by its role.

        In the host placement, the NIC is the first one, which the traffic is taken to cross.
        """
        inventory = self._testbed.inventory
        nics = [self._device] if self._device.role == "nic" else inventory.with_role("nic")
        roles = {"server": "server"}
        if clients := inventory.with_role("client"):
            roles["client"] = clients[0].name
        if nics:
            roles["nic"] = nics[0].name
        samples = {}
        for role, name in roles.items():
            host = self._testbed.connected(name)
            try:
                if host and role in wanted:
                    samples[role] = sample(host, shared_kernel=self._testbed.shares_kernel(name))
            except HostError:
                if name in self._hosts:
                    raise
        return samples
