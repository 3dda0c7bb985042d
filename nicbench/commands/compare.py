"""`nicbench compare DIR…`."""

import tempfile
from pathlib import Path
from typing import Annotated

import typer

from nicbench.commands.arguments import know_study
from store.errors import UserError
from store.outputs import Outputs

#: Apart from 1 and 2, which a mistake in the call gives.
REGRESSION = 3


def command(
    folders: Annotated[
        list[Path], typer.Argument(metavar="DIR...", help="Runs. The first is the baseline.")
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="For tables and figures.")] = Path(
        "comparison"
    ),
    pair: Annotated[
        list[str] | None,
        typer.Option(metavar="NEW=OLD", help="Hold a device against this one of the baseline."),
    ] = None,
    levels: Annotated[
        str | None,
        typer.Option(
            metavar="FACTOR=A,B",
            help="Compare levels of a factor, such as workers=1,2: in one run, or one in each run.",
        ),
    ] = None,
    fail_on_regression: Annotated[
        bool, typer.Option("--fail-on-regression", help=f"Exit with {REGRESSION} on a regression.")
    ] = False,
    threshold: Annotated[
        float, typer.Option(metavar="PERCENT", help="The least change that is a regression.")
    ] = 5,
    everything: Annotated[bool, typer.Option("--all", help="Print every result.")] = False,
    figures: Annotated[bool, typer.Option(help="Draw the runs on the same axes.")] = True,
) -> None:
    """Put runs, or levels of a factor, side by side: ratios, overlaid figures, and what else differs."""
    from analysis.compare import compare, terminal
    from figures.kit import compare as overlaid

    chosen = dict(each.partition("=")[::2] for each in pair or ())
    if len(chosen) != len(pair or ()) or not all(chosen.values()):
        raise UserError("write --pair NEW=OLD, such as bf3=mellanox, once for each device.")
    know_study(*folders)
    _check_place(out)
    comparison = compare(folders, threshold=threshold / 100, pair=chosen, levels=levels)
    terminal.show(comparison, everything=everything)
    with tempfile.TemporaryDirectory(prefix="nicbench-") as name:
        staging = Path(name)
        comparison.write(staging)
        drawn = overlaid.build(comparison, staging / "figures") if figures else []
        _publish(staging, out)
    print(f"Wrote comparison.csv, testbeds.csv, warnings.csv and {len(drawn)} figures to {out}")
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
