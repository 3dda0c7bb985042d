"""`nicbench init [DIR]`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer


def command(folder: Annotated[Path, typer.Argument(metavar="[DIR]")] = Path()) -> None:
    """Write a study folder: an inventory and sweeps to edit. Overwrites nothing."""
    from nicbench.readiness import scaffold

    for path, written in scaffold.write(folder):
        typer.echo(f"{'wrote' if written else 'kept '} {path}")
    enter = "" if folder == Path() else f"cd {shlex.quote(str(folder))}; "
    typer.echo(f"Next: {enter}edit inventory.yaml; nicbench doctor; nicbench run")
