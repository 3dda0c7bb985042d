"""`nicbench clean TESTBED`."""

import typer

from nicbench.arguments import Testbed


def command(testbed: Testbed = None) -> None:
    """Remove the processes, tunnels and files that a dead run left on the hosts.

    A living run, other users' runs and everything that is not nicbench's are left alone.
    """
    from experiments import hostsettings
    from hosts.cleaning import clean

    clean(hostsettings.load(testbed), typer.echo)
