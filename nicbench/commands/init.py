"""`nicbench init [DIR]`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from store.errors import UserError


def command(
    folder: Annotated[Path, typer.Argument(metavar="[DIR]", help="The study folder.")] = Path(),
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
            help="Copy an example: http2 (a workload in YAML), tenseal (an experiment in Python), or all.",
        ),
    ] = None,
) -> None:
    """Write a study folder: an inventory, sweeps and a style to edit.

    It overwrites nothing, and contacts nobody.
    """
    from nicbench.readiness import scaffold
    from nicbench.readiness.host_lists.ansible import read as read_ansible
    from nicbench.readiness.host_lists.cloudlab import read as read_cloudlab

    if ansible and cloudlab:
        raise UserError("give --ansible or --cloudlab, not both")
    draft = None
    if ansible:
        draft = read_ansible(ansible)
    elif cloudlab:
        draft = read_cloudlab(cloudlab)
    for path, written in scaffold.write(folder, draft, example or ()):
        typer.echo(f"{'wrote' if written else 'kept '} {path}")
    if draft:
        typer.echo("\n  - ".join(["Left to fill in:", *draft.todo]))
    change_folder = "" if folder == Path() else f"cd {shlex.quote(str(folder))}; "
    typer.echo(f"Next: {change_folder}edit inventory.yaml; nicbench doctor; nicbench run")
