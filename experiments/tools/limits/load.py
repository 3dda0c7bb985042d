"""How heavily a trial loaded each host, worked out from their counters."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from experiments.reading import WORKERS
from store.records import Level, Row
from store.usage import CpuTime, Thread, Usage

#: A core, a thread or a link is full from this share of its time or rate.
FULL = 0.85
#: Below this share it clearly had room to spare. Nothing is concluded from a share between the two.
SPARE = 0.7
#: Other programs crowd a host out if they take this share of its cores.
CROWDED = 0.25
#: Beyond either of these, most of a generator's reads are in vain: it polls for replies, as wrk does.
_MIN_BYTES_PER_READ = 40
_MAX_READS_PER_PACKET = 12
_MIN_READS = 1000


@dataclass(frozen=True)
class HostLoad:
    """One host's usage as shares of the time.

    The window also holds the generator's start, so a share of it errs low, and can show that
    something was full. `peak` errs high, and can show that there was room.
    """

    usage: Usage
    #: What a sentence calls the host, such as `the card`.
    name: str

    @property
    def cores(self) -> int:
        return len(self.usage.allowed)

    @property
    def span_s(self) -> float:
        """The time in which the host did its work. A device rests while a generator starts."""
        usage = self.usage
        is_shorter = usage.timed and usage.part != "sends" and 0 < usage.load_s < usage.window_s
        return usage.load_s if is_shorter else usage.window_s

    @property
    def threads(self) -> list[Thread]:
        return [
            each._replace(window_s=min(each.window_s, self.span_s)) for each in self.usage.threads
        ]

    @property
    def own_cores(self) -> float:
        """How many cores the programs that nicbench started kept busy."""
        return self.usage.own_s / self.span_s

    @property
    def busy_cores(self) -> float:
        """How many of its cores were busy. Where a client shares them, only its own programs count."""
        if self.usage.shared:
            return self.own_cores
        return sum(self.busy(self.usage.cpus[cpu]) for cpu in self.usage.allowed)

    @property
    def foreign_cores(self) -> float:
        """How many cores went to other programs."""
        return self.usage.foreign_s / self.usage.window_s

    def busy(self, cpu: CpuTime) -> float:
        """Return the share of the time in which a CPU was not idle.

        The kernel times idleness exactly, but only samples the other states at each tick.
        """
        return min(1.0, max(0.0, (self.usage.window_s - cpu.idle) / self.span_s))

    @property
    def busiest_cpu(self) -> CpuTime | None:
        """The busiest CPU, unless a client shares the CPUs, so that it is unclear whose work that is."""
        return None if self.usage.shared else max(self.usage.cpus.values(), key=self.busy)

    @property
    def full_cpu(self) -> CpuTime | None:
        cpu = self.busiest_cpu
        return cpu if cpu and self.busy(cpu) >= FULL else None

    @property
    def busiest_thread(self) -> Thread | None:
        return max(self.threads, key=running, default=None)

    @property
    def neediest_thread(self) -> Thread | None:
        """The thread that ran or waited for a CPU for the greatest share of its time."""
        return max(self.threads, key=demand, default=None)

    @property
    def least_peak(self) -> float:
        """The share of the whole window in which the busiest core or thread was in demand."""
        cpu, thread = self.busiest_cpu, self.neediest_thread
        return max(self.busy(cpu) if cpu else 0, demand(thread) if thread else 0)

    @property
    def peak(self) -> float:
        """The most that any core or thread can have been in demand while the load lasted."""
        stretch = self.span_s / self.usage.load_s if 0 < self.usage.load_s < self.span_s else 1
        return min(1.0, self.least_peak * stretch)

    @property
    def link_share(self) -> float:
        """The share of the link's rate that the busier direction used, or 0 if it has no rate."""
        usage = self.usage
        if not usage.link_bit_s:
            return 0.0
        return 8 * max(usage.received_b, usage.sent_b) / self.span_s / usage.link_bit_s

    @property
    def lost_share(self) -> float:
        """The packets that it dropped or sent again, as a share of all its packets."""
        return (self.usage.drops + self.usage.retransmissions) / max(1, self.usage.packets)

    @property
    def polls(self) -> bool | None:
        """Whether its generator kept a core busy only by asking for replies, or None if unknown."""
        reads = self.usage.reads
        if reads < _MIN_READS:
            return None
        in_vain = reads > _MAX_READS_PER_PACKET * self.usage.packets
        return in_vain or self.usage.read_b < _MIN_BYTES_PER_READ * reads


def running(thread: Thread) -> float:
    """Return the share of its time in which a thread ran."""
    return min(1.0, thread.running_s / thread.window_s)


def waiting(thread: Thread) -> float:
    """Return the share of its time in which a thread waited for a CPU."""
    return min(1.0, thread.waiting_s / thread.window_s)


def demand(thread: Thread) -> float:
    """Return the share of its time in which a thread had work to do."""
    return min(1.0, running(thread) + waiting(thread))


def chief_use(cpu: CpuTime) -> str:
    """Return where a CPU spent most of its busy time."""
    uses = {"user space": cpu.user, "the kernel": cpu.system, "softirq": cpu.softirq}
    return max(uses, key=uses.__getitem__)


def is_kernel_bound(cpu: CpuTime) -> bool:
    """Return whether a CPU spent most of its busy time on the kernel's network work."""
    return chief_use(cpu) == "softirq"


@dataclass(frozen=True)
class TrialLoad:
    """What the rules need to know of one trial."""

    #: Its factors and parameters.
    levels: Mapping[str, Level]
    rows: Sequence[Row]
    #: What its reader found to have given out, if anything.
    gave_out: str
    hosts: Sequence[HostLoad]

    def with_part(self, part: str) -> list[HostLoad]:
        """Return the hosts that have this part, with the one that did the most work first."""
        found = (host for host in self.hosts if host.usage.part == part)
        return sorted(found, key=lambda host: -host.own_cores)

    @property
    def metrics(self) -> dict[str, float]:
        return {row.metric: row.value for row in self.rows}

    def count(self, *factors: str) -> int | None:
        """Return the level of the first of these factors that has a whole number."""
        return next((n for name in factors if isinstance(n := self.levels.get(name), int)), None)

    @property
    def workers(self) -> int | None:
        """How many workers the device had, if the point says so."""
        # Beside a client, `processes` and `threads` may as well be those of the load generator.
        return self.count("workers", "tunnels") if self.with_part("sends") else self.count(*WORKERS)

    @property
    def accelerator(self) -> str:
        """The accelerator, if the work rests on one. A resumed session needs no signature."""
        metrics = self.metrics
        resumed = metrics.get("handshake_rate", math.inf) < metrics.get("request_rate", 0) / 2
        name = self.levels.get("accelerator")
        return "" if resumed or name in (None, "none") else str(name)

    @property
    def device_peak(self) -> float:
        """The most that a serving core or thread was in demand. It is 0 for an external device."""
        return max((host.peak for host in self.with_part("serves")), default=0.0)
