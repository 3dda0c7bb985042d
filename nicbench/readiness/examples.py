"""The examples that `nicbench init` copies into a study folder."""

from collections.abc import Iterable
from pathlib import Path

from store.errors import UserError, unknown

_EXAMPLES = Path(__file__).resolve().parents[1] / "examples"
#: A `style.yaml` that is all comments.
STYLE = _EXAMPLES / "style.yaml"


def files(names: Iterable[str]) -> dict[str, str]:
    """Return the text of each file of these examples, by its path in a study folder.

    A name may be `all`, or several with commas between.
    """
    # An example is a workload's file, or an experiment's folder.
    known = dict(sorted((path.stem, path) for path in _EXAMPLES.glob("*/[!._]*")))
    paths: list[Path] = []
    for name in filter(None, (part.strip() for part in ",".join(names).split(","))):
        if name != "all" and name not in known:
            raise UserError(f"--example: {unknown('example', name, [*known, 'all'])}")
        for path in known.values() if name == "all" else [known[name]]:
            paths += sorted(path.glob("[!.]*.*")) if path.is_dir() else [path]
    return {path.relative_to(_EXAMPLES).as_posix(): path.read_text("utf-8") for path in paths}
