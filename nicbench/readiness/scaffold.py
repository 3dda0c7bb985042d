"""`nicbench init`: writing a study folder with an inventory, sweeps and examples to edit."""

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import jinja2

from experiments import registry
from hosts.config import profile, schema
from nicbench.readiness.host_lists.draft import InventoryDraft
from store.errors import UserError, unknown
from store.paths import yaml_file

_EXAMPLES = Path(__file__).resolve().parents[1] / "examples"
#: A `style.yaml` that is all comments.
EXAMPLE_STYLE = _EXAMPLES / "style.yaml"


def write(
    folder: Path, draft: InventoryDraft | None = None, example_names: Sequence[str] = ()
) -> Iterator[tuple[Path, bool]]:
    """Write a study folder, and yield each file with whether it was written. None is overwritten.

    The inventory is the `draft`, or else the lab.
    """
    if draft and (inventory := _existing(folder / "inventory.yaml")):
        raise UserError(f"{inventory} exists. Move it away, or name another folder.")
    for name, text in (_standard_files(draft) | example_files(example_names)).items():
        path = folder / name
        if existing := _existing(path):
            yield existing, False
            continue
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("x", encoding="utf-8") as file:
                file.write(text)
        except OSError as error:
            raise UserError(
                f"cannot write {path}: {error.strerror}. Choose another folder."
            ) from None
        yield path, True


def _existing(path: Path) -> Path | None:
    """Return the user's file at `path`, also under another spelling, such as with `.yml`."""
    if os.path.lexists(path):
        return path
    return yaml_file(path.parent, path.stem) if path.suffix == ".yaml" else None


def _standard_files(draft: InventoryDraft | None) -> dict[str, str]:
    """Return the text of each file that every study folder gets, by its path there."""
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    profiles = sorted(path.stem for path in profile.FOLDER.glob("*.yaml"))
    texts = {
        "inventory.yaml": templates.get_template("inventory.yaml.j2").render(
            schema=schema.FILE.name, profiles=profiles, draft=draft
        ),
        schema.FILE.name: schema.text(),
        "style.yaml": EXAMPLE_STYLE.read_text("utf-8"),
    }
    for name in filter(registry.is_shipped, registry.descriptions()):
        texts[f"sweeps/{name}.yaml"] = templates.get_template("sweep.yaml.j2").render(
            name=name,
            keys=[*registry.load(name).settings.model_fields, "repetitions"],
            shipped=(registry.FOLDER / name / "sweep.yaml").read_text(),
        )
    return texts


def example_files(names: Iterable[str]) -> dict[str, str]:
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
