"""`nicbench clean TESTBED`."""

import typer

from nicbench.commands.arguments import Testbed


def command(testbed: Testbed = None) -> None:
    """Remove what a crashed run left on the hosts.

    That is its processes, tunnels and files. Runs that are still going, other users' runs and all
    that nicbench did not make are left alone.
    """
    from nicbench.readiness import study_folder
    from nicbench.readiness.cleanup import clean

    clean(study_folder.load_inventory(testbed), typer.echo)
