"""What `measure.py` works with: the hosts of one trial, and a log of all that ran on them."""

import time
from collections.abc import Callable, Container, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeVar

from hosts import cpu, daemons, energy
from hosts.config import yamlfile
from hosts.config.yamlfile import ModelT
from hosts.daemons import Daemon as Daemon
from hosts.daemons import Kept
from hosts.errors import HostError
from hosts.facts import Facts
from hosts.host import TIMEOUT_S, Host, checked
from hosts.scrubbing import scrubbed as scrubbed
from hosts.scrubbing import scrubbed_step as scrubbed_step
from hosts.scrubbing import secret as secret
from hosts.testbed import Testbed
from store.errors import unknown
from store.records import Step

#: A shell reports death by a signal as 128 plus its number.
_KILLED = 128

T = TypeVar("T")
Placement = Literal["host", "nic", "split"]


@dataclass(frozen=True)
class Site:
    """Where a trial runs."""

    placement: Placement
    device: str
    #: The hosts that we log in to and that take part.
    hosts: tuple[str, ...]


class Unsupported(Exception):
    """The device cannot do what this point asks. The point's other repetitions are skipped."""


class Invalid(Exception):
    """A check failed before there was anything to read. It is not tried again."""


class Trial:
    def __init__(
        self,
        testbed: Testbed,
        experiment: str,
        site: Site,
        facts: Mapping[str, Facts],
        kept: Kept | None = None,
    ) -> None:
        """Without `kept`, nothing outlasts the trial."""
        self.placement = site.placement
        #: The device's entry and profile. An external device has these and no `device`.
        self.spec = testbed.inventory.hosts[site.device]
        self.address = self.spec.entry.address or ""
        #: By host name.
        self.facts = facts
        self.steps: dict[str, Step] = {}
        #: Anything JSON can hold. A key named like a label column fills that column.
        self.evidence: dict[str, Any] = {}
        self.measuring_s = 0.0
        self._testbed = testbed
        self._experiment = experiment
        self._site = site
        self._kept = kept
        #: What this trial has asked to keep, by host and name.
        self._in_use: set[tuple[str, str]] = set()
        self._metered: set[str] = set()

    @property
    def device(self) -> Host:
        return self._testbed.host(self.spec.name)

    @property
    def client(self) -> Host:
        return self._testbed.host("client")

    @property
    def server(self) -> Host:
        return self._testbed.host("server")

    def host(self, name: str) -> Host:
        """Any host that we can log in to, for a name that the user gave."""
        hosts = self._testbed.inventory.hosts
        reachable = [each for each, spec in hosts.items() if not spec.entry.external]
        if name not in reachable:
            raise Unsupported(unknown("host", name, reachable))
        return self._testbed.host(name)

    def options(self, model: type[ModelT], host: str | None = None) -> ModelT:
        """What the inventory says for this experiment under the device's, or a host's, `options`."""
        inventory = self._testbed.inventory
        path = [*inventory.hosts[host or self.spec.name].path, "options", self._experiment]
        return yamlfile.validate(model, inventory.written, path)

    def run(
        self,
        name: str,
        host: Host,
        command: str,
        timeout_s: float = TIMEOUT_S,
        *,
        check: bool = True,
        handle: str = "",
        lasts_s: float = 0,
    ) -> Step:
        """Run and record a step. With `check`, any exit status but 0 fails the attempt.

        `timeout_s` is the limit on a fast host, of which `lasts_s` pass by the clock.
        """
        self.steps[name] = Step(host.name, command, "", "", -1, time.time(), time.time())
        step = self.steps[name] = host.run(
            command, timeout_s, check=False, handle=handle, lasts_s=lasts_s
        )
        return checked(step) if check or step.exit_status > _KILLED else step

    def look(self, name: str, host: Host, script: str) -> None:
        """Record a script that only looks. It starts two programs fewer than `run`."""
        started = time.time()
        self.steps[name] = Step(host.name, script, host.ask(script), "", 0, started, time.time())

    def measure(
        self,
        name: str,
        host: Host,
        command: str,
        duration_s: float,
        *,
        timeout_s: float | None = None,
        check: bool = True,
        handle: str = "",
        sample_cpu: bool = True,
    ) -> Step:
        """`run` for a measuring tool: its time is counted, and the hosts' CPU time recorded.

        So is their energy, where it can be read. Without `sample_cpu`, only a device that runs
        the tool itself is metered.
        """
        self._end_unused(*self._site.hosts)
        self.measuring_s += duration_s
        limit_s = timeout_s or 1.5 * duration_s + 15
        sources = {
            role: source
            for role, source in self._sampled(energy.own, ("server", "nic")).items()
            if source and (sample_cpu or host.name == source.host.name == self.spec.name)
        }
        with self.metering(sources):
            before = self._sampled(cpu.sample) if sample_cpu else {}
            step = self.run(
                name, host, command, limit_s, check=check, handle=handle, lasts_s=duration_s
            )
            later = self._sampled(cpu.sample, before)
        if before:
            self.evidence["cpu"] = {
                role: {
                    "busy_s": round(after.busy_s - before[role].busy_s, 2),
                    "window_s": round(after.at_s - before[role].at_s, 4),
                }
                for role, after in later.items()
            }
        return step

    @contextmanager
    def metering(self, sources: Mapping[str, energy.Source]) -> Iterator[None]:
        """Sample the energy of these roles through the block."""
        ours = {role: each for role, each in sources.items() if role not in self._metered}
        self._metered.update(ours)
        try:
            with energy.metering(ours) as readings:
                yield
        finally:
            self._metered.difference_update(ours)
        for role, (note, samples) in readings.items():
            self.evidence.setdefault("power", {})[role] = note
            if samples:
                self.steps[f"energy-{role}"] = samples

    def narrow_cpu_window(self, load_s: float) -> None:
        """A device rests while a generator starts or awaits lost replies, which is no part of its load."""
        for role, sample in self.evidence.get("cpu", {}).items():
            if role != "client":
                sample.update(sampled_s=sample["window_s"], window_s=load_s)

    def wait(
        self,
        host: Host,
        condition: str,
        what: str,
        timeout_s: float = TIMEOUT_S,
        daemon: Daemon | None = None,
    ) -> None:
        """Until a shell condition holds. `what` completes "waiting for", as in "the SA to be up".

        `timeout_s` is the limit on a fast host. The attempt fails at once if `daemon` ends.
        """
        handle = daemon.handle if daemon else ""
        if not daemons.wait(host, condition, what, timeout_s, handle):
            said = f": {daemons.last_words(daemon)}" if daemon else ""
            raise HostError(f"it ended while we waited for {what}{said}", host=host.name)

    @contextmanager
    def keeping(
        self, name: str, host: Host, key: object, make: Callable[[], AbstractContextManager[T]]
    ) -> Iterator[T]:
        """Enter `make()`, and stay in it for later trials that come with an equal `key`.

        It is left when a trial fails in it, or when one uses the host without asking for it.
        Its exit may thus come in a later trial, and must record nothing.
        """
        if self._kept is None:
            with make() as value:
                yield value
            return
        held = self._kept.get(host, name, key)
        if held is None:
            self._in_use.discard((host.name, name))
            self._end_unused(host.name)
            held = self._kept.enter(host, name, key, make)
        else:
            self.evidence.setdefault("kept", []).append(name)
        self._in_use.add((host.name, name))
        try:
            yield held.value
        except BaseException:
            self._in_use.discard((host.name, name))
            self._end_unused(host.name)
            raise

    @contextmanager
    def serve(
        self,
        name: str,
        host: Host,
        command: str,
        ready: str,
        *,
        keep: bool = False,
        config: object = None,
    ) -> Iterator[Daemon]:
        """Keep a foreground daemon up, from when the shell condition `ready` holds.

        Its output becomes the step `name`. If it dies before the end, the attempt fails.
        With `keep`, it also serves later trials that come with the same command and `config`.
        """
        started = time.time()
        self.steps[name] = Step(host.name, command, "", "", -1, started, started)

        def record(daemon: Daemon) -> None:
            with suppress(HostError):
                said = daemons.output(daemon)
                self.steps[name] = Step(host.name, command, said, "", 0, started, time.time())

        kept, fresh = keep and self._kept is not None, False

        @contextmanager
        def running() -> Iterator[Daemon]:
            nonlocal fresh
            fresh, up, log = True, False, host.path(f"{name}.log")
            self._end_unused(host.name)
            daemon = Daemon(host, host.start(f"exec {command}", log), log)
            try:
                up = daemons.wait(host, ready, f"{name} to be ready", unless_gone=daemon.handle)
                if not up:
                    said = daemons.last_words(daemon)
                    raise HostError(f"{name} did not start: {said}", host=host.name)
                yield daemon
            finally:
                with suppress(HostError):
                    host.stop(daemon.handle)
                if not (kept and up):
                    record(daemon)

        with self.keeping(name, host, (command, config), running) if kept else running() as daemon:
            try:
                yield replace(daemon, reused=not fresh)
            except (Invalid, HostError):
                # Its death is then the cause, and worth another attempt.
                if host.connected:
                    _require_alive(name, daemon)
                raise
            else:
                _require_alive(name, daemon)
            finally:
                if kept:
                    record(daemon)

    def spare(self, host: Host, *names: str) -> None:
        """Leave up what earlier trials have kept under these names, which is idle in this one."""
        self._in_use |= {(host.name, name) for name in names}

    def _end_unused(self, *hosts: str) -> None:
        """What an earlier trial kept must not hold a port, or run beside this one's load."""
        if self._kept:
            self._kept.end(hosts, but=self._in_use)

    def _sampled(
        self, sample: Callable[..., T], wanted: Container[str] = ("server", "client", "nic")
    ) -> dict[str, T]:
        """For the host placement, the NIC is the first one, which the traffic is taken to cross."""
        nics = [self.spec] if self.spec.role == "nic" else self._testbed.inventory.having("nic")
        roles = {"server": "server", "client": "client"} | ({"nic": nics[0].name} if nics else {})
        samples = {}
        for role, name in roles.items():
            host = self._testbed.connected(name)
            try:
                if host and role in wanted:
                    samples[role] = sample(host, shared_kernel=self._testbed.shares_kernel(name))
            except HostError:
                if name in self._site.hosts:
                    raise
        return samples


def _require_alive(name: str, daemon: Daemon) -> None:
    if not daemons.alive(daemon):
        said = daemons.last_words(daemon)
        raise HostError(f"{name} died in the trial: {said}", host=daemon.host.name)
