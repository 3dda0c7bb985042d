"""The jobs that build from the records, and the stamps that tell whether their files are current.

Snakemake compares the times of files, and keeps its notes on a job in the working directory. Neither
survives a copied run folder, a build from another directory or a clock that was set back, and
neither shows a record or a table that was edited in place. So each job leaves a stamp in the run
folder: a digest of the records, code and settings that it used, and the checksums of its files.

The Snakefile loads this module, so it does not import pandas.
"""

import functools
import json
import os
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from experiments import registry
from paper import flame_graph
from paper.pdflatex import Basis
from store.files import checksum
from store.folder import RunFolder
from store.records import digest

ROOT = Path(__file__).resolve().parents[1]
VERDICT_TABLES = (
    "answer",
    "advice",
    "best",
    "control",
    "unjudged",
    "claims",
    "checks",
    "timing",
    "health",
)
#: The verdicts' job makes it only for a run with profiled trials.
PROFILE_TABLE = "tables/profile.shares.csv"
DOCUMENTS = {"paper": "paper/paper.pdf", "report": "report.html"}
#: Stands in for an experiment's name in the job that draws the figures of no experiment.
OVERVIEW = "overview"

_TABLE_CODE = ("store", "parsers", "experiments", "analysis", "data", "nicbench", "workflow")
#: For each kind of job, the project's folders whose files bear on its outputs.
_CODE = {
    "tables": _TABLE_CODE,
    "verdicts": _TABLE_CODE,
    "figures": (*_TABLE_CODE, "figures"),
    "paper": (*_TABLE_CODE, "figures", "paper"),
    "report": (*_TABLE_CODE, "figures", "paper"),
}
#: `data/example-run` is a run folder, and the wheel has the other folders in `nicbench/tree`.
_NOT_CODE = ("__pycache__", "example-run", "tree")


@dataclass(frozen=True)
class Job:
    """One step of building. Its paths are relative to the run folder."""

    #: `tables`, `verdicts`, `figures`, `paper` or `report`.
    kind: str
    #: The experiment whose tables or figures it makes.
    experiment: str = ""

    @property
    def outputs(self) -> list[str]:
        """The files that it makes whatever the data."""
        if self.kind == "tables":
            return [f"tables/{self.experiment}{end}.csv" for end in ("", "-summary", "-trials")]
        if self.kind == "verdicts":
            return [f"tables/{table}.csv" for table in VERDICT_TABLES]
        if self.kind == "figures":
            return [f"figures/{self.experiment}.json"]
        return [DOCUMENTS[self.kind]]

    @property
    def stamp(self) -> str:
        name = f"{self.kind}_{self.experiment}" if self.experiment else self.kind
        return f"logs/stamps/{name}.json"

    def settings(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """Return the settings that bear on this job, out of the figures' settings and `margin`."""
        if self.kind == "tables":
            return {}
        if self.kind == "verdicts":
            return {"margin": given.get("margin")}
        unused = {"figures": ("margin", "title", "authors"), "report": ("authors",)}
        return {name: it for name, it in given.items() if name not in unused.get(self.kind, ())}


class Stamps:
    """Reads and writes the stamps of one run folder.

    It reads the records once, so make a new one when they may have changed.
    """

    def __init__(self, folder: RunFolder, settings: Mapping[str, Any] | None = None) -> None:
        self._folder = folder
        self._settings = settings or {}
        #: Given an experiment, returns the checksum of each of its records by name.
        self.record_checksums = functools.cache(folder.checksums)
        self._expected_digest: Callable[[Job], str] = functools.cache(
            lambda job: self._digest(job, self._expected_digest)
        )

    def jobs(self) -> list[Job]:
        """Return every job that the records allow, each after the jobs whose files it reads."""
        if not self._folder.exists():
            return []
        return [*self._jobs_before(Job("report")), *map(Job, DOCUMENTS)]

    def is_current(self, job: Job) -> bool:
        """Return whether the job's files are what the records, code and settings would give now."""
        stamp = self._read(job)
        if not stamp or stamp["made_from"] != self._expected_digest(job):
            return False
        root = self._folder.path
        unchanged = all(_checksum(root / file) == was for file, was in stamp["checksums"].items())
        basis = stamp.get("basis")
        return unchanged and (not basis or Basis(**basis).still_holds(root / "paper"))

    def out_of_date(self) -> list[str]:
        """Return the files that exist and are not current."""
        stale_files = (
            file for job in self.jobs() if not self.is_current(job) for file in self.files(job)
        )
        return [file for file in stale_files if (self._folder.path / file).exists()]

    def files(self, job: Job) -> list[str]:
        """Return the job's outputs, and the further files that it made and that nobody edits."""
        if job.kind == "paper":
            return [*job.outputs, "paper/numbers.tex"]
        if job.kind == "verdicts":
            return [*job.outputs, PROFILE_TABLE]
        if job.kind == "figures":
            items = _read_json(self._folder.path / job.outputs[0]).get("items", ())
            return [*job.outputs, *(file for item in items for file in item["files"].values())]
        return job.outputs

    def made_from(self, job: Job) -> str:
        """Return the digest for the stamp of a job that is about to run.

        The job reads the stored tables and figures, which a detached run may have left behind. So
        this takes their digests from their stamps, and not from the records.
        """
        return self._digest(job, lambda earlier: self._read(earlier).get("made_from", ""))

    def write(self, job: Job, made_from: str, basis: Basis | None = None) -> None:
        """Stamp the files that the job has just made. The paper's job also has a `basis`."""
        root = self._folder.path
        # Facts are listed one by one: a damaged file must show, but a new one changes nothing.
        facts = [str(path.relative_to(root)) for path in sorted(root.glob("raw/facts/[!.]*"))]
        stamp = {
            "made_from": made_from,
            "checksums": {file: _checksum(root / file) for file in [*self.files(job), *facts]},
            "basis": basis and asdict(basis),
        }
        (root / job.stamp).parent.mkdir(parents=True, exist_ok=True)
        (root / job.stamp).write_text(json.dumps(stamp, indent=1))

    def code_digest(self, job: Job) -> str:
        """Return a digest of the job's code: ours, and that of a study's own experiment."""
        sources = [_folder_digest(name) for name in _CODE[job.kind]]
        if job.kind == "tables" and not registry.is_shipped(job.experiment):
            sources.append(registry.fingerprint(self._folder, job.experiment))
        return digest(sources)

    def _digest(self, job: Job, digest_of: Callable[[Job], str]) -> str:
        """Return a digest of all that the job reads. `digest_of` gives that of an earlier job."""
        parts = [
            self.code_digest(job),
            job.settings(self._settings),
            self._manifest(job),
            [digest_of(earlier) for earlier in self._jobs_before(job)],
        ]
        if job.kind == "tables":
            launches = sorted(self._folder.raw.glob(f"launches/{job.experiment}.*.json"))
            parts += [self.record_checksums(job.experiment), list(map(_checksum, launches))]
        if job.kind == "report" and (self._folder.path / PROFILE_TABLE).exists():
            parts.append(["flamegraph.pl"] if flame_graph.program() else [])
        return digest(parts, 32)

    def _jobs_before(self, job: Job) -> list[Job]:
        """Return the jobs whose files this one reads."""
        if job.kind == "tables" or job.experiment == OVERVIEW:
            return []
        if job.kind == "figures":
            return [Job("tables", job.experiment)]
        tables = [Job("tables", name) for name in self._experiments]
        if job.kind == "verdicts":
            return tables
        figures = [Job("figures", name) for name in (OVERVIEW, *self._experiments)]
        return [*tables, Job("verdicts"), *figures]

    def _manifest(self, job: Job) -> list[object]:
        """Return what the job reads of the manifest.

        The manifest's settings change with every run, and mean nothing to one experiment's files.
        """
        manifest = asdict(self._folder.manifest())
        if not job.experiment:
            return [manifest, sorted(path.name for path in self._folder.raw.glob("launches/[!.]*"))]
        inventory = manifest["config"].get("inventory", {})
        named = [*inventory.get("clients", {}).values(), *inventory.get("nics", {}).values()]
        hosts = [inventory.get("client"), inventory.get("server"), *named]
        public = [host["public"] for host in hosts if host and host.get("public")]
        return [public, *(manifest[key] for key in ("testbed", "devices", "emulated", "imported"))]

    @functools.cached_property
    def _experiments(self) -> list[str]:
        registry.add_run(self._folder)
        return [name for name in self._folder.experiments() if name in registry.descriptions()]

    def _read(self, job: Job) -> dict[str, Any]:
        return _read_json(self._folder.path / job.stamp)


def _read_json(path: Path) -> dict[str, Any]:
    """Return the file's mapping, or an empty one if the file is missing or damaged."""
    try:
        return dict(json.loads(path.read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}


def _checksum(path: Path) -> str | None:
    try:
        return checksum(path)
    except OSError:
        return None


@functools.cache
def _folder_digest(name: str) -> str:
    """Return a digest of the files in one of the project's folders, but for hidden ones."""
    in_wheel = name == "nicbench" and not (ROOT / name).exists()
    checksums = []
    for folder, subfolders, files in os.walk(ROOT.parent if in_wheel else ROOT / name):
        subfolders[:] = sorted(sub for sub in subfolders if sub[0] != "." and sub not in _NOT_CODE)
        checksums += [_checksum(Path(folder, file)) for file in sorted(files) if file[0] != "."]
    return digest(checksums)
