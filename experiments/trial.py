"""The `Trial` that a `measure.py` works with: its hosts, and a log of all that ran on them."""

import time
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import asdict, dataclass, replace
from typing import Any, TypeVar

from experiments.sampling import Sampler
from hosts import daemons, energy, gate
from hosts.daemons import Daemon as Daemon
from hosts.daemons import OpenContexts
from hosts.errors import HostError
from hosts.facts import Facts
from hosts.host import TIMEOUT_S, Host, require_success
from hosts.shares import Share as Share
from hosts.shares import deal, usable_cores
from hosts.testbed import Testbed, in_parallel
from store import yamlfile
from store.errors import unknown
from store.placements import Placement as Placement
from store.records import Step
from store.secrets import secret as secret
from store.yamlfile import ModelT

#: A shell reports death by a signal as 128 plus its number.
_KILLED = 128

T = TypeVar("T")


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
    """One attempt at a point. It runs commands on the hosts, and gathers what goes into the record."""

    def __init__(
        self,
        testbed: Testbed,
        experiment: str,
        site: Site,
        facts: Mapping[str, Facts],
        kept: OpenContexts | None = None,
    ) -> None:
        """`kept` holds what trials leave running for later ones. Without it, nothing is left."""
        self.placement = site.placement
        #: The device's entry and profile. An external device has these and no `device`.
        self.spec = testbed.inventory.hosts[site.device]
        self.address = self.spec.entry.address or ""
        #: The facts of each host that takes part, by its name.
        self.facts = facts
        self.steps: dict[str, Step] = {}
        #: Anything JSON can hold. A key named like a label column fills that column.
        self.evidence: dict[str, Any] = {}
        self.measuring_s = 0.0
        self.sampler = Sampler(testbed, site.device, facts, self.evidence)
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
        """The first client, which is the only one of an experiment without `several_clients`."""
        return self._testbed.host(self._testbed.inventory.clients[0].name)

    @property
    def clients(self) -> list[Host]:
        specs = self._testbed.inventory.clients
        return [self._testbed.host(spec.name) for spec in specs if spec.name in self._site.hosts]

    @property
    def server(self) -> Host:
        return self._testbed.host("server")

    @property
    def client_cores(self) -> int:
        """The cores that a load generator may use on the first client."""
        return usable_cores(self.facts[self.client.name])

    def shares(self, processes: int | None = None) -> list[Share]:
        """Deal a load's processes or threads out to the clients, in proportion to their cores.

        By default there is one for each core that a load generator may use.
        """
        cores = {client: usable_cores(self.facts[client.name]) for client in self.clients}
        return deal(processes or sum(cores.values()), cores)

    def host(self, name: str) -> Host:
        """Return the host of a name that the user gave. It must be one that we can log in to."""
        reachable = self._testbed.inventory.ssh_hosts
        if name not in reachable:
            raise Unsupported(unknown("host", name, reachable))
        return self._testbed.host(name)

    def nic_at(self, address: str) -> Host | None:
        """Return the NIC that has this data address, if there is one that we can log in to."""
        inventory = self._testbed.inventory
        for nic in inventory.with_role("nic"):
            if nic.entry.address == address and nic.name in inventory.ssh_hosts:
                return self._testbed.host(nic.name)
        return None

    def options(self, model: type[ModelT], host: str | None = None) -> ModelT:
        """Return this experiment's entry under the `options` of the device, or of another host."""
        inventory = self._testbed.inventory
        path = [*inventory.hosts[host or self.spec.name].path, "options", self._experiment]
        return yamlfile.validate(model, inventory.document, path)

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
        return require_success(step) if check or step.exit_status > _KILLED else step

    def query(self, name: str, host: Host, script: str) -> None:
        """Run and record a script that changes nothing. It starts two programs fewer than `run`."""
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
        """Run a measuring tool as a step. Count its time, and record the hosts' CPU time.

        Their energy is recorded too, where it can be read. Without `sample_cpu`, only a device
        that runs the tool itself is metered.
        """
        limit_s = timeout_s or _usual_timeout_s(duration_s)
        with self._measuring([host], duration_s, sample_cpu):
            return self.run(
                name, host, command, limit_s, check=check, handle=handle, lasts_s=duration_s
            )

    def measure_together(
        self,
        name: str,
        commands: Mapping[Host, str],
        duration_s: float,
        *,
        timeout_s: float | None = None,
        check: bool = True,
        sample_cpu: bool = True,
        waits_itself: bool = False,
    ) -> list[Step]:
        """Do what `measure` does, with a command on each of several hosts, all started together.

        The first host's step is `name`, and the others' are `name@HOST`. The attempt fails if one
        of them does, or if they did not overlap. With `waits_itself`, the command waits at the gate
        after its own set-up, and may await replies beyond `duration_s`; see `hosts/gate.py`.
        """
        limit_s = timeout_s or _usual_timeout_s(duration_s)
        first, *others = commands
        names = {first: name} | {host: f"{name}@{host.name}" for host in others}

        def run(host: Host, script: str, handle: str = "") -> Step:
            step = self.run(
                names[host], host, script, limit_s, check=False, handle=handle, lasts_s=duration_s
            )
            # The gate's own commands would only clutter the record and any message.
            step = self.steps[names[host]] = replace(step, command=commands[host])
            return require_success(step) if check else step

        if not others:
            with self._measuring(commands, duration_s, sample_cpu):
                return [run(first, commands[first])]
        gates = in_parallel(gate.Gate, commands)
        with self._measuring(commands, duration_s, sample_cpu):
            spans = gate.run_together(gates, commands, run, waits_itself)
        overlap = {host: asdict(span) for host, span in spans.items()}
        self.evidence.setdefault("overlap", {})[name] = overlap
        gate.require_overlap(spans, duration_s if waits_itself else None)
        return [self.steps[each] for each in names.values()]

    @contextmanager
    def _measuring(
        self, senders: Collection[Host], duration_s: float, sample_cpu: bool
    ) -> Iterator[None]:
        """Count the block as `duration_s` of measuring, and sample the hosts around it."""
        self._end_unused(*self._site.hosts)
        self.measuring_s += duration_s
        on_device = any(host.name == self.spec.name for host in senders)
        sources = {
            role: source
            for role, source in self.sampler.energy_sources().items()
            if sample_cpu or (on_device and source.host.name == self.spec.name)
        }
        with self.metering(sources), self.sampler.around_load(duration_s, sample_cpu):
            yield

    @contextmanager
    def metering(self, sources: Mapping[str, energy.EnergySource]) -> Iterator[None]:
        """Sample the energy of these roles through the block."""
        new = {role: source for role, source in sources.items() if role not in self._metered}
        self._metered.update(new)
        try:
            with energy.metering(new) as readings:
                yield
        finally:
            self._metered.difference_update(new)
        for role, (note, samples) in readings.items():
            self.evidence.setdefault("power", {})[role] = note
            if samples:
                self.steps[f"energy-{role}"] = samples

    def narrow_cpu_window(self, load_s: float) -> None:
        """Relate the devices' CPU time to the `load_s` in which there was load.

        A device rests while a generator starts or awaits lost replies.
        """
        self.sampler.narrow_window(load_s)

    def wait(
        self,
        host: Host,
        condition: str,
        what: str,
        timeout_s: float = TIMEOUT_S,
        daemon: Daemon | None = None,
    ) -> None:
        """Wait until a shell condition holds. The attempt fails at once if `daemon` ends.

        `what` completes "waiting for", as in "the SA to be up". `timeout_s` is the limit on a
        fast host.
        """
        handle = daemon.handle if daemon else ""
        if not daemons.wait(host, condition, what, timeout_s, handle):
            log_tail = f": {daemons.log_tail(daemon)}" if daemon else ""
            raise HostError(f"it ended while we waited for {what}{log_tail}", host=host.name)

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

        def record_output(daemon: Daemon) -> None:
            with suppress(HostError):
                output = daemons.output(daemon)
                self.steps[name] = Step(host.name, command, output, "", 0, started, time.time())

        kept = keep and self._kept is not None
        is_new = False

        @contextmanager
        def running() -> Iterator[Daemon]:
            nonlocal is_new
            is_new, is_up = True, False
            log = host.path(f"{name}.log")
            self._end_unused(host.name)
            daemon = Daemon(host, host.start(f"exec {command}", log), log)
            try:
                is_up = daemons.wait(host, ready, f"{name} to be ready", unless_gone=daemon.handle)
                if not is_up:
                    log_tail = daemons.log_tail(daemon)
                    raise HostError(f"{name} did not start: {log_tail}", host=host.name)
                yield daemon
            finally:
                with suppress(HostError):
                    host.stop(daemon.handle)
                if not (kept and is_up):
                    record_output(daemon)

        lifetime = self.keeping(name, host, (command, config), running) if kept else running()
        with lifetime as daemon:
            try:
                yield replace(daemon, reused=not is_new)
            except (Invalid, HostError):
                # Its death is then the cause, and worth another attempt.
                if host.connected:
                    _require_alive(name, daemon)
                raise
            else:
                _require_alive(name, daemon)
            finally:
                if kept:
                    record_output(daemon)

    def leave_running(self, host: Host, *names: str) -> None:
        """Leave up what earlier trials have kept under these names, which is idle in this one."""
        self._in_use |= {(host.name, name) for name in names}

    def end_kept(self, *hosts: Host) -> None:
        """End all that is kept on these hosts, also what this trial has asked for."""
        if self._kept:
            self._kept.end([host.name for host in hosts])

    def _end_unused(self, *hosts: str) -> None:
        """End what earlier trials kept, lest it hold a port or run beside this one's load."""
        if self._kept:
            self._kept.end(hosts, but=self._in_use)


def _usual_timeout_s(duration_s: float) -> float:
    return 1.5 * duration_s + 15


def _require_alive(name: str, daemon: Daemon) -> None:
    if not daemons.alive(daemon):
        log_tail = daemons.log_tail(daemon)
        raise HostError(f"{name} died in the trial: {log_tail}", host=daemon.host.name)
