"""What each derived file was made from, by content, and so whether it is still current.

A job is a kind and a name: `tables` and `speed`, or `report` and "". Its stamp lies in the run
folder, so it holds when the folder is copied or built from elsewhere. No file's time is looked at.
This loads no pandas.
"""

import functools
import json
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from experiments import registry
from store.files import checksum
from store.folder import RunFolder
from store.records import digest

ROOT = Path(__file__).resolve().parents[2]
VERDICTS = ("answer", "advice", "best", "control", "unjudged", "claims", "checks", "timing")
DOCUMENTS = {"paper": "paper/paper.pdf", "report": "report.html"}
OVERVIEW = "overview"
_SOURCES = {".py", ".yaml", ".typ", ".j2", ".html", ".css", ".js", ".tex"}
_ANALYSIS = ("store", "parsers", "experiments", "analysis", "data")
_CODE = {
    **dict.fromkeys(["tables", "verdicts"], _ANALYSIS),
    "figures": (*_ANALYSIS, "figures"),
    **dict.fromkeys(DOCUMENTS, (*_ANALYSIS, "figures", "paper")),
}
Job = tuple[str, str]


def outputs(kind: str, name: str = "") -> list[str]:
    """Those that a job always makes, within the run folder."""
    if kind == "tables":
        return [f"tables/{name}{table}.csv" for table in ("", "-summary", "-trials")]
    if kind == "verdicts":
        return [f"tables/{table}.csv" for table in VERDICTS]
    return [f"figures/{name}.json" if kind == "figures" else DOCUMENTS[kind]]


class Stamps:
    def __init__(self, folder: RunFolder, settings: Mapping[str, object] | None = None) -> None:
        """`settings` are those that matter, by kind of job. Without them, any will do.

        The records are read once: make another of these when they may have changed.
        """
        self._folder = folder
        self._settings = settings
        self._records: dict[str, str] = {}

    def jobs(self) -> list[Job]:
        """All that could be built from the records, each after those that it needs."""
        names = self._experiments
        drawn = [("figures", name) for name in (OVERVIEW, *names)]
        tables = [("tables", name) for name in names]
        return [*tables, ("verdicts", ""), *drawn, *((kind, "") for kind in DOCUMENTS)]

    def out_of_date(self) -> list[str]:
        """Files that exist, and that are not what the records and the code would give now."""
        found = []
        for job in self.jobs():
            present = [file for file in self.files(*job) if (self._folder.path / file).exists()]
            found += present if present and not self.holds(*job) else []
        return found

    def holds(self, kind: str, name: str = "") -> bool:
        said = self._said(kind, name)
        return bool(
            said
            and self._folder.exists()
            and (self._settings is None or said["settings"] == digest(self._settings.get(kind)))
            and said["code"] == code(*_CODE[kind])
            and said["manifest"] == self._manifest(kind)
            and said["records"] == {each: self._digest(each) for each in self._read_by(kind, name)}
            and self._facts.items() >= said["facts"].items()
            and said["files"] == self._contents(kind, name)
        )

    def made_from(self, kind: str, name: str = "") -> dict[str, Any]:
        """Ask before the job runs. All but `tables` read the stored tables, however old those are."""
        if kind == "tables":
            records = {name: self._digest(name)}
        else:
            records = {
                each: self._said("tables", each).get("records", {}).get(each)
                for each in self._read_by(kind, name)
            }
        return {
            "settings": digest((self._settings or {}).get(kind)),
            "code": code(*_CODE[kind]),
            "manifest": self._manifest(kind),
            "records": records,
            "facts": self._facts,
        }

    def write(self, kind: str, name: str, made_from: Mapping[str, Any], path: Path) -> None:
        for older in self._present(kind, name):
            older.unlink()
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps({**made_from, "files": self._contents(kind, name)}, indent=1))

    def path(self, kind: str, name: str = "") -> Path:
        """The stamp if it holds, or else a name for the next, which no file has."""
        present = self._present(kind, name)
        if self.holds(kind, name):
            return present[0]
        return self._base(kind, name) / digest([path.name for path in present], 6)

    def files(self, kind: str, name: str = "") -> list[str]:
        """Its outputs, with those that depend on the data."""
        return list(dict.fromkeys([*outputs(kind, name), *self._further(kind, name)]))

    def _further(self, kind: str, name: str) -> Iterator[str]:
        root = self._folder.path
        if kind == "paper":
            yield from ("paper/numbers.tex", "paper/example.tex")
        if kind == "figures":
            for item in _loaded(root / f"figures/{name}.json").get("items", ()):
                yield from item["files"].values()

    def _contents(self, kind: str, name: str) -> dict[str, str | None]:
        return {file: _checksum(self._folder.path / file) for file in self.files(kind, name)}

    def _read_by(self, kind: str, name: str) -> list[str]:
        if kind in ("tables", "figures"):
            return [name] * (name != OVERVIEW)
        return self._experiments

    @functools.cached_property
    def _experiments(self) -> list[str]:
        registry.add_run(self._folder)
        return [name for name in self._folder.experiments() if name in registry.descriptions()]

    def _digest(self, experiment: str) -> str:
        if experiment not in self._records:
            launches = sorted(self._folder.raw.glob(f"launches/{experiment}.*.json"))
            own = [self._folder.checksums(experiment), list(map(_checksum, launches))]
            self._records[experiment] = digest([own, rules(self._folder, experiment)], 32)
        return self._records[experiment]

    def _manifest(self, kind: str) -> str:
        """Its settings change with every run, and mean nothing to one experiment's own files."""
        whole = asdict(self._folder.manifest())
        if kind in ("tables", "figures"):
            inventory = whole["config"].get("inventory", {})
            entries = [inventory.get("client"), inventory.get("server")]
            entries += inventory.get("nics", {}).values()
            public = [entry["public"] for entry in entries if entry and entry.get("public")]
            return digest([public, *map(whole.get, ("testbed", "devices", "emulated", "imported"))])
        return digest(
            [whole, sorted(path.name for path in self._folder.raw.glob("launches/[!.]*"))]
        )

    @functools.cached_property
    def _facts(self) -> dict[str, str | None]:
        return {path.stem: _checksum(path) for path in sorted(self._folder.raw.glob("facts/[!.]*"))}

    def _said(self, kind: str, name: str) -> dict[str, Any]:
        present = self._present(kind, name)
        return _loaded(present[0]) if len(present) == 1 else {}

    def _present(self, kind: str, name: str) -> list[Path]:
        return sorted(self._base(kind, name).glob("[!.]*"))

    def _base(self, kind: str, name: str) -> Path:
        return self._folder.path / "logs" / "stamps" / "-".join(filter(None, [kind, name]))


def _loaded(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}


def _checksum(path: Path) -> str | None:
    try:
        return checksum(path)
    except OSError:
        return None


def rules(folder: RunFolder, experiment: str) -> str:
    """A digest of what a study's own experiment is read by. Ours are read by `code`."""
    return "" if registry.is_shipped(experiment) else registry.fingerprint(folder, experiment)


def code(*folders: str) -> str:
    """A digest of the sources in some of the project's folders."""
    return digest([_sources(ROOT / folder) for folder in folders or _ANALYSIS])


@functools.cache
def _sources(folder: Path) -> list[str | None]:
    # The recorded run in data/ may have had its own documents built.
    kinds = {".yaml"} if folder == ROOT / "data" else _SOURCES
    return [_checksum(path) for path in sorted(folder.rglob("[!.]*")) if path.suffix in kinds]
