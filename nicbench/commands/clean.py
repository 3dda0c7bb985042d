"""`nicbench clean TESTBED`."""

import typer

from nicbench.commands.arguments import Testbed


def command(testbed: Testbed = None) -> None:
    """Remove what a crashed run left on the hosts.

    It removes that run's processes, tunnels and files. It leaves alone runs that are still going,
    other users' runs, and anything that nicbench did not make.
    """
    from nicbench.readiness import study_folder
    from nicbench.readiness.cleanup import clean

    clean(study_folder.load_inventory(testbed), typer.echo)
