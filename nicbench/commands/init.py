"""`nicbench init [DIR]`."""

from pathlib import Path
from typing import Annotated

import typer

from store import invocation
from store.errors import UserError


def command(
    folder: Annotated[
        Path, typer.Argument(metavar="[DIR]", help="The study folder to make.")
    ] = Path(),
    ansible: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Take the hosts from an Ansible inventory, INI or YAML."),
    ] = None,
    cloudlab: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Take the hosts from a CloudLab manifest.")
    ] = None,
    example: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="Also copy an example: http2 (a workload in YAML), tenseal (an experiment in "
            "Python), or all.",
        ),
    ] = None,
) -> None:
    """Make a study folder, with files to edit for your hosts.

    inventory.yaml lists the hosts, sweeps/ says what to measure, and style.yaml sets the look of
    the figures. No file is overwritten, and no host is contacted.
    """
    from nicbench.readiness import scaffold
    from nicbench.readiness.host_lists.ansible import read as read_ansible
    from nicbench.readiness.host_lists.cloudlab import read as read_cloudlab

    if ansible and cloudlab:
        raise UserError("give --ansible or --cloudlab, not both.")
    draft = None
    if ansible:
        draft = read_ansible(ansible)
    elif cloudlab:
        draft = read_cloudlab(cloudlab)
    for path, written in scaffold.write(folder, draft, example or ()):
        typer.echo(f"{'wrote' if written else 'kept '} {path}")
    if draft:
        typer.echo("\n  - ".join(["Left to fill in:", *draft.todo]))
    testbed = [] if folder == Path() else [folder]
    settings = [] if folder == Path() else ["--config", f"testbed={folder}"]
    typer.echo(
        f"Next, {'complete' if draft else 'enter your hosts in'} {folder / 'inventory.yaml'}.\n"
        f"Then check them: {invocation.command('doctor', *testbed)}\n"
        f"Then measure:    {invocation.command('run', *settings)}"
    )
