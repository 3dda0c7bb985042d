"""`nicbench status DIR`."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from nicbench.commands.arguments import Folder
from store import invocation

if TYPE_CHECKING:
    from nicbench.engine.status import Status

_MAX_CAUSES_SHOWN = 8


def command(
    folder: Folder,
    as_json: Annotated[
        bool,
        typer.Option(
            "--json",
            help="Print JSON, with the keys state, done, planned, left_s, trial and failures.",
        ),
    ] = False,
) -> None:
    """Show how far a run has come, and whether it is still running."""
    from analysis.tables.redaction import RedactedFolder
    from nicbench.engine import status
    from nicbench.engine.progress import printable_lines

    current = status.read(RedactedFolder(folder))
    if as_json:
        experiments = {
            name: {"done": each.done, "planned": each.planned, "complete": each.complete}
            for name, each in current.experiments.items()
        }
        print(json.dumps(vars(current) | {"experiments": experiments}, indent=1))
    else:
        print(printable_lines("\n".join(_lines(current, folder))))


def _lines(status: "Status", folder: Path) -> Iterator[str]:
    from nicbench.engine.progress import duration
    from nicbench.engine.status import LOG

    about = "" if all(each.exact for each in status.experiments.values()) else "about "
    left = "" if status.left_s is None else f", about {duration(status.left_s)} left"
    yield f"{folder}: {status.state}, {status.done:,} of {about}{status.planned:,} trials done{left}."
    if status.trial:
        yield f"Now: {status.trial}"
    elif status.message:
        yield status.message
    if len(status.experiments) > 1:
        for name, each in status.experiments.items():
            yield f"  {name:<12}{each.done:>7,} of {each.planned:,}"
    if status.failures:
        yield f"Failed trials: {sum(status.failures.values()):,}"
        causes = list(status.failures.items())
        yield from (f"  {count:,} in {cause}" for cause, count in causes[:_MAX_CAUSES_SHOWN])
        if len(causes) > _MAX_CAUSES_SHOWN:
            yield "  Add --json to see the other causes."
    if status.state == "running":
        yield f"To stop it: {invocation.command('stop', folder)}"
    elif status.state != "finished":
        yield "To go on, repeat the command that started the run."
    if (folder / LOG).exists():
        yield f"The output of detached runs is in {folder / LOG}"
