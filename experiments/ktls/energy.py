"""Samples RAPL, or the inventory's meter, on the device while a load runs. `joules.py` reads it."""

import re
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from experiments.ktls.joules import MOST_WATTS
from experiments.ktls.settings import Options
from experiments.trial import Trial, Unsupported
from hosts.errors import Refused
from hosts.host import Host

_METER_PERIOD_S = 1
_LONGEST_PERIOD_S = 10
_SHORTEST_PERIOD_S = 0.05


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


def source(host: Host, options: Options) -> Source:
    try:
        if meter := options.meter:
            reader = host.root if meter.root else host
            return Source("a meter", reader, meter.command, meter.unit, _METER_PERIOD_S)
        return _rapl(host, options.powercap)
    except Refused as error:
        raise Unsupported(f"energy cannot be read: {error}") from None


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
        raise Unsupported(f"no energy source: no RAPL in {powercap}, no meter in the inventory")
    command = "cat " + " ".join(f"{powercap}/{zone}/energy_uj" for zone, _, _ in chosen)
    ranges_uj = tuple(int(top) for _, _, top in chosen)
    quickest_wrap_s = min(ranges_uj) / 1e6 / MOST_WATTS
    return Source(
        f"RAPL ({', '.join(name for _, name, _ in chosen)})",
        host if host.ask(command) else host.root,
        command,
        "uJ",
        max(_SHORTEST_PERIOD_S, min(_LONGEST_PERIOD_S, quickest_wrap_s / 4)),
        ranges_uj,
    )


@contextmanager
def metered(trial: Trial, options: Options) -> Iterator[None]:
    """Afterwards the step `energy` has a line for each sample: the uptime, then the readings."""
    try:
        found = source(trial.device, options)
    except Unsupported as error:
        trial.evidence["energy"] = {"missing": str(error)}
        yield
        return
    trial.evidence["energy"] = {"unit": found.unit, "ranges_uj": found.ranges_uj}
    host = found.host
    log = host.path("energy.samples")
    sample = (
        f"read -r t _ </proc/uptime; v=$(eval {shlex.quote(found.command)}); set -f; echo $t $v"
    )
    loop = f"while ({sample}); do sleep {found.period_s:.2f}; done >{log}"
    host.run(f"rm -f {log}")
    with trial.serve("energy-sampler", host, f"sh -c {shlex.quote(loop)}", f"[ -s {log} ]"):
        yield
        trial.run("energy", host, f"cat {log}; {sample}")
