"""What one host did during a trial's load, as a record stores it under the evidence `host_usage`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

#: `serves`: it does some of the measured work. `forwards`: it is a card that the traffic crosses.
Part = Literal["sends", "serves", "forwards"]


class CpuTime(NamedTuple):
    """How one CPU spent the window, in seconds."""

    user: float
    #: With the time in hardware interrupts.
    system: float
    softirq: float
    steal: float
    #: With the time in which it waited for a disk.
    idle: float


class Thread(NamedTuple):
    """One thread of a program that nicbench started, over `window_s`."""

    program: str
    running_s: float
    #: How long it was ready to run and had no CPU.
    waiting_s: float
    window_s: float


@dataclass(frozen=True)
class Usage:
    """The growth of a host's counters from just before a load to just after it."""

    role: Literal["client", "server", "nic"]
    part: Part
    window_s: float
    #: How long the load was to last. A generator's start makes the window longer than that.
    load_s: float
    #: By the CPU's number. Where hosts share a kernel, only those that this one may use.
    cpus: Mapping[str, CpuTime]
    #: The numbers of the CPUs on which its measured programs may run.
    allowed: Sequence[str]
    #: Whether `load_s` is the time that the generator says the load took.
    timed: bool = False
    #: The CPU time of the programs that nicbench started.
    own_s: float = 0.0
    #: The time on the allowed CPUs that went to other programs, or to the hypervisor.
    foreign_s: float = 0.0
    #: Whether a client and a serving host have some of these CPUs in common.
    shared: bool = False
    #: The busiest first.
    threads: Sequence[Thread] = ()
    #: The load generator's calls of read(), and the bytes that they returned.
    reads: int = 0
    read_b: int = 0
    #: Of the data interface. A virtual link has no rate.
    link_bit_s: float | None = None
    mtu: int | None = None
    received_b: int = 0
    sent_b: int = 0
    packets: int = 0
    #: By the interface, the kernel's backlog, a UDP socket or IPsec.
    drops: int = 0
    retransmissions: int = 0

    @classmethod
    def load(cls, stored: Mapping[str, Any]) -> "Usage":
        """Return the usage that a record holds. JSON has turned its tuples into lists."""
        cpus = {number: CpuTime(*times) for number, times in stored["cpus"].items()}
        threads = [Thread(*each) for each in stored["threads"]]
        return cls(**{**stored, "cpus": cpus, "threads": threads})
