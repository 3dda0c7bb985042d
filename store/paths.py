"""Finding the files that users name. None is passed over for the spelling of its name."""

import re
from pathlib import Path

from store.errors import UserError

#: Notepad adds the .txt, and Windows hides it.
_YAML_NAME = re.compile(r"(?P<stem>.+)\.ya?ml(\.txt)?", re.IGNORECASE)
_MISSPELT_ENDING = re.compile(r"\.([yaml]{3,5}|y[a-z]ml|ya[a-z]l|yam[a-z]{1,2})", re.IGNORECASE)


def expand_home(path: object) -> Path:
    """Return a path with its leading `~` or `~user` filled in."""
    try:
        return Path(str(path)).expanduser()
    except RuntimeError:
        home = Path(str(path)).parts[0]
        raise UserError(f"{path}: there is no home folder {home} on this machine.") from None


def abbreviated(path: str) -> str:
    """Return a path as a shared report may show it: from the present folder, or else from `~`."""
    for folder, short in ((Path.cwd(), Path()), (Path.home(), Path("~"))):
        if Path(path).is_relative_to(folder):
            return str(short / Path(path).relative_to(folder))
    return path


def yaml_files(folder: Path, name: str | None = None, *, one_each: bool = False) -> dict[str, Path]:
    """Return a folder's YAML files by their names without the ending: all, or those of one `name`.

    `name` is in small letters, and matches in any case. Beside `<name>.yaml`, another spelling is
    taken for a backup or another program's file, unless `one_each` forbids it. Otherwise two
    spellings are refused, and so is a misspelt ending.
    """
    found: dict[str, Path] = {}
    files = [path for path in sorted(folder.glob("[!.]*")) if not path.is_dir()]
    for path in files:
        match = _YAML_NAME.fullmatch(path.name)
        stem = match["stem"] if match else path.stem
        usual = folder / f"{name or stem}.yaml"
        is_spare = path != usual and usual in files and not (match and one_each)
        if name not in (None, stem.lower()) or is_spare:
            continue
        if match and found.setdefault(name or stem, path) != path:
            raise UserError(f"{found[name or stem]} and {path} are both there; keep one")
        if not match and _MISSPELT_ENDING.fullmatch(path.suffix):
            raise UserError(f"{path}: rename it to {stem}.yaml, or it cannot be used")
    return found


def yaml_file(folder: Path, name: str, *, one_each: bool = False) -> Path | None:
    """Return a folder's `<name>.yaml`, also if it is called `<Name>.yml` or the like."""
    return yaml_files(folder, name, one_each=one_each).get(name)
