"""Loading an inventory with the checks that need the experiments, and choosing experiments."""

from collections.abc import Iterable
from pathlib import Path

from experiments import registry
from experiments.definition import Needs
from hosts.config import inventory as inventories
from hosts.config import profile
from hosts.config.inventory import Inventory
from nicbench.readiness import studyfolder
from store import yamlfile
from store.errors import UserError, unknown


def load(testbed: str | None) -> Inventory:
    """Return an inventory that has passed every check that needs no connection.

    That includes the names that only the experiments know: of programs, ports and options.
    """
    studyfolder.add(testbed)
    inventory = inventories.load(testbed or inventories.default())
    for spec in inventory.hosts.values():
        entry = spec.entry
        if entry.programs or entry.ports:  # Loading every experiment takes a moment.
            needs = all_needs()
            programs = [each.name for need in needs for each in (*need.programs, *need.optional)]
            ports = [port.name for need in needs for port in need.ports]
            _check_names(inventory, [*spec.path, "programs"], "program", entry.programs, programs)
            _check_names(inventory, [*spec.path, "ports"], "port", entry.ports, ports)
        options = [*spec.path, "options"]
        _check_names(inventory, options, "experiment", entry.options, registry.descriptions())
        for name in entry.options:
            yamlfile.validate(registry.load(name).options, inventory.written, [*options, name])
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
            yamlfile.refuse(inventory.written, [*path, name], unknown(kind, name, choices))


def check_profile(path: Path) -> None:
    """Refuse a user's profile that has a name which an experiment uses for a level of its own."""
    offers = [offer for name in registry.descriptions() for offer in registry.load(name).offers]
    reserved = [(offer.section, name) for offer in offers for name in offer.reserved]
    profile.refuse_reserved_names(path, reserved)


def all_needs() -> list[Needs]:
    """Return what every known experiment needs of its device and of its client."""
    experiments = [registry.load(name) for name in registry.descriptions()]
    return [need for each in experiments for need in (each.device, each.client) if need]


def chosen(experiments: str) -> list[str]:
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
