"""A run's tables and their stamps, without Snakemake."""

from store.folder import RunFolder
from workflow.building import build
from workflow.stamps import Stamps


def tables(results, settings=None):
    """Bring every table up to date, in this process."""
    stamps = Stamps(RunFolder(results), settings)
    for job in stamps.jobs():
        if job.kind in ("tables", "verdicts") and not stamps.is_current(job):
            build(job, results, settings or {})
