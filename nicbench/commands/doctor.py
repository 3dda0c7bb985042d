"""`nicbench doctor TESTBED`."""

from typing import Annotated

import typer

from nicbench.arguments import Experiments, Testbed


def command(
    testbed: Testbed = None,
    experiments: Experiments = "main",
    timeout: Annotated[
        float,
        typer.Option(metavar="SECONDS", min=0.1, max=600, help="How long a host has to answer."),
    ] = 4,
) -> None:
    """Say what would work, what would not, and the fix. Changes nothing.

    The exit status is 1 if anything is not ready.
    """
    from experiments import doctor, doctor_text, hostsettings

    names = hostsettings.chosen(experiments)
    diagnoses = doctor.diagnose(hostsettings.load(testbed), names, timeout)
    typer.echo(doctor_text.text(diagnoses, names))
    raise typer.Exit(0 if doctor.all_ready(diagnoses) else 1)
