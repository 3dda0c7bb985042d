"""`nicbench import SOURCE --results DIR`."""

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from store import invocation, status_line
from store.errors import printable

_MAX_NOTES = 20


def command(
    source: Annotated[
        Path,
        typer.Argument(
            help="A .csv sheet that lists your own logs, or a folder or .zip with the logs of a "
            "published study."
        ),
    ],
    results: Annotated[Path, typer.Option(metavar="DIR", help="The run folder to make.")],
) -> None:
    """Turn your own logs, or a published study's, into a run folder.

    List your own logs in a .csv sheet. It has a row for each log, with the columns file,
    experiment, device and placement. Add a column for each factor that cannot be read from the
    logs themselves, such as the cipher.
    """
    from analysis import words
    from analysis.importers import import_logs

    with status_line.long_step("Importing the logs"):
        imported = import_logs(source, results)
    records = imported.study.records
    done = "Imported into" if imported.written else "These logs have been imported already, into"
    print(f"{done} {results}:")
    for experiment in dict.fromkeys(record.experiment for record in records):
        own = [record for record in records if record.experiment == experiment]
        counts = Counter(record.outcome for record in own)
        others = "".join(f"; {n} {status}" for status, n in counts.items() if status != "ok")
        devices = words.listed(sorted({record.device for record in own}))
        print(f"  {experiment:<10}{words.counted(len(own), 'trial'):>13} on {devices}{others}")
    notes = imported.study.notes
    for note in notes[:_MAX_NOTES]:
        print(f"  note: {printable(note)}")
    if len(notes) > _MAX_NOTES:
        more = words.counted(len(notes) - _MAX_NOTES, "more note")
        print(f"  ... and {more}. The report will list every warning.")
    build = invocation.command("run", "report", "--config", f"results={results}")
    print(f"To get the answer and the report, run: {build}")
