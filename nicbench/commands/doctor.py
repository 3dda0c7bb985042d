"""`nicbench doctor TESTBED`."""

from typing import Annotated

import typer

from nicbench.commands.arguments import Experiments, Testbed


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
    from nicbench.engine import sweep
    from nicbench.readiness import doctor, doctor_text, hostsettings

    names = hostsettings.chosen(experiments)
    inventory = hostsettings.load(testbed)
    for name in names:
        for effort in sweep.EFFORTS:
            sweep.load(name, effort, sweep.own_folder(inventory), inventory)
    diagnoses = doctor.diagnose(inventory, names, timeout)
    typer.echo(doctor_text.text(diagnoses, names))
    raise typer.Exit(0 if doctor.all_ready(diagnoses) else 1)
