"""The inventory: which hosts make a testbed, and how each is reached."""

import difflib
import functools
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from hosts.config import profile
from hosts.config.inventory_file import HostEntry as HostEntry
from hosts.config.inventory_file import InventoryFile as InventoryFile
from hosts.config.inventory_file import Meter as Meter
from hosts.config.profile import Profile
from store import paths, yamlfile
from store.errors import UserError, unknown
from store.records import FORMAT
from store.yamlfile import refuse

FOLDER = Path(__file__).resolve().parents[1] / "inventories"
_SET_BY_LAB = {"ssh", "address", "via", "key", "workdir", "external"}

Role = Literal["client", "server", "nic"]


@dataclass(frozen=True)
class HostSpec:
    """All that is known of a host before connecting to it."""

    name: str
    role: Role
    entry: HostEntry
    profile: Profile
    #: The keys that lead to this host's entry in the inventory file.
    path: tuple[str, ...]

    @property
    def environment(self) -> dict[str, str]:
        """The variables for measured programs: the profile's, overridden by the entry's."""
        return self.profile.environment | self.entry.environment


@dataclass(frozen=True)
class Inventory:
    """A validated inventory file, with each host's profile read."""

    name: str
    folder: Path
    file: InventoryFile
    hosts: Mapping[str, HostSpec]
    #: The file as `yamlfile.load` gives it, for messages that give a line.
    document: Mapping[str, Any]
    #: The command-line argument that named it, for messages that give a command.
    argument: str

    @property
    def emulated(self) -> bool:
        return self.file.lab or any(host.profile.emulated for host in self.hosts.values())

    @property
    def ssh_hosts(self) -> list[str]:
        """The names of the hosts that nicbench logs in to, which are all but the external ones."""
        return [name for name, host in self.hosts.items() if not host.entry.external]

    @property
    def clients(self) -> list[HostSpec]:
        """The machines that send the load. An experiment that needs only one uses the first."""
        return self.with_role("client")

    def with_role(self, *roles: Role) -> list[HostSpec]:
        """Return the hosts that have one of these roles."""
        return [host for host in self.hosts.values() if host.role in roles]

    def local_path(self, path: str) -> Path:
        """Return the file on this machine that a path in the inventory names."""
        # Path.expanduser raises for an unknown user, where a missing file is the better message.
        return self.folder / os.path.expanduser(path)  # noqa: PTH111


def default() -> str:
    """Return the testbed to use if none is named: the present study folder, or else the lab."""
    return "." if _named_like_an_inventory(Path()) else "lab"


def _named_like_an_inventory(folder: Path) -> list[Path]:
    """Return the files that may be meant as a folder's inventory, such as `inventroy.yaml`."""
    return [
        path
        for path in sorted(folder.glob("[!.]*"))
        if path.suffix.lower() in (".yaml", ".yml", ".txt", "") or path.stem.lower() == "inventory"
        if difflib.get_close_matches(path.name.lower().partition(".")[0], ["inventory"], 1, 0.8)
        if path.is_file()
    ]


def find(testbed: str) -> Path:
    """Return the inventory file that `testbed` names.

    That is a path, a study folder, or the name of a file here, in `hosts/` or among those shipped.
    """
    given = paths.expand_home(testbed)
    if given.is_file():
        return given
    if path := paths.yaml_file(given, "inventory"):
        return path
    if misnamed := _named_like_an_inventory(given):
        raise UserError(
            f"is {misnamed[0]} the inventory? Rename it to inventory.yaml, or name the testbed: "
            "a file's path, or `lab`"
        )
    folders = [Path(), Path("hosts"), Path("hosts/inventories"), FOLDER]
    for folder in folders:
        for suffix in (".yaml", ".yml"):
            if (path := folder / f"{testbed}{suffix}").is_file():
                return path
    names = {path.stem for folder in folders for path in folder.glob("*.yaml")}
    raise UserError(f"{unknown('testbed', testbed, sorted(names))}, or the path of an inventory")


def name(testbed: str) -> str:
    """Return what tables call the testbed: the file's name, or that of its study folder."""
    path = find(testbed).resolve()
    return path.parent.name if path.stem == "inventory" else path.stem


def load(testbed: str) -> Inventory:
    """Read and check an inventory, apart from the names that only the experiments know."""
    path = find(testbed)
    document = yamlfile.load(path, names_under=("clients", "nics"))
    _check_format(document)
    file = yamlfile.validate(InventoryFile, document)
    folder = path.resolve().parent
    hosts = _host_specs(file, document, profile.known(folder))
    inventory = Inventory(name(testbed), folder, file, hosts, document, testbed)
    if not inventory.with_role("server", "nic"):
        raise UserError(
            f"{path}, line 1: nothing to measure. Add a `server`, `nics` or `lab: true`"
        )
    for host in hosts.values():
        _check_ssh(inventory, host)
        _check_via(inventory, host)
        _check_address(inventory, host)
        _check_link_rate(inventory, host)
        _check_public_variables(inventory, host)
        _check_file_exists(inventory, [*host.path, "key"], host.entry.key)
    _check_file_exists(inventory, ["ssh_config"], file.ssh_config)
    return inventory


def _check_format(document: Mapping[str, Any]) -> None:
    """Refuse a newer format as such, before its new keys are taken for mistakes."""
    version = str(document.get("format"))
    if version.isdecimal() and len(version) < 9 and int(version) > FORMAT:
        problem = f"this is format {version}, and this nicbench reads up to {FORMAT}"
        refuse(document, ["format"], f"{problem}. Upgrade nicbench")


def _host_specs(
    file: InventoryFile, document: Mapping[str, Any], profiles: Mapping[str, Path]
) -> dict[str, HostSpec]:
    if file.client and file.clients:
        refuse(document, ["client"], "there are `clients` too; move this one there, under a name")
    entries: list[tuple[tuple[str, ...], Role, HostEntry | None]] = []
    if file.client or (file.lab and not file.clients):
        entries.append((("client",), "client", file.client))
    entries += [(("clients", name), "client", entry) for name, entry in file.clients.items()]
    if file.server or file.lab:
        entries.append((("server",), "server", file.server))
    entries += [(("nics", name), "nic", entry) for name, entry in file.nics.items()]

    read_profile = functools.cache(profile.read)  # Many hosts have the same.
    hosts: dict[str, HostSpec] = {}
    for path, role, given in entries:
        name, entry = path[-1], given or HostEntry()
        if name.lower() in {*map(str.lower, hosts), *({"client", "server"} - {role})}:
            noun = "NIC" if role == "nic" else role
            refuse(document, path, f"duplicate name {name!r}; give this {noun} another")
        if entry.profile not in profiles:
            problem = unknown("profile", entry.profile, profiles)
            refuse(document, [*path, "profile"], problem)
        hosts[name] = HostSpec(name, role, entry, read_profile(profiles[entry.profile]), path)
    return hosts


def _check_ssh(inventory: Inventory, host: HostSpec) -> None:
    document, entry = inventory.document, host.entry
    if inventory.file.lab:
        for key in sorted(_SET_BY_LAB & entry.model_fields_set):
            refuse(document, [*host.path, key], f"the lab sets `{key}` itself; remove it or `lab`")
    elif entry.external and (host.role != "nic" or entry.ssh):
        refuse(document, [*host.path, "external"], "only a NIC with no `ssh` can be external")
    elif not entry.external and not entry.ssh:
        refuse(document, host.path, f"{host.name} has no `ssh`: add ssh: [user@]host[:port]")


def _check_via(inventory: Inventory, host: HostSpec) -> None:
    where = [*host.path, "via"]
    if host.entry.via and host.entry.via not in inventory.ssh_hosts:
        refuse(inventory.document, where, unknown("host", host.entry.via, inventory.ssh_hosts))
    chain = [host.name]
    while chain[-1] in inventory.hosts and (via := inventory.hosts[chain[-1]].entry.via):
        if via in chain:
            circle = " -> ".join([*chain, via])
            refuse(inventory.document, where, f"`via` goes in a circle: {circle}")
        chain.append(via)


def _check_address(inventory: Inventory, host: HostSpec) -> None:
    if inventory.file.lab or not inventory.clients:
        return
    address = host.entry.address
    if address is None:
        problem = f"{host.name} has no `address`: add the IP address where test traffic goes"
        refuse(inventory.document, host.path, problem)
    owner = next(other for other in inventory.hosts.values() if other.entry.address == address)
    where = [*host.path, "address"]
    if owner is not host:
        refuse(inventory.document, where, f"{address} is already the address of {owner.name}")
    if (":" in address) != (":" in str(inventory.clients[0].entry.address)):
        refuse(
            inventory.document, where, f"{host.name} and the client must use the same IP version"
        )


def _check_link_rate(inventory: Inventory, host: HostSpec) -> None:
    if host.entry.link_rate and not inventory.file.lab:
        problem = "only a lab caps its links. Remove `link_rate`; a real link's rate is read there"
        refuse(inventory.document, [*host.path, "link_rate"], problem)


def _check_public_variables(inventory: Inventory, host: HostSpec) -> None:
    for variable in host.entry.public:
        if variable not in host.environment:
            problem = (
                f"{unknown('variable', variable, host.environment)}. Set it under `environment`"
            )
            refuse(inventory.document, [*host.path, "public"], problem)


def _check_file_exists(inventory: Inventory, where: list[str], path: str | None) -> None:
    if path and not inventory.local_path(path).exists():
        refuse(inventory.document, where, f"there is no file {inventory.local_path(path)}")
