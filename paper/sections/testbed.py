"""The testbed, from the facts that the trials recorded."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from analysis.tables import words
from paper.document import Block, Paragraph, Ref, Section, Table, row
from paper.sources import Sources

#: For each group of facts, fact and host: its values, each with the experiments that saw it.
Facts = dict[str, dict[str, dict[str, dict[str, list[str]]]]]
SOFTWARE = "Software"
_ROLES = {"server": "host", "nic": "NIC", "client": "load generator"}
#: More devices than this go into a further table.
_ACROSS = 4
_HARDWARE: dict[str, tuple[str, Callable[[Any], str]]] = {
    "cpu": ("Processor", str),
    "architecture": ("Architecture", str),
    "cores": ("Cores", str),
    "crypto_instructions": ("Crypto instructions", lambda found: ", ".join(found) or "none"),
    "memory_bytes": ("Memory", lambda count: f"{words.number(count / 2**30)} GiB"),
    "link_bit_s": ("Link", lambda rate: words.amount(rate, "bit/s")),
    "governor": ("Governor", str),
    "os": ("System", str),
    "kernel": ("Kernel", str),
}
_MAPPINGS = {"versions": SOFTWARE, "environment": "Environment", "extra": "Other facts"}


def gather(sources: Sources) -> Facts:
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
    parts = [hosts[start : start + _ACROSS] for start in range(0, len(hosts), _ACROSS)]
    tables = [_table(sources, facts, part, place) for place, part in enumerate(parts)]
    origin = (
        "as far as the logs give them"
        if sources.run.from_sheet
        else f"as far as the logs and the publication {sources.authors} give them"
        if sources.manifest.imported is not None
        else "as each reported them during the run"
    )
    roles = [
        (words.counted(len(names), noun) if names[1:] else f"a {noun}")
        + f" ({', '.join(map(sources.label, names))})"
        for role, noun in _ROLES.items()
        if (names := sources.devices(role))
    ]
    text = f"The testbed {words.clipped(sources.manifest.testbed)} has {words.listed(roles)}. "
    blocks: list[Block] = [
        Paragraph([text, Ref("testbed"), f" lists their hardware and software, {origin}."])
    ]
    return Section("testbed", "Testbed", [*blocks, *tables])


def _table(sources: Sources, facts: Facts, hosts: list[str], place: int) -> Table:
    devices = [sources.manifest.devices[host] for host in hosts]
    rows = [row("Role", *(_ROLES[d.role] + ", emulated" * d.emulated for d in devices))]
    if any(device.profile != "generic" for device in devices):
        rows.append(row("Profile", *(words.clipped(device.profile) for device in devices)))
    for group, named in facts.items():
        known = [(name, by_host) for name, by_host in named.items() if by_host.keys() & set(hosts)]
        if group:
            known.sort(key=lambda each: each[0])
        for index, (name, by_host) in enumerate(known):
            cells = [_cell(by_host.get(host, {})) for host in hosts]
            rows.append(row(name, *cells, group="" if index else group))
    gaps = any(cell.text == words.MISSING for each in rows for cell in each.cells)
    return Table(
        f"testbed-{place + 1}" if place else "testbed",
        "The testbed, continued." if place else "The testbed.",
        ["", *map(sources.label, hosts)],
        "l" + "p" * len(hosts),
        rows,
        [f"{words.MISSING} Not recorded for this machine."] * gaps,
        wide=len(hosts) > 2,
    )


def _cell(values: Mapping[str, list[str]]) -> str:
    """A fact that changed between experiments is given for each."""
    if len(values) > 1:
        return "; ".join(f"{value} ({', '.join(seen)})" for value, seen in values.items())
    return next(iter(values), words.MISSING)
