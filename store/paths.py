"""Finding the files that users name. None is passed over for the spelling of its name."""

import difflib
import re
from pathlib import Path

from store.errors import UserError

#: Notepad adds the .txt, and Windows hides it.
_YAML_NAME = re.compile(r"(?P<stem>.+)\.ya?ml(\.txt)?", re.IGNORECASE)


def expand_home(path: object) -> Path:
    """Return a path with its leading `~` or `~user` filled in."""
    try:
        return Path(str(path)).expanduser()
    except RuntimeError:
        home = Path(str(path)).parts[0]
        raise UserError(f"{path}: there is no home folder {home} on this machine.") from None


def yaml_files(folder: Path, name: str | None = None) -> dict[str, Path]:
    """Return a folder's YAML files by their names without the ending: all, or those of one `name`.

    `name` is in small letters, and matches in any case. A misspelt ending is refused, and so are
    two files of one name.
    """
    found: dict[str, Path] = {}
    for path in sorted(folder.glob("[!.]*")):
        match = _YAML_NAME.fullmatch(path.name)
        stem = match["stem"] if match else path.stem
        if name not in (None, stem.lower()) or path.is_dir():
            continue
        if match and found.setdefault(name or stem, path) != path:
            raise UserError(f"{found[name or stem]} and {path} are both there; keep one")
        ending = path.suffix[1:].lower()
        if not match and ending.isalpha() and difflib.get_close_matches(ending, ["yaml"], 1, 0.7):
            raise UserError(f"{path}: rename it to {stem}.yaml, or it cannot be used")
    return found


def yaml_file(folder: Path, name: str) -> Path | None:
    """Return a folder's `<name>.yaml`, also if it is called `<Name>.yml` or the like."""
    return yaml_files(folder, name).get(name)
