"""How much CPU time a host has used."""

import time
from dataclasses import dataclass

from hosts.errors import HostError
from hosts.host import Host

#: USER_HZ, the unit of /proc, is 100 on every architecture that a host or card has.
_TICKS_PER_S = 100


@dataclass(frozen=True)
class Sample:
    at_s: float
    busy_s: float


def sample(host: Host, *, shared_kernel: bool) -> Sample:
    """Where hosts share a kernel, /proc/stat counts them all, so the host's processes are summed."""
    before = time.monotonic()
    try:
        ticks = _process_ticks(host) if shared_kernel else _machine_ticks(host)
    except ValueError as error:
        raise HostError(f"cannot read its CPU time from /proc: {error}", host=host.name) from None
    return Sample((before + time.monotonic()) / 2, ticks / _TICKS_PER_S)


def _machine_ticks(host: Host) -> int:
    fields = host.ask('read -r nb_line </proc/stat; echo "$nb_line"', builtins=True).split()[1:8]
    user, nice, system, _idle, _iowait, interrupts, soft_interrupts = map(int, fields)
    return user + nice + system + interrupts + soft_interrupts


def _process_ticks(host: Host) -> int:
    # Fields 14 to 17: a process's own time, and that of its children that have ended.
    lines = host.ask("cat /proc/[0-9]*/stat").splitlines()
    return sum(int(ticks) for line in lines for ticks in line.rpartition(") ")[2].split()[11:15])


def background_load(host: Host, window_s: float = 0.15) -> float:
    """How many cores the whole machine keeps busy right now."""
    first = sample(host, shared_kernel=False)
    time.sleep(window_s)
    last = sample(host, shared_kernel=False)
    return round((last.busy_s - first.busy_s) / (last.at_s - first.at_s), 2)
