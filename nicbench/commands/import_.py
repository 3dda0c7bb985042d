"""`nicbench import SOURCE --results DIR`."""

import shlex
from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from store.errors import printable

_MAX_NOTES = 20


def command(
    source: Annotated[
        Path,
        typer.Argument(
            help="A .csv sheet that lists your logs, or a published study's: a folder, or a .zip of one."
        ),
    ],
    results: Annotated[Path, typer.Option(metavar="DIR", help="The run folder to make.")],
) -> None:
    """Turn your own logs, or a published study's, into a run folder.

    A sheet has the columns file, experiment, device and placement, and one for each factor that
    the logs do not tell.
    """
    from analysis.importers import import_logs

    imported = import_logs(source, results)
    records = imported.study.records
    done = "Imported into" if imported.written else "Nothing to do: these logs are in"
    print(f"{done} {results}:")
    for experiment in dict.fromkeys(record.experiment for record in records):
        own = [record for record in records if record.experiment == experiment]
        counts = Counter(record.outcome for record in own)
        others = "".join(f", {n} {status}" for status, n in counts.items() if status != "ok")
        devices = ", ".join(sorted({record.device for record in own}))
        print(f"  {experiment:<10}{len(own):>6} trials on {devices}{others}")
    notes = imported.study.notes
    for note in notes[:_MAX_NOTES]:
        print(f"  note: {printable(note)}")
    if len(notes) > _MAX_NOTES:
        print(f"  ... and {len(notes) - _MAX_NOTES} more notes; checks.csv will have every warning")
    print(f"Next: nicbench run tables figures --config {shlex.quote(f'results={results}')}")
