"""Arguments that several commands share."""

import sys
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
DEFAULT_EXPERIMENTS = "main,own"
Folder = Annotated[Path, typer.Argument(metavar="DIR", help="A run folder.")]


def know_study(*runs: Path) -> None:
    """Register the experiments of the study folder and of these runs, and warn of any unknown one."""
    from analysis.tables.outcome import unknown_records
    from experiments import registry
    from nicbench.readiness import study_folder
    from store.folder import RunFolder

    registry.add_study(study_folder.find(), workloads=False)
    for run in map(RunFolder, runs):
        registry.add_run(run)
        for name in sorted(set(run.experiments()) - set(registry.descriptions())):
            print(unknown_records(name), file=sys.stderr)
