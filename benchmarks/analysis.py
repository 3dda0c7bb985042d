"""Time and memory of what is built from the records, as a run grows.

    python -m benchmarks.analysis [RECORDS ...] [--steps STEP ...]

The default is 2700 27000: paper effort on one card, and ten times that. The folders are temporary,
and hold copies of the example run's records, so the tools' output is parsed, and measures nothing.
"""

import argparse
import contextlib
import itertools
import os
import random
import resource
import shutil
import sys
import tempfile
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path

import psutil

from store.folder import RunFolder
from store.records import Record
from tests.support.lab import ROOT, command

#: Of 2,700 records at paper effort.
SHARES = {"speed": 1260, "vpn": 80, "radius": 960, "https": 400}
STEPS = {
    "tables": "run tables --config results=run",
    "one-more": "run tables --config results=run",
    "status": "status run",
    "figures": "run figures --config results=run",
    "report": "run report --config results=run",
    "bundle": "bundle run",
}
TARGETS = "Targets: one-more 5 s and status 1 s at 27,000; time linear, and under 2 GB at 270,000."


def replicate(path: Path, count: int) -> Record:
    """Gives a further record of the experiment with the most rows, which is not added."""
    source, copy = RunFolder(ROOT / "data/example-run"), RunFolder(path)
    copy.write_manifest(replace(source.manifest(), testbed="synthetic"))
    shutil.copytree(source.raw / "facts", copy.raw / "facts")
    for experiment, share in SHARES.items():
        records = list(source.records(experiment))
        random.Random(0).shuffle(records)
        made: Counter[str] = Counter()
        for record in itertools.islice(itertools.cycle(records), count * share // 2700):
            made[record.point] += 1
            copy.add(replace(record, repetition=made[record.point]), sync=False)
        (launch,) = source.launches(experiment)
        copy.add_launch(launch)
        copy.add_finish(replace(source.finish(launch), records=made.total()))
    return replace(next(source.records("radius")), repetition=count)


def cpu_s() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def timed(folder: Path, arguments: str) -> tuple[float, float, int]:
    """Wall and CPU seconds, and the peak of the resident bytes of all of its processes."""
    log = folder / "benchmark.log"
    started, before, peak = time.perf_counter(), cpu_s(), 0
    with log.open("w") as output:
        process = psutil.Popen(
            command(*arguments.split()), cwd=folder, stdout=output, stderr=output
        )
        while process.poll() is None:
            with contextlib.suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(each.memory_info().rss for each in family))
            time.sleep(0.05)
    if process.returncode:
        sys.exit(log.read_text())
    return time.perf_counter() - started, cpu_s() - before, peak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("records", type=int, nargs="*", default=[2700, 27000])
    parser.add_argument("--steps", nargs="+", choices=STEPS, default=list(STEPS))
    asked = parser.parse_args()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    for count in asked.records:
        with tempfile.TemporaryDirectory(prefix="nicbench-synthetic-") as name:
            further = replicate(Path(name, "run"), count)
            for step in asked.steps:
                if step == "one-more":
                    RunFolder(Path(name, "run")).add(further)
                wall, cpu, peak = timed(Path(name), STEPS[step])
                figures = f"{wall:6.1f} s, {cpu:6.1f} s of CPU, {peak / 1e6:5.0f} MB"
                print(f"{count:>8,} records, {step:<9}{figures}", flush=True)
    print(TARGETS)


if __name__ == "__main__":
    main()
