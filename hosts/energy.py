"""Sampling a host's RAPL counters, or its meter, while a load runs."""

import re
import shlex
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from typing import NamedTuple

from hosts import daemons
from hosts.config.inventory import Meter
from hosts.errors import HostError, Refused
from hosts.facts import cached_per_connection
from hosts.host import Host
from hosts.variables import script_with_variables
from store.records import Step

POWERCAP = "/sys/class/powercap"

#: No RAPL zone draws more. The reader of the samples refuses a gap in which a counter could wrap.
_MAX_WATTS = 2000
_METER_PERIOD_S = 1
_MAX_PERIOD_S = 10
_MIN_PERIOD_S = 0.05


class NoSource(Exception):
    """The host's energy cannot be read."""


@dataclass(frozen=True)
class EnergySource:
    """Where and how often to read a host's energy."""

    title: str
    #: The account that may read it.
    host: Host
    #: A command that prints one number for each RAPL zone, or the meter's one number.
    command: str
    unit: str
    period_s: float
    #: For each RAPL zone, the count at which it wraps.
    ranges_uj: tuple[int, ...] = ()


class EnergyLog(NamedTuple):
    """What was read from one source during a load."""

    #: How to read the samples, or under `fault` why there are none.
    note: dict[str, object]
    #: Its output has a line for each sample: the host's uptime, then the readings.
    samples: Step | None


class _RaplZone(NamedTuple):
    folder: str
    name: str
    range_uj: int


def source(host: Host, meter: Meter | None, powercap: str = POWERCAP) -> EnergySource:
    """Return `meter` as a source, or else the host's RAPL counters. Raise NoSource if neither works."""
    try:
        if meter:
            reader = host.root if meter.root else host
            command = script_with_variables(meter.command, host.spec.environment)
            return EnergySource("a meter", reader, command, meter.unit, _METER_PERIOD_S)
        return _rapl_source(host, powercap)
    except Refused as error:
        raise NoSource(f"energy cannot be read: {error}") from None


@cached_per_connection
def dedicated_source(host: Host, *, shared_kernel: bool) -> EnergySource | None:
    """Return a source that counts this host alone. RAPL counts all hosts that share a kernel."""
    with suppress(NoSource):
        if host.spec.entry.meter or not shared_kernel:
            return source(host, host.spec.entry.meter)
    return None


def _rapl_source(host: Host, powercap: str) -> EnergySource:
    zones = _rapl_zones(host, powercap)
    # A package holds its core and uncore zones but not its dram, and psys holds the packages.
    counted = [zone for zone in zones if zone.name.startswith(("package", "dram"))]
    counted = counted or [zone for zone in zones if zone.name == "psys"]
    if not counted:
        raise NoSource(f"no energy source: no RAPL in {powercap}, no meter in the inventory")
    command = "cat " + " ".join(f"{powercap}/{zone.folder}/energy_uj" for zone in counted)
    ranges_uj = tuple(zone.range_uj for zone in counted)
    quickest_wrap_s = min(ranges_uj) / 1e6 / _MAX_WATTS
    return EnergySource(
        title=f"RAPL ({', '.join(zone.name for zone in counted)})",
        host=host if host.ask(command) else host.root,
        command=command,
        unit="uJ",
        period_s=max(_MIN_PERIOD_S, min(_MAX_PERIOD_S, quickest_wrap_s / 4)),
        ranges_uj=ranges_uj,
    )


def _rapl_zones(host: Host, powercap: str) -> list[_RaplZone]:
    # intel-rapl-mmio shows the same packages again, and so is not listed.
    listing = host.ask(
        f"cd {powercap} && for zone in intel-rapl:*; do "
        'echo "$zone" $(cat "$zone/name" "$zone/max_energy_range_uj"); done'
    )
    rows = re.findall(r"^(intel-rapl[:\d]+) ([\w-]+) ([1-9]\d*)$", listing, re.MULTILINE)
    return [_RaplZone(folder, name, int(range_uj)) for folder, name, range_uj in rows]


@contextmanager
def metering(sources: Mapping[str, EnergySource]) -> Iterator[dict[str, EnergyLog]]:
    """Sample `sources` through the block, and then fill the yielded dict with each one's log.

    A source that fails gets a `fault` in its note, and raises nothing.
    """
    logs: dict[str, EnergyLog] = {}
    notes: dict[str, dict[str, object]] = {
        name: {"source": each.title, "unit": each.unit, "ranges_uj": each.ranges_uj}
        for name, each in sources.items()
    }
    with ExitStack() as stack:
        collectors = {}
        for name, each in sources.items():
            try:
                collectors[name] = stack.enter_context(_sampling(each))
            except HostError as error:
                notes[name]["fault"] = str(error)
        started = time.monotonic()
        yield logs
        load_s = round(time.monotonic() - started, 4)
        samples = {}
        for name, collect in collectors.items():
            try:
                samples[name] = collect()
            except HostError as error:
                notes[name]["fault"] = str(error)
        for name, note in notes.items():
            logs[name] = EnergyLog(note | {"load_s": load_s}, samples.get(name))


@contextmanager
def _sampling(sampled: EnergySource) -> Iterator[Callable[[], Step]]:
    """Sample in the background. Yield a function that takes a last sample and returns them all."""
    host = sampled.host
    log = host.path("energy.samples")
    sample = (
        f"read -r t _ </proc/uptime; v=$(eval {shlex.quote(sampled.command)} 2>/dev/null); "
        "set -f; echo $t $v"
    )
    handle = host.start(f"while ({sample}); do sleep {sampled.period_s:.2f}; done", log)
    try:
        daemons.wait(host, f"[ -s {log} ]", f"a first reading of {sampled.title}")
        yield lambda: host.run(f"cat {log}; {sample}", what=f"a last reading of {sampled.title}")
    finally:
        with suppress(HostError):
            host.stop(handle)
