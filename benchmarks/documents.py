"""How long the paper and the report take to build at paper effort, and how large they are.

    python -m benchmarks.documents

The folder is temporary, and its numbers measure nothing. It holds copies of the example run's
records, whose output goes into the report.
"""

import tempfile
import time
from pathlib import Path

from analysis.run import Run
from benchmarks.analysis import replicate
from figures.kit.style import Style
from paper import pdf, report
from tests.support.documents import prepared

TARGET_S = 5


def main() -> None:
    with tempfile.TemporaryDirectory(prefix="nicbench-synthetic-") as folder:
        path = Path(folder)
        replicate(path, 2700)
        run = prepared(path)
        print(f"{sum(map(run.folder.count, run.experiments)):,} records")
        for document in (pdf, report):
            started = time.perf_counter()
            built = document.build(Run(path, stored=True), Style())
            took_s = time.perf_counter() - started
            print(
                f"{built.name}: {took_s:.1f} s (target: {TARGET_S} s), {built.stat().st_size / 1e6:.1f} MB"
            )


if __name__ == "__main__":
    main()
