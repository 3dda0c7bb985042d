"""For an experiment that is about energy: the device is metered, or the record says why not.

Any other trial is metered by `Trial.measure`, where a host can be, and is silent where none can.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol

from experiments.trial import Trial, Unsupported
from hosts import energy
from hosts.config.meter import Meter
from hosts.energy import Source as Source
from hosts.host import Host


class Options(Protocol):
    """An experiment's own settings, which come before the host's."""

    @property
    def meter(self) -> Meter | None: ...

    @property
    def powercap(self) -> str: ...


def source(host: Host, options: Options) -> Source:
    try:
        return energy.source(host, options.meter or host.spec.entry.meter, options.powercap)
    except energy.NoSource as error:
        raise Unsupported(str(error)) from None


@contextmanager
def metered(trial: Trial, options: Options) -> Iterator[None]:
    """Afterwards the step `energy` has a line for each sample: the uptime, then the readings."""
    try:
        found = source(trial.device, options)
    except Unsupported as error:
        trial.evidence["energy"] = {"missing": str(error)}
        yield
        return
    role = trial.spec.role
    with trial.metering({role: found}):
        yield
    trial.evidence["energy"] = trial.evidence["power"][role]
    if f"energy-{role}" in trial.steps:
        trial.steps["energy"] = trial.steps[f"energy-{role}"]
