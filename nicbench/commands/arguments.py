"""Arguments that several commands share."""

import sys
from pathlib import Path
from typing import Annotated

import typer

Testbed = Annotated[
    str | None,
    typer.Argument(
        metavar="[TESTBED]",
        help="The hosts to use. Give the path of an inventory file or of a study folder. For an "
        "inventory in this folder, you can leave out `.yaml`. The default is "
        "inventory.yaml in this folder, or else `lab`, which emulates the hosts on this machine.",
        show_default=False,
    ),
]
Experiments = Annotated[
    str,
    typer.Option(
        metavar="NAMES",
        help="The names of the experiments, separated by commas. `main` stands for the main "
        "study's experiments, `companions` for five experiments from related studies, `own` "
        "for your own, and `all` for every one.",
    ),
]
DEFAULT_EXPERIMENTS = "main,own"
Folder = Annotated[
    Path, typer.Argument(metavar="DIR", help="The run folder, such as results/lab-quick.")
]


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
