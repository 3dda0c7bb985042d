"""Runs one job that builds from the records.

Imports take most of a job's time, so each kind of job imports only what it needs.
"""

import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from analysis.run import Run
from analysis.tables.readings import Cache
from figures.kit.style import Style
from paper.pdflatex import Basis
from store.folder import RunFolder
from workflow.stamps import Job, Stamps


def build(job: Job, results: Path, settings: Mapping[str, Any]) -> None:
    """Make and stamp the job's files in the run folder `results`. Its inputs must have been built."""
    run = Run(results, stored=job.kind != "tables", margin=settings.get("margin"))
    # Not `run.folder`, which redacts the manifest: the stamp is checked against the stored one.
    stamps = Stamps(RunFolder(results), settings)
    made_from = stamps.made_from(job)
    with run.folder.outputs.replacing(results / file for file in job.outputs):
        basis = _make(job, run, stamps, settings)
    stamps.write(job, made_from, basis)


def _make(job: Job, run: Run, stamps: Stamps, settings: Mapping[str, Any]) -> Basis | None:
    if job.kind == "tables":
        cache = Cache(stamps.code_digest(job), stamps.record_checksums(job.experiment))
        run.write_tables(job.experiment, cache)
    elif job.kind == "verdicts":
        from analysis import verdict_tables

        verdict_tables.write(run)
    elif job.kind == "figures":
        from figures.kit import build

        build.build(run, job.experiment, Style.from_config(settings))
        _copy_pictures(run.path, job.experiment, stamps.files(job))
    elif job.kind == "paper":
        from paper import pdf

        return pdf.build(run, Style.from_config(settings))
    else:
        from paper import report

        report.build(run, Style.from_config(settings))
    return None


def _copy_pictures(results: Path, experiment: str, files: list[str]) -> None:
    """Gather the PNG files for `snakemake --report`, which cannot know the figures' names."""
    pictures = results / "logs" / "pictures" / experiment
    pictures.mkdir(parents=True, exist_ok=True)
    for file in files:
        if file.endswith(".png"):
            shutil.copy(results / file, pictures)
