"""Samples a host's RAPL counters, or its meter, while a load runs."""

import re
import shlex
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from typing import NamedTuple

from hosts import daemons
from hosts.config.meter import Meter
from hosts.errors import HostError, Refused
from hosts.facts import once_a_connection
from hosts.host import Host
from store.records import Step

POWERCAP = "/sys/class/powercap"

#: No RAPL zone draws more. Whoever reads the samples refuses a gap in which one could wrap.
_MOST_WATTS = 2000
_METER_PERIOD_S = 1
_LONGEST_PERIOD_S = 10
_SHORTEST_PERIOD_S = 0.05


class NoSource(Exception):
    """The host's energy cannot be read."""


@dataclass(frozen=True)
class Source:
    title: str
    host: Host
    #: Prints a number for each zone, or the meter's one.
    command: str
    unit: str
    period_s: float
    #: For each RAPL zone, the count at which it wraps.
    ranges_uj: tuple[int, ...] = ()


class Reading(NamedTuple):
    #: How to read the samples, or under `fault` why there are none.
    note: dict[str, object]
    samples: Step | None


def source(host: Host, meter: Meter | None, powercap: str = POWERCAP) -> Source:
    try:
        if meter:
            reader = host.root if meter.root else host
            return Source("a meter", reader, meter.command, meter.unit, _METER_PERIOD_S)
        return _rapl(host, powercap)
    except Refused as error:
        raise NoSource(f"energy cannot be read: {error}") from None


@once_a_connection
def own(host: Host, *, shared_kernel: bool) -> Source | None:
    """What shows this host's energy and no other's. RAPL counts all that share its kernel."""
    with suppress(NoSource):
        if host.spec.entry.meter or not shared_kernel:
            return source(host, host.spec.entry.meter)
    return None


def _rapl(host: Host, powercap: str) -> Source:
    # intel-rapl-mmio shows the same packages again, and so is not listed.
    listed = host.ask(
        f"cd {powercap} && for zone in intel-rapl:*; do "
        'echo "$zone" $(cat "$zone/name" "$zone/max_energy_range_uj"); done'
    )
    zones = re.findall(r"^(intel-rapl[:\d]+) ([\w-]+) ([1-9]\d*)$", listed, re.MULTILINE)
    # A package holds its core and uncore zones but not its dram, and psys holds the packages.
    chosen = [zone for zone in zones if zone[1].startswith(("package", "dram"))]
    chosen = chosen or [zone for zone in zones if zone[1] == "psys"]
    if not chosen:
        raise NoSource(f"no energy source: no RAPL in {powercap}, no meter in the inventory")
    command = "cat " + " ".join(f"{powercap}/{zone}/energy_uj" for zone, _, _ in chosen)
    ranges_uj = tuple(int(top) for _, _, top in chosen)
    quickest_wrap_s = min(ranges_uj) / 1e6 / _MOST_WATTS
    return Source(
        f"RAPL ({', '.join(name for _, name, _ in chosen)})",
        host if host.ask(command) else host.root,
        command,
        "uJ",
        max(_SHORTEST_PERIOD_S, min(_LONGEST_PERIOD_S, quickest_wrap_s / 4)),
        ranges_uj,
    )


@contextmanager
def metering(sources: Mapping[str, Source]) -> Iterator[dict[str, Reading]]:
    """After the block, what it gives holds each source's reading. A meter's fault fails nothing."""
    readings: dict[str, Reading] = {}
    notes: dict[str, dict[str, object]] = {
        name: {"source": each.title, "unit": each.unit, "ranges_uj": each.ranges_uj}
        for name, each in sources.items()
    }
    with ExitStack() as stack:
        last = {}
        for name, each in sources.items():
            try:
                last[name] = stack.enter_context(_sampling(each))
            except HostError as error:
                notes[name]["fault"] = str(error)
        began = time.monotonic()
        yield readings
        load_s = round(time.monotonic() - began, 4)
        for name, note in notes.items():
            samples = None
            try:
                samples = last[name]() if name in last else None
            except HostError as error:
                note["fault"] = str(error)
            readings[name] = Reading(note | {"load_s": load_s}, samples)


@contextmanager
def _sampling(found: Source) -> Iterator[Callable[[], Step]]:
    """Gives what takes the last sample. Its output has a line for each: the uptime, the readings."""
    host, log = found.host, found.host.path("energy.samples")
    sample = (
        f"read -r t _ </proc/uptime; v=$(eval {shlex.quote(found.command)} 2>/dev/null); "
        "set -f; echo $t $v"
    )
    handle = host.start(f"while ({sample}); do sleep {found.period_s:.2f}; done", log)
    try:
        daemons.wait(host, f"[ -s {log} ]", f"a first reading of {found.title}")
        yield lambda: host.run(f"cat {log}; {sample}", what=f"a last reading of {found.title}")
    finally:
        with suppress(HostError):
            host.stop(handle)
