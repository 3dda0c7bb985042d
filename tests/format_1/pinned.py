"""A digest of each column of each table, for runs that a release stored or imported.

After a change that is meant to alter a number or a verdict, say so in CHANGELOG.md, and write the
digests again with `python -m tests.format_1.pinned ../shared`.
"""

import csv
import json
import shutil
import sys
import tempfile
from pathlib import Path

from analysis import verdict_tables
from analysis.importers import import_logs
from analysis.run import Run
from store.records import digest

HERE = Path(__file__).parent
DIGESTS = HERE / "tables.json"
STORED = {
    "example": HERE.parents[1] / "data/example-run",
    "study": HERE / "study-run.tar.gz",
    "capacity": HERE / "capacity-run.tar.xz",
}
IMPORTED = ("smartnic-crypto", "tls-offloading")
#: These hold sentences, whose wording is free to change.
PROSE = {"sentence", "note", "message", "reason", "warning", "statement", "quantity", "expected"}
PROSE |= {"limit_evidence", "differences"}


def build(name, folder, shared=None):
    """Build a run's tables in `folder`, which must not exist yet."""
    if name in IMPORTED:
        import_logs(shared / "published" / name, folder)
    elif STORED[name].is_dir():
        shutil.copytree(STORED[name] / "raw", folder / "raw")
    else:
        shutil.unpack_archive(STORED[name], folder, filter="data")
        shutil.rmtree(folder / "tables", ignore_errors=True)
    run = Run(folder)
    for experiment in run.experiments:
        run.write_tables(experiment)
    verdict_tables.write(Run(folder, stored=True))
    return folder / "tables"


def digests(tables):
    found = {}
    # The answer puts best.csv into sentences, whose number and order are free to change.
    for path in sorted(set(tables.glob("*.csv")) - {tables / "answer.csv"}):
        with path.open(newline="") as file:
            names, *rows = csv.reader(file)
        for index, name in enumerate(names):
            if rows and name not in PROSE:
                found[f"{path.stem}.{name}"] = digest([_rounded(row[index]) for row in rows], 8)
    return found


def _rounded(cell):
    """The last digits of a p-value differ from one processor to the next."""
    try:
        return f"{float(cell):.7g}"
    except ValueError:
        return cell


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        runs = {
            name: digests(build(name, Path(scratch, name), Path(sys.argv[1])))
            for name in (*STORED, *IMPORTED)
        }
    DIGESTS.write_text(json.dumps(runs, indent=0) + "\n")
