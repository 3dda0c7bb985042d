"""Reading how much CPU time a host has used."""

import time
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass

from hosts.errors import HostError
from hosts.host import Host
from hosts.testbed import Testbed, in_parallel

#: USER_HZ, the unit of /proc, is 100 on every architecture that a host or card has.
_TICKS_PER_S = 100
_LOAD_WINDOW_S = 0.15


@dataclass(frozen=True)
class CpuSample:
    """A reading of a host's CPU time. Only the difference between two has a meaning."""

    #: By this machine's monotonic clock.
    at_s: float
    busy_s: float


def sample(host: Host, *, shared_kernel: bool) -> CpuSample:
    """Read a host's CPU time.

    Where hosts share a kernel, /proc/stat counts them all, so the host's processes are summed.
    """
    before = time.monotonic()
    try:
        ticks = _process_ticks(host) if shared_kernel else _machine_ticks(host)
    except ValueError as error:
        raise HostError(f"cannot read its CPU time from /proc: {error}", host=host.name) from None
    return CpuSample((before + time.monotonic()) / 2, ticks / _TICKS_PER_S)


def _machine_ticks(host: Host) -> int:
    fields = host.ask('read -r nb_line </proc/stat; echo "$nb_line"', builtins=True).split()[1:8]
    user, nice, system, _idle, _iowait, interrupts, soft_interrupts = map(int, fields)
    return user + nice + system + interrupts + soft_interrupts


def _process_ticks(host: Host) -> int:
    # Fields 14 to 17: a process's own time, and that of its children that have ended.
    lines = host.ask("cat /proc/[0-9]*/stat").splitlines()
    return sum(int(ticks) for line in lines for ticks in line.rpartition(") ")[2].split()[11:15])


def background_load(host: Host) -> float:
    """Return how many cores the whole machine keeps busy right now."""
    first = sample(host, shared_kernel=False)
    time.sleep(_LOAD_WINDOW_S)
    last = sample(host, shared_kernel=False)
    return round((last.busy_s - first.busy_s) / (last.at_s - first.at_s), 2)


def background_loads(testbed: Testbed, names: Collection[str]) -> dict[str, float]:
    """Return the background load of each of these hosts that is connected and answers."""

    def load_of(name: str) -> float | None:
        with suppress(HostError):
            if host := testbed.connected(name):
                return background_load(host)
        return None

    loads = zip(names, in_parallel(load_of, names), strict=True)
    return {name: load for name, load in loads if load is not None}
