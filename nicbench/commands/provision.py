"""`nicbench provision TESTBED`."""

import sys
from typing import Annotated

import typer

from nicbench.commands.arguments import Experiments, Testbed


def command(
    testbed: Testbed = None,
    experiments: Experiments = "main,own",
    package: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Install this too; repeatable.")
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Install without asking.")] = False,
) -> None:
    """Show which packages the hosts lack, and install them if told to.

    No service is started or enabled. For the lab, the packages go on this machine.
    """
    from nicbench.readiness import hostsettings
    from nicbench.readiness.provision import provision

    def agreed() -> bool:
        return yes or (sys.stdin.isatty() and typer.confirm("Install, starting no service?"))

    inventory = hostsettings.load(testbed)
    names = hostsettings.chosen(experiments)
    if not provision(inventory, names, package or [], typer.echo, agreed) and not yes:
        typer.echo("Nothing is missing.")
