"""Reads a host's counters of CPU time and traffic from /proc, with its shell and one `cat`."""

import re
import time
from dataclasses import dataclass, field

from hosts.errors import HostError
from hosts.host import Host
from store.usage import CpuTime

#: USER_HZ, the unit of /proc, is 100 on every architecture that a host or card has.
_TICKS_PER_S = 100
_CPU_FILES = "/proc/uptime /proc/stat"
_NETWORK_FILES = "/proc/net/dev /proc/net/snmp /proc/net/softnet_stat /proc/net/xfrm_stat"
_PROCESS = re.compile(r"(\d+) \((.*)\) (\S .*)")
_INTERFACE = re.compile(r"\s*([^\s:]+): *(\d+(?: +\d+){15})")
_SOFTNET = re.compile(r"[0-9a-f]{8} ([0-9a-f]{8}) ")


@dataclass
class Process:
    """One process, with its counters since it began."""

    name: str
    parent: int
    session: int
    #: In seconds since the host booted.
    started_s: float
    #: Its own CPU time, and that of its children that have ended.
    user_s: float
    system_s: float
    #: By thread id, the seconds for which the thread has run, and has waited for a CPU.
    threads: dict[str, tuple[float, float]] = field(default_factory=dict)
    reads: int = 0
    read_b: int = 0


@dataclass
class Counters:
    """One reading of a host's counters. Only the difference between two has a meaning."""

    #: By this machine's monotonic clock.
    at_s: float
    uptime_s: float = 0.0
    cpus: dict[str, CpuTime] = field(default_factory=dict)
    #: The CPU time of the whole machine, without what the hypervisor took.
    busy_s: float = 0.0
    #: By id. They are at least all that are younger than nicbench's login.
    processes: dict[int, Process] = field(default_factory=dict)
    #: By name, the 16 numbers of /proc/net/dev.
    interfaces: dict[str, list[int]] = field(default_factory=dict)
    drops: int = 0
    retransmissions: int = 0

    @property
    def process_time_s(self) -> float:
        return sum(each.user_s + each.system_s for each in self.processes.values())


def read(
    host: Host, *, all_processes: bool = False, network: bool = False, reads: bool = False
) -> Counters:
    """Read the counters of a host's CPUs and processes. Those of the network and of reads cost more."""
    oldest = 0 if all_processes else min([*host.shell_ids, *host.daemon_ids.values()], default=0)
    before = time.monotonic()
    files = f"{_CPU_FILES} {_NETWORK_FILES}" if network else _CPU_FILES
    output = host.ask(f"nb_counters {oldest} '{'io' if reads else ''}' {files}", builtins=True)
    counters = parse(output, (before + time.monotonic()) / 2)
    if not counters.cpus:
        raise HostError("cannot read its CPU time from /proc/stat", host=host.name)
    return counters


def started_by_us(host: Host, counters: Counters) -> dict[int, Process]:
    """Return the processes of our daemons and commands, and the shells that have waited for others."""
    processes = counters.processes
    commands = {pid for pid, each in processes.items() if each.parent in host.shell_ids}
    sessions = commands.union(host.daemon_ids.values())
    return {
        pid: each
        for pid, each in processes.items()
        if each.session in sessions or pid in host.shell_ids
    }


def parse(output: str, at_s: float = 0.0) -> Counters:
    """Return the counters in the output of remote.sh's `nb_counters`. A file may be missing."""
    counters = Counters(at_s)
    thread_ids: dict[int, list[str]] = {}
    schedules: dict[int, list[tuple[float, float]]] = {}
    names: list[str] = []
    pid = 0
    for line in output.splitlines():
        first, *rest = line.split() or [""]
        if first == "threads":
            thread_ids[int(rest[0])] = rest[1:]
        elif (found := _PROCESS.fullmatch(line)) and len(found[3].split()) >= 20:
            pid = int(found[1])
            counters.processes[pid] = _process(found[2], found[3].split())
        elif pid:  # The lines that follow a process's own are from its other files.
            if first == "rchar:":
                counters.processes[pid].read_b = int(rest[0])
            elif first == "syscr:":
                counters.processes[pid].reads = int(rest[0])
            elif re.fullmatch(r"\d+ \d+ \d+", line):
                schedules.setdefault(pid, []).append((int(first) / 1e9, int(rest[0]) / 1e9))
        elif first in ("Tcp:", "Udp:"):
            # A line of names stands above each line of numbers.
            if rest[0][0].isalpha():
                names = rest
            else:
                values = dict(zip(names, map(int, rest), strict=False))
                counters.retransmissions += values.get("RetransSegs", 0)
                counters.drops += values.get("RcvbufErrors", 0)
        else:
            _add_machine_line(counters, line)
    for pid, times in schedules.items():
        # If a thread ended while the files were read, the others cannot be told apart.
        if len(times) == len(thread_ids.get(pid, ())):
            counters.processes[pid].threads = dict(zip(thread_ids[pid], times, strict=True))
    return counters


def _process(name: str, fields: list[str]) -> Process:
    """Return a process from the fields of /proc/PID/stat that follow its name (proc(5))."""
    user, system, children_user, children_system = map(int, fields[11:15])
    return Process(
        name,
        parent=int(fields[1]),
        session=int(fields[3]),
        started_s=int(fields[19]) / _TICKS_PER_S,
        user_s=(user + children_user) / _TICKS_PER_S,
        system_s=(system + children_system) / _TICKS_PER_S,
    )


def _add_machine_line(counters: Counters, line: str) -> None:
    if found := re.fullmatch(r"cpu(\d*)((?: +\d+){8}).*", line):
        user, nice, system, idle, disk, irq, softirq, steal = (
            int(ticks) / _TICKS_PER_S for ticks in found[2].split()
        )
        if found[1]:
            counters.cpus[found[1]] = CpuTime(
                user + nice, system + irq, softirq, steal, idle + disk
            )
        else:
            counters.busy_s = user + nice + system + irq + softirq
    elif found := re.fullmatch(r"(\d+\.\d+) \d+\.\d+", line):
        counters.uptime_s = float(found[1])
    elif found := _INTERFACE.fullmatch(line):
        counters.interfaces[found[1]] = [int(each) for each in found[2].split()]
    elif found := _SOFTNET.match(line):
        counters.drops += int(found[1], 16)
    elif line.startswith("Xfrm"):
        counters.drops += int(line.split()[1])
