"""Arguments that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

Testbed = Annotated[
    str | None,
    typer.Argument(
        metavar="[TESTBED]",
        help="An inventory's path or name, or a study folder.  [default: inventory.yaml, or lab]",
        show_default=False,
    ),
]
Experiments = Annotated[
    str, typer.Option(metavar="NAMES", help="Names with commas between, main, companions or all.")
]
Folder = Annotated[Path, typer.Argument(metavar="DIR", help="A run folder.")]
