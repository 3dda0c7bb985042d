"""Small files that say from what records, code and settings each job last built its outputs.

Snakemake's own memory of that lies in the working folder, and is lost when a run folder is moved
or built from elsewhere. Stamps lie in the run folder. Each job that builds has one among its outputs, and the
targets ask for it: for the present one if it still holds, or else for one that does not exist.
"""

import functools
import hashlib
import json
from dataclasses import asdict
from pathlib import Path

from figures.kit.style import Style
from store.folder import RunFolder
from store.records import digest

ROOT = Path(__file__).resolve().parent.parent
_SOURCES = {".py", ".yaml", ".typ", ".j2", ".html", ".css", ".js", ".tex"}


class Stamps:
    """A job is given as its kind, and what it is for: `tables`, `speed`."""

    def __init__(self, folder: RunFolder, style: Style) -> None:
        self._folder = folder
        self._style = style

    def path(self, kind: str, name: str = "") -> str:
        present = self._present(kind, name)
        if self.holds(kind, name):
            return str(present[0])
        return str(self._base(kind, name) / digest([path.name for path in present], 6))

    def _present(self, kind: str, name: str = "") -> list[Path]:
        return sorted(self._base(kind, name).glob("*"))

    def holds(self, kind: str, name: str = "") -> bool:
        said = [path.read_text() for path in self._present(kind, name)]
        files = self.figures(name) if kind == "figures" else []
        return bool(said) and said == [self.made_from(kind, name)] and all(map(Path.exists, files))

    def made_from(self, kind: str, name: str = "") -> str:
        parts = [self._testbed, _code("store", "parsers", "experiments", "analysis", "data")]
        if kind == "tables":
            parts += [len(self._folder.launches(name))]
        if kind not in ("tables", "verdicts"):
            parts += [asdict(self._style), _code("figures")]
        if kind not in ("tables", "figures"):
            parts += [
                {each: len(self._folder.launches(each)) for each in self._folder.experiments()}
            ]
        if kind in ("paper", "report"):
            parts += [_code("paper")]
        return digest(parts)

    def figures(self, name: str) -> list[Path]:
        """The files that an index lists."""
        try:
            items = json.loads((self._folder.path / f"figures/{name}.json").read_text())["items"]
        except (OSError, ValueError):
            return []
        return [self._folder.path / file for item in items for file in item["files"].values()]

    @functools.cached_property
    def _testbed(self) -> object:
        manifest = asdict(self._folder.manifest()) if self._folder.exists() else {}
        return [manifest.get(key) for key in ("testbed", "devices", "emulated")]

    def _base(self, kind: str, name: str) -> Path:
        return self._folder.path / "logs" / "stamps" / "-".join(filter(None, [kind, name]))


def write(stamp: str, made_from: str) -> None:
    path = Path(stamp)
    for older in path.parent.glob("*"):
        older.unlink()
    path.write_text(made_from)


@functools.cache
def _code(*folders: str) -> str:
    """A digest of the sources in some of the project's folders."""
    found = hashlib.sha256()
    for folder in folders:
        for path in sorted((ROOT / folder).rglob("*")):
            # The recorded run in data/ may have had its own documents built.
            if path.suffix in ({".yaml"} if folder == "data" else _SOURCES):
                found.update(path.read_bytes())
    return found.hexdigest()
