"""Giving a site's hosts their roles, as far as their names tell, and writing them as an inventory."""

import ipaddress
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import yaml
from pydantic import ValidationError

from hosts.config.inventory import HostEntry, Role
from hosts.config.inventory_file import MAX_CLIENTS, MAX_NICS
from store.errors import UserError, printable

MAX_HOSTS = 1000
#: The words in a host's name or groups that tell its role. The first role that fits wins, so that
#: `server-dpu` is a card.
_ROLE_WORDS: dict[Role, str] = {
    "nic": r"(smart)?nics?|dpus?|ipus?|cards?|bf|bluefields?|octeons?",
    "client": r"clients?|load(gen)?s?|(traffic)?gen(erator)?s?|tg|tgen",
    "server": r"servers?|duts?|suts?",
}
#: The words for a machine's management controller, a switch or a power strip. None takes part.
_EQUIPMENT_WORDS = r"([a-z]*(bmc|ipmi|idrac)|drac|ilo[m]?|cimc|xcc|redfish|pdu|switch(es)?)s?"
_ADDRESS_COMMENT = (
    "#address:      # Where test traffic goes: the data link, not the management link"
)


@dataclass(frozen=True)
class ListedHost:
    """A host as a site's list gives it."""

    name: str
    #: Its settings, not yet validated. `via` is another listed host's name, or any jump host.
    entry: HostEntry
    groups: tuple[str, ...] = ()
    #: What the list says about it, for a comment.
    remark: str = ""
    #: What the user must fill in or check.
    todo: tuple[str, ...] = ()

    @property
    def is_equipment(self) -> bool:
        """Whether its name or a group says that it only manages or connects the machines."""
        words = re.findall("[a-z]+", " ".join([self.name, *self.groups]).lower())
        return any(re.fullmatch(_EQUIPMENT_WORDS, word) for word in words)

    @property
    def role(self) -> Role | None:
        """The role that its name suggests, or else its groups."""
        for text in (self.name.partition(".")[0], " ".join(self.groups)):
            words = re.findall("[a-z]+", text.lower())
            for role, pattern in _ROLE_WORDS.items():
                if any(re.fullmatch(pattern, word) for word in words):
                    return role
        return None


@dataclass(frozen=True)
class InventoryDraft:
    """The lines of an inventory, and what is left to fill in."""

    lines: list[str]
    todo: list[str]


def draft_inventory(
    source: str, listed: Sequence[ListedHost], left_out: Sequence[str] = ()
) -> InventoryDraft:
    """Return a draft for the hosts of the file `source`. `left_out` describes its unusable ones."""
    if len(listed) > MAX_HOSTS:
        raise UserError(f"{source} has {len(listed):,} hosts, and the limit is {MAX_HOSTS:,}")
    usable = []
    left_out = list(left_out)
    for host in listed:
        try:
            HostEntry(ssh=host.entry.ssh)
        except ValidationError:
            target = str(host.entry.ssh)[:80]
            left_out.append(f"{host.name[:60]} (cannot read {target!r} as user@host:port)")
        else:
            usable.append(host)
    if not usable:
        why = f" Left out: {'; '.join(left_out[:5])}." if left_out else ""
        raise UserError(printable(f"{source} names no host that SSH can reach.{why}"))

    assigned = _assign_roles([host for host in usable if not host.is_equipment])
    new_names = {host.name: name for name, host in assigned.items()}
    lines = []
    for name, host in assigned.items():
        if name in ("client", "server"):
            lines += _entry_lines(name, host, new_names)
            continue
        if (group := f"{host.role}s:") not in lines:
            lines.append(group)
        lines += [f"  {line}" for line in _entry_lines(name, host, new_names)]
    todo = _todo(assigned, new_names)
    if sum(host.role == "server" and not host.is_equipment for host in usable) > 1:
        todo.append(
            f"server: {assigned['server'].name} is a guess, since several hosts could be it."
        )
    if equipment := [host.name for host in usable if host.is_equipment]:
        todo.append(f"Taken for BMCs, switches or the like: {', '.join(equipment[:10])}.")
    if spare := [host for host in usable if host not in assigned.values()]:
        lines += ["", "## The site's other hosts. To use one, move its lines under a role above."]
        for host in spare:
            lines += [f"#  {line}" for line in _entry_lines(_entry_name(host, ()), host, new_names)]
        todo.append("The hosts that got no role are listed in comments, in case you want them.")
    todo += [f"Left out: {host}." for host in left_out]
    return InventoryDraft(list(map(printable, lines)), list(map(printable, todo)))


def _assign_roles(hosts: list[ListedHost]) -> dict[str, ListedHost]:
    """Return the hosts that get a role, by their name in the inventory."""
    # The host through which a card is reached holds that card, and so is likely the server.
    # One through which other hosts are reached is the site's gateway, and gets no role.
    gateways = {host.entry.via for host in hosts if host.role != "nic"}
    card_holders = {host.entry.via for host in hosts if host.role == "nic"}
    hosts = sorted(hosts, key=lambda host: host.name not in card_holders)
    candidates = [host for host in hosts if host.role is None and host.name not in gateways]
    assigned: dict[str, ListedHost] = {}
    for role in ("server", "client"):
        named = [host for host in hosts if host.role == role]
        if role == "client" and len(named) > 1:
            for client in named[:MAX_CLIENTS]:
                assigned[_entry_name(client, assigned)] = client
        elif named:
            assigned[role] = named[0]
        elif candidates:
            assigned[role] = candidates.pop(0)
    for card in [host for host in hosts if host.role == "nic"][:MAX_NICS]:
        assigned[_entry_name(card, assigned)] = card
    return assigned


def _entry_name(host: ListedHost, taken: Collection[str]) -> str:
    """Return a name that an inventory allows under `nics` or `clients`, and that is not `taken`."""
    kind = "client" if host.role == "client" else "nic"
    try:
        short = f"{kind}-{ipaddress.ip_address(host.name)}"
    except ValueError:
        short = host.name.partition(".")[0]
    name = stem = re.sub(r"[^A-Za-z0-9._-]+", "-", short).strip("._-")[:35] or kind
    number = 1
    while name.lower() in {"client", "server", *map(str.lower, taken)}:
        number += 1
        name = f"{stem}-{number}"
    return name


def _entry_lines(name: str, host: ListedHost, new_names: Mapping[str, str]) -> list[str]:
    """Return a host's lines of YAML. `new_names` maps the site's names to the inventory's."""
    settings = host.entry.model_dump(exclude_defaults=True, exclude={"via"})
    if host.entry.via and host.entry.via in new_names:
        settings["via"] = new_names[host.entry.via]
    lines = _to_yaml(settings).splitlines()
    if not host.entry.address:
        lines.append(_ADDRESS_COMMENT)
    if host.role == "nic":
        lines.append(f"profile: {host.entry.profile}")
    # The library quotes a name such as `no`, which an editor would not take for text.
    key = _to_yaml({name: None}).removesuffix(" null")
    comment = ", ".join(filter(None, [host.name, host.remark]))
    return [f"{key}  # {comment}", *(f"  {line}" for line in lines)]


def _to_yaml(content: dict[str, Any]) -> str:
    return yaml.safe_dump(content, sort_keys=False, width=10_000).strip()


def _todo(assigned: Mapping[str, ListedHost], new_names: Collection[str]) -> list[str]:
    """Return what the user must check or fill in for the hosts that have a role."""
    todo = [
        f"{name}: {host.name} is a guess, since no name or group says `{name}`."
        for name, host in assigned.items()
        if host.role is None
    ]
    for name, host in assigned.items():
        todo += [f"{name}: {item}" for item in host.todo]
        if (via := host.entry.via) and via not in new_names:
            todo.append(
                f"{name}: it is reached through {via}. Give it a ProxyJump in ~/.ssh/config."
            )
    if "client" not in assigned and all(host.role != "client" for host in assigned.values()):
        todo.append("client: none was found. Without one, only the devices' own tests run.")
    elif no_address := [name for name, host in assigned.items() if not host.entry.address]:
        todo.append(f"`address` of {', '.join(no_address)}: the IP address on the data link.")
    if cards := [name for name, host in assigned.items() if host.role == "nic"]:
        todo.append(f"`profile` of {', '.join(cards)}: the kind of card.")
    else:
        todo.append("nics: no name or group tells of a card. Add yours.")
    return todo
