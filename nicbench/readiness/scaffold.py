"""`nicbench init`: a study folder with an inventory and sweeps to edit."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

import jinja2

from experiments import registry
from experiments.registry import FOLDER, descriptions
from hosts.config import profile, schema
from nicbench.readiness import examples
from nicbench.readiness.sites.draft import Draft
from store.errors import UserError


def write(
    folder: Path, site: Draft | None = None, copied: Sequence[str] = ()
) -> Iterator[tuple[Path, bool]]:
    """Gives each file of a study folder, and whether it was written. None is overwritten.

    The inventory is the lab, or the hosts of a `site`. `copied` names examples.
    """
    for own in ("inventory.yaml", "inventory.yml") if site else ():
        if os.path.lexists(folder / own):
            raise UserError(f"{folder / own} exists. Move it away, or name another folder.")
    for name, text in (_files(site) | examples.files(copied)).items():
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


def _files(site: Draft | None) -> dict[str, str]:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    profiles = sorted(path.stem for path in profile.FOLDER.glob("*.yaml"))
    files = {
        "inventory.yaml": templates.get_template("inventory.yaml.j2").render(
            schema=schema.FILE.name, profiles=profiles, site=site
        ),
        schema.FILE.name: schema.text(),
        "style.yaml": examples.STYLE.read_text("utf-8"),
    }
    for name in filter(registry.is_shipped, descriptions()):
        files[f"sweeps/{name}.yaml"] = templates.get_template("sweep.yaml.j2").render(
            name=name,
            keys=[*registry.load(name).settings.model_fields, "repetitions"],
            shipped=(FOLDER / name / "sweep.yaml").read_text(),
        )
    return files
