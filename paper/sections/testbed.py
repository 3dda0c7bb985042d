"""The testbed, from the facts that the trials recorded."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from analysis import words
from analysis.text import Ref
from paper import document, files
from paper.document import Paragraph, Section, Table, row
from paper.sources import Sources

SAY = files.prose("method")

#: For each group of facts, fact and host: its values, each with the experiments that saw it.
Facts = dict[str, dict[str, dict[str, dict[str, list[str]]]]]
SOFTWARE = "Software"
_ROLES = {"server": "host", "nic": "NIC", "client": "load generator"}
_DEVICES_PER_TABLE = 4
_HARDWARE: dict[str, tuple[str, Callable[[Any], str]]] = {
    "cpu": ("Processor", str),
    "architecture": ("Architecture", str),
    "cores": ("Cores", str),
    "crypto_instructions": ("Crypto instructions", lambda found: ", ".join(found) or "none"),
    "memory_bytes": ("Memory", lambda count: f"{words.number(count / 2**30)} GiB"),
    "link_bit_s": ("Link", lambda rate: words.amount(rate, "bit/s")),
    "mtu": ("MTU", lambda size: f"{size} B"),
    "governor": ("Governor", str),
    "os": ("System", str),
    "kernel": ("Kernel", str),
}
_MAPPINGS = {"versions": SOFTWARE, "environment": "Environment", "extra": "Other facts"}


def gather(sources: Sources) -> Facts:
    """Return the facts of all experiments, in words."""
    facts: Facts = {"": {name: {} for name, _ in _HARDWARE.values()}}
    facts |= {group: {} for group in _MAPPINGS.values()}
    for experiment in sources.run.experiments:
        for host, found in sources.run.facts(experiment).items():
            for group, name, value in _flat(found):
                by_host = facts[group].setdefault(words.clipped(name, 40), {})
                seen = by_host.setdefault(host, defaultdict(list))
                seen[words.clipped(value, 160)].append(experiment)
    return facts


def _flat(found: Mapping[str, Any]) -> Iterator[tuple[str, str, str]]:
    for key, (name, spell) in _HARDWARE.items():
        if found.get(key) not in (None, ""):
            yield "", name, spell(found[key])
    for key, group in _MAPPINGS.items():
        for name, value in sorted((found.get(key) or {}).items()):
            if value not in (None, ""):
                yield group, name, value


def section(sources: Sources, facts: Facts) -> Section:
    hosts = [*sources.devices("server", "nic"), *sources.devices("client")]
    parts = [
        hosts[start : start + _DEVICES_PER_TABLE]
        for start in range(0, len(hosts), _DEVICES_PER_TABLE)
    ]
    tables = [_table(sources, facts, part, number) for number, part in enumerate(parts, 1)]
    roles = [
        SAY.role(noun, [sources.label(host) for host in sources.devices(role)])
        for role, noun in _ROLES.items()
        if sources.devices(role)
    ]
    text = SAY.testbed(sources, roles, [Ref(table.name) for table in tables])
    return Section("testbed", "Testbed", [Paragraph(text), *tables])


def _table(sources: Sources, facts: Facts, hosts: list[str], number: int) -> Table:
    devices = [sources.manifest.devices[host] for host in hosts]
    roles = [f"{_ROLES[it.role]}, emulated" if it.emulated else _ROLES[it.role] for it in devices]
    rows = [row("Role", *roles)]
    if any(device.profile != "generic" for device in devices):
        rows.append(row("Profile", *(words.clipped(device.profile) for device in devices)))
    for group, by_name in facts.items():
        known = [name for name, by_host in by_name.items() if by_host.keys() & set(hosts)]
        rows += document.under(
            group,
            (
                row(name, *(_cell(by_name[name].get(host, {})) for host in hosts))
                for name in (sorted(known) if group else known)
            ),
        )
    has_gaps = any(cell.text == words.MISSING for each in rows for cell in each.cells)
    return Table(
        "testbed" if number == 1 else f"testbed-{number}",
        "The testbed." if number == 1 else "The testbed, continued.",
        ["", *map(sources.label, hosts)],
        "l" + "p" * len(hosts),
        rows,
        [f"{words.MISSING} Not recorded for this machine."] if has_gaps else [],
        wide=len(hosts) > 2,
    )


def _cell(values: Mapping[str, list[str]]) -> str:
    """A fact that changed between experiments is given for each."""
    if len(values) > 1:
        return "; ".join(f"{value} ({', '.join(seen)})" for value, seen in values.items())
    return next(iter(values), words.MISSING)
