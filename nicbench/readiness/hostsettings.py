"""Checks the names in an inventory that only the experiments know: programs, ports and so on."""

from collections.abc import Iterable
from pathlib import Path

from experiments import registry
from experiments.definition import Needs
from experiments.registry import descriptions
from hosts.config import inventory as inventories
from hosts.config import profile, yamlfile
from hosts.config.inventory import HostSpec, Inventory
from nicbench.readiness import studyfolder
from store.errors import UserError, unknown


def load(testbed: str | None) -> Inventory:
    """An inventory that has passed every check that needs no connection."""
    studyfolder.add(testbed)
    inventory = inventories.load(testbed or inventories.default())
    for spec in inventory.hosts.values():
        if spec.entry.programs or spec.entry.ports:
            needs = all_needs()
            programs = [each.name for need in needs for each in (*need.programs, *need.optional)]
            _check(inventory, spec, "programs", programs)
            _check(inventory, spec, "ports", [port.name for need in needs for port in need.ports])
        _check(inventory, spec, "options", descriptions())
        for name in spec.entry.options:
            path = [*spec.path, "options", name]
            yamlfile.validate(registry.load(name).options, inventory.written, path)
    used = {spec.entry.profile for spec in inventory.hosts.values()}
    for name, file in profile.known(inventory.folder).items():
        if name in used and file.parent != profile.FOLDER:
            check_profile(file)
    return inventory


def check_profile(path: Path) -> None:
    offers = [offer for name in descriptions() for offer in registry.load(name).offers]
    reserved = [(offer.section, name) for offer in offers for name in offer.reserved]
    profile.refuse_reserved_names(path, reserved)


def all_needs() -> list[Needs]:
    experiments = [registry.load(name) for name in descriptions()]
    return [need for each in experiments for need in (each.device, each.client) if need]


def _check(inventory: Inventory, spec: HostSpec, key: str, known: Iterable[str]) -> None:
    choices = sorted(set(known))
    for name in getattr(spec.entry, key):
        if name not in choices:
            kind = "experiment" if key == "options" else key.removesuffix("s")
            yamlfile.refuse(
                inventory.written, [*spec.path, key, name], unknown(kind, name, choices)
            )


def chosen(experiments: str) -> list[str]:
    """What `--experiments` names: a list of experiments, `main`, `companions`, `own` or `all`."""
    known = descriptions()
    groups = {
        "all": list(known),
        "main": [name for name, it in known.items() if it.group == "main"],
        "companions": [name for name, it in known.items() if it.group == "companion"],
        "own": [name for name in known if not registry.is_shipped(name)],
    } | {name: [name] for name in known}
    words = experiments.replace(",", " ").split() or [experiments]
    for word in words:
        if word not in groups:
            raise UserError(f"--experiments: {unknown('experiment', word, groups)}")
    return [name for name in known if any(name in groups[word] for word in words)]
