"""`nicbench doctor TESTBED`."""

import shlex
from typing import Annotated

import typer

from nicbench.commands.arguments import Experiments, Testbed


def command(
    testbed: Testbed = None,
    experiments: Experiments = "main,own",
    timeout: Annotated[
        float,
        typer.Option(metavar="SECONDS", min=0.1, max=600, help="How long a host has to answer."),
    ] = 15,
    try_: Annotated[
        bool,
        typer.Option("--try", help="Also run each experiment for a moment, and clean up after it."),
    ] = False,
) -> None:
    """Say what would work, what would not, and the fix. Without --try, it writes nothing on a host.

    The exit status is 1 if anything is not ready.
    """
    from nicbench.engine import sweep, tryout
    from nicbench.readiness import doctor, doctor_text, hostsettings

    inventory = hostsettings.load(testbed)
    names = hostsettings.chosen(experiments)
    for name in names:
        for effort in sweep.EFFORTS:
            sweep.load(name, effort, sweep.own_folder(inventory), inventory)
    diagnoses = (tryout if try_ else doctor).diagnose(inventory, names, timeout)
    chosen = [] if experiments == "main,own" else ["--experiments", experiments]
    to_try = shlex.join(["nicbench", "doctor", inventory.argument, *chosen, "--try"])
    typer.echo(doctor_text.text(diagnoses, names, "" if try_ else to_try))
    raise typer.Exit(0 if doctor.all_ready(diagnoses) else 1)
