"""`nicbench init`: a study folder with an inventory and sweeps to edit."""

from collections.abc import Iterator
from pathlib import Path

import jinja2

from experiments import registry
from experiments.registry import FOLDER, descriptions
from hosts.config import profile, schema
from store.errors import UserError


def write(folder: Path) -> Iterator[tuple[Path, bool]]:
    """Gives each file of a study folder, and whether it was written. None is overwritten."""
    for name, text in _files().items():
        path = folder / name
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            # A second file for the same thing would hide the user's own, or clash with it.
            others = [path, path.with_suffix(".yml")] if path.suffix == ".yaml" else [path]
            if kept := [each for each in others if each.exists() or each.is_symlink()]:
                yield kept[0], False
                continue
            with path.open("x", encoding="utf-8") as file:
                file.write(text)
        except OSError as error:
            raise UserError(
                f"cannot write {path}: {error.strerror}. Choose another folder."
            ) from None
        yield path, True


def _files() -> dict[str, str]:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    profiles = sorted(path.stem for path in profile.FOLDER.glob("*.yaml"))
    files = {
        "inventory.yaml": templates.get_template("inventory.yaml.j2").render(
            schema=schema.FILE.name, profiles=profiles
        ),
        schema.FILE.name: schema.text(),
    }
    for name in descriptions():
        files[f"sweeps/{name}.yaml"] = templates.get_template("sweep.yaml.j2").render(
            name=name,
            keys=[*registry.load(name).settings.model_fields, "repetitions"],
            shipped=(FOLDER / name / "sweep.yaml").read_text(),
        )
    return files
