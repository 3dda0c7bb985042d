"""`nicbench provision TESTBED`."""

import sys
from typing import Annotated

import typer

from nicbench.commands.arguments import DEFAULT_EXPERIMENTS, Experiments, Testbed


def command(
    testbed: Testbed = None,
    experiments: Experiments = DEFAULT_EXPERIMENTS,
    package: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME", help="Install this package too. Give it once for each package."
        ),
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Install without asking.")] = False,
) -> None:
    """Install the packages that the experiments need on the hosts.

    It lists what is missing and asks first. No service is started or enabled. For the lab, the
    packages are installed on this machine.
    """
    from nicbench.readiness import study_folder
    from nicbench.readiness.provision import provision

    def confirm() -> bool:
        return yes or (
            sys.stdin.isatty() and typer.confirm("Install them? No service will be started.")
        )

    inventory = study_folder.load_inventory(testbed)
    names = study_folder.select_experiments(experiments)
    any_missing = provision(inventory, names, package or [], typer.echo, confirm)
    if not any_missing and not yes:
        typer.echo("The hosts have every package that they need.")
