"""Tells which run is a testbed's own.

A testbed goes by its name. That of a study is its folder's, which changes when the folder is
renamed or copied, so a study also knows its runs by their hosts.
"""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from hosts.config import inventory as inventories
from hosts.config.inventory import Inventory
from nicbench.engine.request import Request
from store.errors import UserError
from store.folder import RunFolder
from store.records import Manifest


def is_run_of(manifest: Manifest, inventory: Inventory) -> bool:
    """Return whether the run with this manifest may go on with this inventory."""
    stored = manifest.config.get("inventory", {})
    if stored.get("lab", False) != inventory.file.lab:
        return False
    if manifest.testbed == inventory.name:
        return True
    is_study = inventory.name == inventory.folder.name
    present = inventory.file.model_dump(mode="json", exclude_defaults=True)
    return is_study and bool(stored) and _machines(stored) <= _machines(present)


def with_paths(request: Request) -> Request:
    """Name the request's testbed and results. A run from before a study was renamed is found."""
    named = request.with_default_paths()
    default = Path(str(named.results))
    if request.results or RunFolder(default).exists():
        return named
    effort = default.name.rpartition("-")[2]
    runs = [
        path
        for path in sorted(default.parent.glob(f"*-{effort}"))
        if _is_from_before_renaming(RunFolder(path), str(named.testbed))
    ]
    if len(runs) > 1:
        raise UserError(
            f"{runs[0]} and {runs[1]} are both runs of this study's hosts. "
            "Say which one to go on with, as in --config results=DIR."
        )
    return named.model_copy(update={"results": str(runs[0])}) if runs else named


def _is_from_before_renaming(folder: RunFolder, testbed: str) -> bool:
    """Return whether this is the testbed's default folder under a name that none has any more."""
    with suppress(UserError):  # It is no run folder, or the inventory's fault is reported later.
        manifest = folder.manifest()
        is_default = folder.path.name.rpartition("-")[0] == manifest.testbed
        if is_default and not _is_testbed(manifest.testbed):
            return is_run_of(manifest, inventories.load(testbed))
    return False


def _is_testbed(name: str) -> bool:
    try:
        inventories.find(name)
    except UserError:
        return False
    return True


def _machines(inventory: Mapping[str, Any]) -> set[tuple[str, str | None]]:
    """Return the name and the SSH target of each host in an inventory as it is stored."""
    entries = {role: inventory[role] for role in ("client", "server") if role in inventory}
    entries |= inventory.get("clients", {}) | inventory.get("nics", {})
    return {(name, (entry or {}).get("ssh")) for name, entry in entries.items()}
