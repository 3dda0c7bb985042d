"""Empty files whose names say with what code and settings a job last ran.

Snakemake's own memory of that lies in the working folder, and is lost when a run folder is moved
or built from elsewhere. Stamps lie in the run folder. A job's stamp is its last output.
"""

import hashlib
from pathlib import Path

from store.records import digest

ROOT = Path(__file__).resolve().parent.parent
_SOURCES = {".py", ".yaml", ".typ", ".j2", ".html", ".css", ".js", ".tex"}


def stamp(run_folder: Path, name: str, settings: object, *, intact: bool = True) -> str:
    """The stamp to ask for: the present one if it still holds, or else one that does not exist."""
    folder, prefix = run_folder / "logs" / "stamps", f"{name}.{digest(settings)}"
    present = sorted(folder.glob(f"{prefix}.*"))
    if present and intact:
        return str(present[0])
    return str(folder / f"{prefix}.{digest([path.name for path in present], 6)}")


def code(*folders: str) -> str:
    """A digest of the sources in some of the project's folders."""
    found = hashlib.sha256()
    for folder in folders:
        for path in sorted((ROOT / folder).rglob("*")):
            # The recorded run in data/ may have had its own documents built.
            if path.suffix in ({".yaml"} if folder == "data" else _SOURCES):
                found.update(path.read_bytes())
    return found.hexdigest()


def set_only(stamp: str) -> None:
    path = Path(stamp)
    for older in path.parent.glob(f"{path.name.partition('.')[0]}.*"):
        older.unlink()
    path.touch()
