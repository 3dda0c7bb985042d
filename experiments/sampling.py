"""What the hosts did during a trial's load: their counters before it and after it."""

import threading
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

from hosts import counters, energy
from hosts.config.fields import cpu_set
from hosts.counters import Counters, Process
from hosts.errors import HostError
from hosts.facts import Facts
from hosts.host import Host
from hosts.testbed import Testbed, in_parallel
from store.usage import CpuTime, Part, Thread, Usage

#: A load generator's threads end with the load, so they are read after this share of its time.
_GENERATOR_LOOK = 0.75
#: A shorter load is not worth that look, and may have ended by then.
_MIN_LOOK_S = 0.3
_THREADS_KEPT = 4


@dataclass
class _Window:
    """The readings of one host around one load."""

    host: Host
    #: Whether other hosts run on its kernel. Then its CPU time is that of all the processes it sees.
    shares_kernel: bool
    before: Counters
    after: Counters
    during: Counters | None = None

    @property
    def length_s(self) -> float:
        return round(self.after.uptime_s - self.before.uptime_s, 2)

    @property
    def busy_s(self) -> float:
        if self.shares_kernel:
            return round(self.after.process_time_s - self.before.process_time_s, 2)
        return round(self.after.busy_s - self.before.busy_s, 2)

    @cached_property
    def allowed(self) -> list[str]:
        pinned = cpu_set(self.host.cpus) if self.host.cpus else None
        return [cpu for cpu in self.cpus if pinned is None or int(cpu) in pinned]

    @cached_property
    def cpus(self) -> dict[str, CpuTime]:
        return {
            cpu: CpuTime(*(round(b - a, 2) for a, b in zip(then, now, strict=True)))
            for cpu, now in self.after.cpus.items()
            if (then := self.before.cpus.get(cpu))
        }

    def own_time_s(self, *kinds: str) -> float:
        """Return the growth of our processes' `user_s` or `system_s`, or of both."""
        then, now = (
            sum(getattr(each, kind) for each in self.ours(reading).values() for kind in kinds)
            for reading in (self.before, self.after)
        )
        return round(max(0.0, now - then), 2)

    def ours(self, reading: Counters) -> dict[int, Process]:
        return counters.started_by_us(self.host, reading)

    @property
    def generator(self) -> list[Process]:
        """The processes that began with the load, as they were in the middle of it."""
        seen = self.ours(self.during) if self.during else {}
        return [each for pid, each in seen.items() if pid not in self.before.processes]

    @property
    def threads(self) -> list[Thread]:
        """Our busiest threads: those of the daemons, and those of the load generator."""
        found = []
        for pid, process in self.ours(self.after).items():
            earlier = self.before.processes[pid].threads if pid in self.before.processes else {}
            for thread, (running_s, waiting_s) in process.threads.items():
                ran_s, waited_s = earlier.get(thread, (0, 0))
                found.append((process.name, running_s - ran_s, waiting_s - waited_s, self.length_s))
        if self.during:
            for process in self.generator:
                age_s = self.during.uptime_s - process.started_s
                found += [(process.name, *times, age_s) for times in process.threads.values()]
        threads = [Thread(name, *(round(each, 3) for each in times)) for name, *times in found]
        busy = [each for each in threads if each.running_s >= 0.01 and each.window_s >= _MIN_LOOK_S]
        busy.sort(key=lambda each: -(each.running_s + each.waiting_s) / each.window_s)
        return busy[:_THREADS_KEPT]


class Sampler:
    """Samples the hosts around the loads of one trial, into that trial's evidence."""

    def __init__(
        self,
        testbed: Testbed,
        device: str,
        facts: Mapping[str, Facts],
        evidence: dict[str, Any],
    ) -> None:
        """`facts` are of the hosts that take part, so a failure to sample one of them fails the trial."""
        #: Whether the load keeps a set rate. Then nothing is read during it, lest a request be late.
        self.paced = False
        #: Given a load's duration, returns a further context for it. A profiled trial has perf here.
        self.profiler: Callable[[float], AbstractContextManager[object]] = nullcontext
        self._testbed = testbed
        self._device = testbed.inventory.hosts[device]
        self._facts = facts
        self._evidence = evidence
        self._clients = [name for name in facts if testbed.inventory.hosts[name].role == "client"]

    def energy_sources(self) -> dict[str, energy.EnergySource]:
        """Return, by role, the meters that measure the server or the NIC alone."""
        sources: dict[str, energy.EnergySource] = {}
        for host in self._connected(self._devices):
            with self._unless_bystander(host):
                shared = self._testbed.shares_kernel(host.name)
                if source := energy.dedicated_source(host, shared_kernel=shared):
                    sources[host.spec.role] = source
        return sources

    @contextmanager
    def around_load(self, duration_s: float, sample_cpu: bool) -> Iterator[None]:
        """Record what the hosts do through the block, which should take `duration_s`.

        Without `sample_cpu`, only a device that works alone is sampled, and no CPU time is reported.
        """
        if sample_cpu:
            names = [*self._devices, *self._clients]
        else:
            names = [] if self._clients else [self._device.name]
        # Reading a profile takes CPU time, so it lies outside the window.
        with self.profiler(duration_s):
            before = self._read(names)
            with self._looking_at_generators(duration_s, before) as during:
                yield
            last = self._read([host.name for host in before])
        windows = [
            _Window(
                host, self._testbed.shares_kernel(host.name), before[host], after, during.get(host)
            )
            for host, after in last.items()
        ]
        if windows and sample_cpu:
            self._evidence["cpu"] = _cpu_time(windows)
        if windows:
            self._evidence["host_usage"] = {
                window.host.name: asdict(self._usage(window, windows, duration_s))
                for window in windows
                if self._clients or window.host.name in self._facts
            }

    def narrow_window(self, load_s: float) -> None:
        """Relate the devices' CPU time to the `load_s` in which there was load."""
        for role, sample in self._evidence.get("cpu", {}).items():
            if role != "client":
                sample.update(sampled_s=sample["window_s"], window_s=load_s)
        for usage in self._evidence.get("host_usage", {}).values():
            usage.update(load_s=round(load_s, 3), timed=True)

    @property
    def _devices(self) -> list[str]:
        """The server and a NIC. In the host placement that is the first, which traffic is taken to cross."""
        nics = self._testbed.inventory.with_role("nic")
        nic = self._device if self._device.role == "nic" else next(iter(nics), None)
        return ["server", nic.name] if nic else ["server"]

    def _connected(self, names: Collection[str]) -> list[Host]:
        return [host for name in names if (host := self._testbed.connected(name))]

    @contextmanager
    def _unless_bystander(self, host: Host) -> Iterator[None]:
        """Let an error pass if the host takes no part in the trial."""
        try:
            yield
        except HostError:
            if host.name in self._facts:
                raise

    def _read(self, names: Collection[str]) -> dict[Host, Counters]:
        def read(host: Host) -> Counters | None:
            with self._unless_bystander(host):
                everything = self._testbed.shares_kernel(host.name)
                return counters.read(host, all_processes=everything, network=bool(self._clients))
            return None

        hosts = self._connected(names)
        readings = in_parallel(read, hosts) if hosts[1:] else list(map(read, hosts))
        return {host: each for host, each in zip(hosts, readings, strict=True) if each}

    @contextmanager
    def _looking_at_generators(
        self, duration_s: float, sampled: Collection[Host]
    ) -> Iterator[dict[Host, Counters]]:
        """Read the clients' counters once during the block, into the dictionary that it yields."""
        during: dict[Host, Counters] = {}
        clients = [host for host in sampled if host.name in self._clients]

        def look() -> None:
            for client in clients:
                with suppress(HostError):  # The load's own step reports a lost client.
                    during[client] = counters.read(client, reads=True)

        timer = threading.Timer(_GENERATOR_LOOK * duration_s, look)
        if clients and not self.paced and _GENERATOR_LOOK * duration_s >= _MIN_LOOK_S:
            timer.start()
        try:
            yield during
        finally:
            timer.cancel()
            if timer.is_alive():
                timer.join()

    def _part(self, host: Host) -> Part:
        if host.name in self._clients:
            return "sends"
        return "serves" if host.name in self._facts else "forwards"

    def _usage(self, window: _Window, windows: list[_Window], duration_s: float) -> Usage:
        host, allowed, cpus = window.host, window.allowed, window.cpus
        machine = self._testbed.machine(host.name)
        on_same_cpus = [
            other
            for other in windows
            if other is window
            or (window.shares_kernel and other.shares_kernel and set(other.allowed) & set(allowed))
            if self._testbed.machine(other.host.name) == machine
        ]
        # The kernel's threads have no user time, so what is left of that went to other programs.
        taken_s = sum(cpus[cpu].user + cpus[cpu].steal for cpu in allowed)
        foreign_s = taken_s - sum(other.own_time_s("user_s") for other in on_same_cpus)
        if self._clients and self._part(host) == "serves" and not host.daemon_ids:
            foreign_s = 0  # The user has started its service, which is thus no other program.
        facts = self._facts.get(host.name, {})
        then, now = (
            reading.interfaces.get(facts.get("interface", ""), [0] * 16)
            for reading in (window.before, window.after)
        )
        link = [b - a for a, b in zip(then, now, strict=True)]
        return Usage(
            host.spec.role,
            self._part(host),
            window.length_s,
            load_s=duration_s,
            cpus={cpu: cpus[cpu] for cpu in allowed} if window.shares_kernel else cpus,
            allowed=allowed,
            own_s=window.own_time_s("user_s", "system_s"),
            foreign_s=round(max(0.0, foreign_s), 2),
            shared={"sends", "serves"} <= {self._part(other.host) for other in on_same_cpus},
            threads=window.threads,
            reads=sum(process.reads for process in window.generator),
            read_b=sum(process.read_b for process in window.generator),
            link_bit_s=facts.get("link_bit_s"),
            mtu=facts.get("mtu"),
            received_b=link[0],
            sent_b=link[8],
            packets=link[1] + link[9],
            drops=link[3] + link[11] + window.after.drops - window.before.drops,
            retransmissions=window.after.retransmissions - window.before.retransmissions,
        )


def _cpu_time(windows: list[_Window]) -> dict[str, dict[str, float]]:
    """Return the CPU time of the hosts of each role, with the time in which it was used."""
    by_role: dict[str, dict[str, float]] = {}
    for window in windows:
        length_s = round(window.after.at_s - window.before.at_s, 4)
        sample = by_role.setdefault(window.host.spec.role, {"busy_s": 0, "window_s": length_s})
        sample["busy_s"] = round(sample["busy_s"] + window.busy_s, 2)
    return by_role
