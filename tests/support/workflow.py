"""`snakemake` from the root of the clone."""

import csv
import re
import subprocess
import sys

from tests.support.lab import ROOT


def snakemake(results, *arguments, config=(), cwd=ROOT, **options):
    command = [sys.executable, "-m", "snakemake", *arguments, "--config", "effort=smoke"]
    done = subprocess.run(
        [*command, f"results={results}", *config],
        cwd=cwd,
        capture_output=True,
        text=True,
        **options,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def rows(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def planned(results, *arguments, **options):
    said = snakemake(results, "-n", *arguments, **options)
    return set(re.findall(r"^(?:local)?(?:rule|checkpoint) (\w+_\w+):$", said, re.MULTILINE))
