"""Finds and reads a study's `workloads/<name>.yaml`."""

from collections.abc import Collection
from pathlib import Path

from experiments.sources import Source


def of_study(study: Path, known: Collection[str]) -> dict[str, Source]:
    return {}
