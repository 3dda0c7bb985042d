"""`nicbench provision TESTBED`."""

import sys
from typing import Annotated

import typer

from nicbench.commands.arguments import DEFAULT_EXPERIMENTS, Experiments, Testbed


def command(
    testbed: Testbed = None,
    experiments: Experiments = DEFAULT_EXPERIMENTS,
    package: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Install this too; repeatable.")
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Install without asking.")] = False,
) -> None:
    """Show which packages the hosts lack, and install them if told to.

    No service is started or enabled. For the lab, the packages go on this machine.
    """
    from nicbench.readiness import study_folder
    from nicbench.readiness.provision import provision

    def confirm() -> bool:
        return yes or (sys.stdin.isatty() and typer.confirm("Install, starting no service?"))

    inventory = study_folder.load_inventory(testbed)
    names = study_folder.select_experiments(experiments)
    any_missing = provision(inventory, names, package or [], typer.echo, confirm)
    if not any_missing and not yes:
        typer.echo("Nothing is missing.")
