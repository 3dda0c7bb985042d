"""The device times one homomorphic operation with TenSEAL."""

import sys
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BeforeValidator

from experiments.definition import Experiment, Finding, Inspection, Needs
from experiments.trial import Trial
from hosts.config.fields import Seconds
from hosts.config.yamlfile import Model
from hosts.facts import Facts
from hosts.host import Host
from hosts.programs import Program

#: Use the Python that runs nicbench if the host has it, as in the lab, or else python3. An inventory names
#: another with `programs: {tenseal-python: ~/venv/bin/python}`.
PYTHON = Program(
    "tenseal-python", apt=("python3",), dnf=("python3",), places=(sys.executable, "python3")
)


class Settings(Model):
    scheme: Literal["ckks", "bfv"]
    """CKKS computes on real numbers, and BFV on integers."""
    degree: Annotated[Literal[8192, 16384, 32768], BeforeValidator(int)]
    """The degree of the polynomial modulus."""
    operation: Literal["encrypt", "add", "multiply", "decrypt"]
    """What is timed."""
    duration_s: Seconds
    """How long it is repeated."""


def measure(trial: Trial, point: Settings) -> None:
    device = trial.device
    script = device.write("tenseal-load.py", Path(__file__).with_name("load.py").read_text())
    arguments = (point.scheme, point.degree, point.operation, point.duration_s)
    trial.measure("load", device, device.command(PYTHON, script, *arguments), point.duration_s)


def inspect(host: Host, _: Facts) -> Inspection:
    command = host.command(PYTHON, "-c", "import tenseal; print(tenseal.__version__)")
    if version := host.ask(command).strip():
        return Inspection(facts={"tenseal": version})
    fix = "`pip install tenseal` there, or name a Python that has it: programs: {tenseal-python: PATH}"
    return Inspection(findings=(Finding("unsupported", "its Python has no TenSEAL", fix),))


EXPERIMENT = Experiment(
    settings=Settings,
    measure=measure,
    measuring_s=lambda point: point.duration_s,
    device=Needs((PYTHON,)),
    setup_s=0.6,
    inspect=inspect,
)
