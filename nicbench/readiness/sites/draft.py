"""A site's machines, given their parts in a testbed as far as their names tell."""

import ipaddress
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import yaml
from pydantic import TypeAdapter, ValidationError

from hosts.config.inventory import MAX_NICS, Role, Target
from hosts.terminal import printable
from store.errors import UserError

MAX_MACHINES = 1000
#: The first that fits wins, so that `server-dpu` is a card.
_ROLES: dict[Role, str] = {
    "nic": r"(smart)?nics?|dpus?|ipus?|cards?|bf|bluefields?|octeons?",
    "client": r"clients?|load(gen)?s?|(traffic)?gen(erator)?s?|tg|tgen",
    "server": r"servers?|duts?|suts?",
}


@dataclass(frozen=True)
class Machine:
    name: str
    host: str
    user: str = ""
    port: str = ""
    groups: tuple[str, ...] = ()
    #: Further keys of its entry. `via` names another machine.
    entry: dict[str, Any] = field(default_factory=dict)
    #: What the site's file says about it, for a comment.
    about: str = ""
    todo: tuple[str, ...] = ()

    @property
    def ssh(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{self.user and f'{self.user}@'}{host}{self.port and f':{self.port}'}"

    @property
    def role(self) -> Role | None:
        for text in (self.name.partition(".")[0], " ".join(self.groups)):
            words = re.findall("[a-z]+", text.lower())
            for role, pattern in _ROLES.items():
                if any(re.fullmatch(pattern, word) for word in words):
                    return role
        return None


@dataclass
class Draft:
    """Lines of an inventory, and what is left to fill in."""

    lines: list[str] = field(default_factory=list)
    todo: list[str] = field(default_factory=list)


def draft(source: str, machines: Sequence[Machine], left_out: Sequence[str] = ()) -> Draft:
    if len(machines) > MAX_MACHINES:
        raise UserError(f"{source} has {len(machines):,} hosts, and the limit is {MAX_MACHINES:,}")
    usable = [each for each in machines if _is_target(each.ssh)]
    left_out = [
        *left_out,
        *(
            f"{each.name[:60]} (cannot read {each.ssh[:80]!r} as user@host:port)"
            for each in machines
            if each not in usable
        ),
    ]
    if not usable:
        why = f" Left out: {'; '.join(left_out[:5])}." if left_out else ""
        raise UserError(printable(f"{source} names no host that SSH can reach.{why}"))
    made = Draft()
    parts, spare = _parts(usable, made.todo)
    names = {machine.name: name for name, machine in parts.items()}
    for name, machine in parts.items():
        card = name not in ("client", "server")
        if card and "nics:" not in made.lines:
            made.lines.append("nics:")
        made.lines += ["  " * card + line for line in _entry(name, machine, names, made.todo)]
    made.todo += _gaps(parts)
    if spare:
        made.lines += ["", "## The site's other hosts. To use one, give its lines to a part above."]
        for machine in spare:
            made.lines += [f"#  {line}" for line in _entry(_name(machine, {}), machine, names, [])]
        made.todo.append(f"{len(spare)} more host(s) have no part, and stand in comments.")
    made.todo += [f"Left out: {each}." for each in left_out]
    return Draft(list(map(printable, made.lines)), list(map(printable, made.todo)))


def _parts(machines: list[Machine], todo: list[str]) -> tuple[dict[str, Machine], list[Machine]]:
    parts: dict[str, Machine] = {}
    nameless = [each for each in machines if each.role is None]
    gateways = {each.entry.get("via") for each in machines if each.role != "nic"}
    # The host through which a card is reached holds it. That through which others are is a gate.
    holders = {each.entry.get("via") for each in machines} - gateways
    free = sorted(
        (m for m in nameless if m.name not in gateways), key=lambda m: m.name not in holders
    )
    for role in ("server", "client"):
        if named := [each for each in machines if each.role == role]:
            parts[role] = named[0]
        elif free:
            parts[role] = free.pop(0)
            todo.append(
                f"{role}: {parts[role].name} is a guess, since no name or group says `{role}`."
            )
    for card in [each for each in machines if each.role == "nic"][:MAX_NICS]:
        parts[_name(card, parts)] = card
    return parts, [each for each in machines if each not in parts.values()]


def _gaps(parts: dict[str, Machine]) -> list[str]:
    cards = [name for name in parts if name not in ("client", "server")]
    gaps = []
    if "client" not in parts:
        gaps.append("client: none was found. Without one, only the devices' own tests run.")
    elif missing := [name for name, each in parts.items() if "address" not in each.entry]:
        gaps.append(f"`address` of {', '.join(missing)}: the IP address on the data link.")
    if cards:
        return [*gaps, f"`profile` of {', '.join(cards)}: the kind of card."]
    return [*gaps, "nics: no name or group tells of a card. Add yours."]


def _entry(name: str, machine: Machine, names: dict[str, str], todo: list[str]) -> list[str]:
    entry = {"ssh": machine.ssh} | machine.entry
    todo += [f"{name}: {each}" for each in machine.todo]
    if via := entry.pop("via", None):
        if via in names:
            entry["via"] = names[via]
        else:
            todo.append(
                f"{name}: it is reached through {via}. Give it a ProxyJump in ~/.ssh/config."
            )
    lines = _yaml(entry).splitlines()
    if "address" not in entry:
        lines.append(
            "#address:      # Where test traffic goes: the data link, not the management link"
        )
    if machine.role == "nic":
        lines.append("profile: generic")
    about = ", ".join(filter(None, [machine.name, machine.about]))
    return [
        f"{_yaml({name: None}).removesuffix(' null')}  # {about}",
        *(f"  {line}" for line in lines),
    ]


def _yaml(content: dict[str, Any]) -> str:
    return yaml.safe_dump(content, sort_keys=False, width=10_000).strip()


def _name(machine: Machine, taken: dict[str, Machine]) -> str:
    try:
        short = f"nic-{ipaddress.ip_address(machine.name)}"
    except ValueError:
        short = machine.name.partition(".")[0]
    name = stem = re.sub(r"[^A-Za-z0-9._-]+", "-", short).strip("._-")[:35] or "nic"
    number = 1
    while name.lower() in {"client", "server", *map(str.lower, taken)}:
        number += 1
        name = f"{stem}-{number}"
    return name


_TARGET = TypeAdapter[str](Target)


def _is_target(text: str) -> bool:
    try:
        _TARGET.validate_python(text)
    except ValidationError:
        return False
    return True
