"""The user's study folder: finding it, and reading its inventory, experiments and figure style."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from experiments import registry
from experiments.definition import Needs
from figures.kit.style import SETTINGS, Style, StyleError
from hosts.config import inventory as inventories
from hosts.config import profile
from hosts.config.inventory import Inventory
from store import yamlfile
from store.errors import UserError, unknown
from store.paths import yaml_file
from store.records import FORMAT

_BRITISH_SPELLING = {"colors": "colours", "grayscale": "greyscale"}
#: How the names of the main study's own figures and tables begin.
_NUMBERED_FIGURE = re.compile(r"(fig[1-6][abc]?|table[1-3])-")


def find(testbed: str | None = None) -> Path:
    """Return the inventory's folder if that is a study folder, or else the present folder."""
    with suppress(UserError):  # A target that contacts no host needs no inventory.
        folder = inventories.find(testbed or inventories.default()).parent
        has_own = any((folder / name).exists() for name in ("workloads", "experiments"))
        if has_own or any(folder.glob("[Ss][Tt][Yy][Ll][Ee].[Yy]*")):
            return folder
    return Path()


def register_experiments(testbed: str | None = None) -> Path:
    """Register the study folder's experiments beside the shipped ones, and return the folder."""
    folder = find(testbed)
    registry.add_study(folder)
    return folder


def style_settings(folder: Path, config: Mapping[str, object]) -> dict[str, Any]:
    """Return the figures' settings, for `Style.from_config`. `config` wins over `style.yaml`."""
    path = yaml_file(folder, "style", one_each=True)
    from_file = _read_style(path) if path else {}
    return from_file | {key: config[key] for key in SETTINGS if config.get(key) not in (None, "")}


def _read_style(path: Path) -> dict[str, Any]:
    document = yamlfile.load(path)
    yamlfile.refuse_unused_anchors(document)
    if document.get("format") not in (None, str(FORMAT)):
        yamlfile.refuse(document, ["format"], f"this nicbench reads only format {FORMAT}")
    key_in_file: dict[str, str] = {}
    for spelling in [key for key in document if key != "format"]:
        key = _BRITISH_SPELLING.get(spelling, spelling)
        if key not in SETTINGS:
            yamlfile.refuse(document, [key], unknown("setting", key, SETTINGS))
        if key_in_file.setdefault(key, spelling) != spelling:
            yamlfile.refuse(document, [spelling], f"{key} is given in two spellings; keep one")
    settings = {str(key): document[spelling] for key, spelling in key_in_file.items()}
    try:
        figures = Style.from_config(settings).figures
    except StyleError as error:
        where = [key_in_file.get(error.path[0], ""), *error.path[1:]]
        yamlfile.refuse(document, where, str(error))
    experiments = [*registry.descriptions(), "overview"]
    prefixes = tuple(f"{experiment}-" for experiment in experiments)
    for name in figures:
        if not f"{name}-".startswith(prefixes) and not _NUMBERED_FIGURE.match(name):
            problem = unknown("figure or experiment", name, experiments)
            yamlfile.refuse(document, ["figures", name], problem)
    return settings


def load_inventory(testbed: str | None) -> Inventory:
    """Return an inventory that has passed every check that needs no connection.

    That includes the names that only the experiments know: of programs, ports and options.
    """
    register_experiments(testbed)
    inventory = inventories.load(testbed or inventories.default())
    for spec in inventory.hosts.values():
        entry = spec.entry
        if entry.programs or entry.ports:  # Loading every experiment takes a moment.
            needs = all_needs()
            programs = [each.name for need in needs for each in (*need.programs, *need.optional)]
            programs.append("perf")  # `profile=true` runs it beside any experiment.
            ports = [port.name for need in needs for port in need.ports]
            _check_names(inventory, [*spec.path, "programs"], "program", entry.programs, programs)
            _check_names(inventory, [*spec.path, "ports"], "port", entry.ports, ports)
        options = [*spec.path, "options"]
        _check_names(inventory, options, "experiment", entry.options, registry.descriptions())
        for name in entry.options:
            yamlfile.validate(registry.load(name).options, inventory.document, [*options, name])
    used = {spec.entry.profile for spec in inventory.hosts.values()}
    for name, path in profile.known(inventory.folder).items():
        if name in used and path.parent != profile.FOLDER:
            check_profile(path)
    return inventory


def _check_names(
    inventory: Inventory, path: list[str], kind: str, given: Iterable[str], known: Iterable[str]
) -> None:
    choices = sorted(set(known))
    for name in given:
        if name not in choices:
            yamlfile.refuse(inventory.document, [*path, name], unknown(kind, name, choices))


def check_profile(path: Path) -> None:
    """Refuse a user's profile that has a name which an experiment uses for a level of its own."""
    offers = [offer for name in registry.descriptions() for offer in registry.load(name).offers]
    reserved = [(offer.section, name) for offer in offers for name in offer.reserved]
    profile.refuse_reserved_names(path, reserved)


def all_needs() -> list[Needs]:
    """Return what every known experiment needs of its device and of its client."""
    experiments = [registry.load(name) for name in registry.descriptions()]
    return [need for each in experiments for need in (each.device, each.client) if need]


def select_experiments(experiments: str) -> list[str]:
    """Return the experiments that `--experiments` names, singly or by `main`, `own` and the like."""
    known = registry.descriptions()
    groups = {
        "all": list(known),
        "main": [name for name in known if known[name].group == "main"],
        "companions": [name for name in known if known[name].group == "companion"],
        "own": [name for name in known if not registry.is_shipped(name)],
    }
    groups |= {name: [name] for name in known}
    words = experiments.replace(",", " ").split() or [experiments]
    for word in words:
        if word not in groups:
            raise UserError(f"--experiments: {unknown('experiment', word, groups)}")
    return [name for name in known if any(name in groups[word] for word in words)]
