"""Copies a Python load generator to a client, and decides how many processes each client runs."""

import math
from pathlib import Path
from types import ModuleType

from experiments.tools.load_generator import pacing
from experiments.trial import Share, Trial
from hosts.host import Host


def install(client: Host, generator: ModuleType) -> tuple[str, str]:
    """Copy a generator and the module that it imports. Return Python's arguments to start it."""
    _copy(client, pacing)
    return "-IS", _copy(client, generator)


def processes_for(trial: Trial, rate: float, rate_per_process: float) -> int:
    """Return how many processes a rate needs, up to the number of cores that the clients can give."""
    return min(trial.shares()[0].all_processes, math.ceil(rate / rate_per_process))


def shares_for(trial: Trial, rate: float, rate_per_process: float) -> list[Share]:
    """Deal the processes that a rate needs out to the clients."""
    return trial.shares(processes_for(trial, rate, rate_per_process))


def _copy(client: Host, module: ModuleType) -> str:
    """Write a module under its package's path, so that imports work there as they do here."""
    source = Path(str(module.__file__)).read_text(encoding="utf-8")
    return client.write(f"generators/{module.__name__.replace('.', '/')}.py", source)
