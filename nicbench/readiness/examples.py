"""The examples that `nicbench init` copies into a study folder."""

from collections.abc import Iterable
from pathlib import Path

from store.errors import UserError, unknown

FOLDER = Path(__file__).resolve().parents[1] / "examples"
#: A `style.yaml` that is all comments.
STYLE = FOLDER / "style.yaml"


def known() -> dict[str, Path]:
    """By name: a workload's file, or an experiment's folder."""
    return {path.stem: path for path in sorted(FOLDER.glob("*/[!._]*"), key=lambda it: it.stem)}


def files(names: Iterable[str]) -> dict[str, str]:
    """The text of each file of these examples, by its path in a study folder. `all` takes each."""
    paths: list[Path] = []
    for name in filter(None, (part.strip() for each in names for part in each.split(","))):
        if name not in (*known(), "all"):
            raise UserError(f"--example: {unknown('example', name, [*known(), 'all'])}")
        for found in known().values() if name == "all" else [known()[name]]:
            paths += sorted(found.glob("[!.]*.*")) if found.is_dir() else [found]
    return {path.relative_to(FOLDER).as_posix(): path.read_text("utf-8") for path in paths}
