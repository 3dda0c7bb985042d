"""`nicbench import SOURCE --results DIR`."""

import shlex
from collections import Counter
from pathlib import Path
from typing import Annotated

import typer


def command(
    source: Annotated[Path, typer.Argument(help="A study's logs: a folder, or a .zip of one.")],
    results: Annotated[Path, typer.Option(metavar="DIR", help="The run folder to make.")],
) -> None:
    """Turn a published study's logs into a run folder."""
    from analysis.importers import import_logs

    outcome = import_logs(source, results)
    records = outcome.study.records
    done = "Imported into" if outcome.written else "Nothing to do: these logs are in"
    print(f"{done} {results}:")
    for experiment in dict.fromkeys(record.experiment for record in records):
        own = [record for record in records if record.experiment == experiment]
        counts = Counter(record.outcome for record in own)
        others = "".join(f", {n} {status}" for status, n in counts.items() if status != "ok")
        devices = ", ".join(sorted({record.device for record in own}))
        print(f"  {experiment:<8}{len(own):>6} trials on {devices}{others}")
    print(f"Next: nicbench run tables figures --config {shlex.quote(f'results={results}')}")
