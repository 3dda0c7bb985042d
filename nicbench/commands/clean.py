"""`nicbench clean TESTBED`."""

import typer

from nicbench.commands.arguments import Testbed


def command(testbed: Testbed = None) -> None:
    """Remove the processes, tunnels and files that a dead run left on the hosts.

    A living run, other users' runs and everything that is not nicbench's are left alone.
    """
    from nicbench.readiness import study_folder
    from nicbench.readiness.cleanup import clean

    clean(study_folder.load_inventory(testbed), typer.echo)
