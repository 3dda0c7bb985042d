"""`nicbench doctor TESTBED`."""

from typing import Annotated

import typer

from nicbench.commands.arguments import DEFAULT_EXPERIMENTS, Experiments, Testbed
from store import invocation


def command(
    testbed: Testbed = None,
    experiments: Experiments = DEFAULT_EXPERIMENTS,
    timeout: Annotated[
        float,
        typer.Option(metavar="SECONDS", min=0.1, max=600, help="How long to wait for a host."),
    ] = 15,
    try_: Annotated[
        bool,
        typer.Option("--try", help="Also run each experiment briefly, and clean up after it."),
    ] = False,
) -> None:
    """Check that the hosts are ready, and say how to fix them.

    Without --try, it changes nothing on any host. The exit status is 1 if anything is not ready.
    """
    from nicbench.engine import smoke_test, sweep
    from nicbench.readiness import doctor, study_folder

    inventory = study_folder.load_inventory(testbed)
    names = study_folder.select_experiments(experiments)
    # A mistake in a sweep is refused now, before any connection.
    for name in names:
        for effort in sweep.EFFORTS:
            sweep.load(name, effort, sweep.own_folder(inventory), inventory)
    if try_:
        diagnoses = smoke_test.diagnose(inventory, names, timeout)
        try_command = None
    else:
        diagnoses = doctor.diagnose(inventory, names, timeout)
        selection = [] if experiments == DEFAULT_EXPERIMENTS else ["--experiments", experiments]
        try_command = invocation.command("doctor", inventory.argument, *selection, "--try")
    typer.echo(doctor.report(diagnoses, names, try_command))
    raise typer.Exit(0 if doctor.all_ready(diagnoses) else 1)
