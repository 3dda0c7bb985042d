"""`nicbench compare DIR…`."""

import tempfile
from pathlib import Path
from typing import Annotated

import typer

from nicbench.commands.arguments import know_study
from store import status_line
from store.errors import UserError
from store.outputs import Outputs

#: Apart from 1 and 2, which a mistake in the call gives.
REGRESSION = 3


def command(
    folders: Annotated[
        list[Path],
        typer.Argument(metavar="DIR...", help="The run folders. The first is the baseline."),
    ],
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="Where to write the tables and figures.")
    ] = Path("comparison"),
    pair: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NEW=OLD",
            help="Compare the device NEW with the baseline's device OLD. Without this, "
            "devices are matched by name.",
        ),
    ] = None,
    levels: Annotated[
        str | None,
        typer.Option(
            metavar="FACTOR=A,B",
            help="Compare the levels of one factor, such as workers=1,2. Give one run that has them "
            "all, or one run for each level.",
        ),
    ] = None,
    fail_on_regression: Annotated[
        bool,
        typer.Option(
            "--fail-on-regression", help=f"Exit with status {REGRESSION} if there is a regression."
        ),
    ] = False,
    threshold: Annotated[
        float,
        typer.Option(
            metavar="PERCENT", help="How much worse a result must be to count as a regression."
        ),
    ] = 5,
    everything: Annotated[
        bool, typer.Option("--all", help="Print every result, and not just the largest changes.")
    ] = False,
    figures: Annotated[bool, typer.Option(help="Draw the runs on the same axes.")] = True,
) -> None:
    """Compare runs with each other, or the levels of one factor.

    It prints how each result changed and how the testbeds differ, and draws the runs together.
    """
    from analysis import words
    from analysis.compare import compare, terminal
    from figures.kit import compare as overlaid

    chosen = dict(each.partition("=")[::2] for each in pair or ())
    if len(chosen) != len(pair or ()) or not all(chosen.values()):
        raise UserError("write --pair NEW=OLD, such as bf3=mellanox, once for each device.")
    know_study(*folders)
    _check_place(out)
    comparison = compare(folders, threshold=threshold / 100, pair=chosen, levels=levels)
    terminal.show(comparison, everything=everything)
    with (
        tempfile.TemporaryDirectory(prefix="nicbench-") as name,
        status_line.long_step(f"Writing the comparison to {out}"),
    ):
        staging = Path(name)
        comparison.write(staging)
        drawn = overlaid.build(comparison, staging / "figures") if figures else []
        _publish(staging, out)
    drawings = words.counted(len(drawn), "figure")
    print(f"Wrote comparison.csv, testbeds.csv, warnings.csv and {drawings} to {out}")
    if fail_on_regression and comparison.regressions:
        raise typer.Exit(REGRESSION)
    if fail_on_regression and (untested := comparison.untested()):
        raise UserError(
            f"cannot test {untested[0]} for a regression: no point has two valid trials or more "
            "in both runs. Measure with more repetitions."
        )


def _publish(staging: Path, out: Path) -> None:
    """Copy the new files. The last comparison's figures go, or they could pass for this one's."""
    outputs = Outputs(out)
    outputs.remove(out.glob("figures/compare-*"))
    for path in sorted(staging.rglob("*")):
        if path.is_file():
            outputs.write(out / path.relative_to(staging), path.read_bytes())


def _check_place(out: Path) -> None:
    """Our tables all end with the column `emulated`."""
    for path in (out / f"{name}.csv" for name in ("comparison", "testbeds", "warnings")):
        if path.exists() and not path.read_bytes().partition(b"\n")[0].strip().endswith(
            b",emulated"
        ):
            raise UserError(f"{path} exists, and is not from `compare`. Give --out another folder.")
