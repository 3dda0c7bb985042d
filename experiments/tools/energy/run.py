"""Meters the device for an experiment that is about energy, or records why that cannot be done.

Any other trial is metered by `Trial.measure` where a host can be, and is silent where none can.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from experiments.trial import Trial, Unsupported
from hosts import energy
from hosts.config.inventory import Meter
from hosts.host import Host


def find_source(host: Host, meter: Meter | None, powercap: str) -> energy.EnergySource:
    """Return the given meter, or else the host's own, or else RAPL's zones under `powercap`."""
    try:
        return energy.source(host, meter or host.spec.entry.meter, powercap)
    except energy.NoSource as error:
        raise Unsupported(str(error)) from None


@contextmanager
def measure(trial: Trial, meter: Meter | None, powercap: str) -> Iterator[None]:
    """Sample the device's energy through the block.

    Afterwards the step `energy` has a line for each sample: the uptime, then the readings.
    """
    try:
        source = find_source(trial.device, meter, powercap)
    except Unsupported as error:
        trial.evidence["energy"] = {"missing": str(error)}
        yield
        return
    role = trial.spec.role
    with trial.metering({role: source}):
        yield
    trial.evidence["energy"] = trial.evidence["power"][role]
    if f"energy-{role}" in trial.steps:
        trial.steps["energy"] = trial.steps[f"energy-{role}"]
