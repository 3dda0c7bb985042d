"""A slip of one character in a user's file changes nothing, changes what it says, or is refused."""

import random
import re
from dataclasses import asdict

import pytest

from analysis.claims import model
from experiments.workload import loader
from figures.kit.style import Style
from hosts.config import inventory, profile
from nicbench.commands.run import quote_settings
from nicbench.engine import request, sweep
from nicbench.readiness import study_folder
from store.errors import UserError


def read_inventory(path):
    return inventory.load(str(path)).file.model_dump(exclude_unset=True)


def read_profile(path):
    return profile.read(path).model_dump(exclude_unset=True)


def read_sweep(path):
    points = sweep.load("speed", "smoke", path.parent)
    rows = [each.factors | each.parameters | {"repetitions": each.repetitions} for each in points]
    return {key: [row[key] for row in rows] for key in rows[0] if key != "operation"}


def read_workload(path):
    workload = loader.load(path, "own").load().measure.__self__
    return workload.file.model_dump(exclude_unset=True, by_alias=True)


def read_style(path):
    return asdict(Style.from_config(study_folder.style_settings(path.parent, {})))


def read_claims(path):
    return model.load([path])[0].model_dump(exclude_unset=True, by_alias=True)


def read_command_line(path):
    from snakemake.cli import parse_config

    given = [word.lstrip("-") for word in path.read_text().split()]  # Options are Snakemake's.
    _, *settings = quote_settings(["--config", *given])
    return request.parse(parse_config(settings)).model_dump(exclude_unset=True)


#: By kind: the file's name, its reader, and a sample in which no value comes twice.
KINDS = {
    "inventory": (
        "inventory.yaml",
        read_inventory,
        """\
server: {ssh: me@xeon, cpus: 23, sudo: true}
nics:
  bf: {ssh: you@card, profile: emulated, ports: {https: 8443}}
  other:
    ssh: far
    meter: {command: watts, unit: W}
""",
    ),
    "profile": (
        "mine.yaml",
        read_profile,
        """\
title: Mine
run_on_hardware: false
accelerators:
  pka: {engine: fast, algorithms: [rsa, dsa], async_jobs: [14, 36], root: true}
checks:
  mode: {command: look, expect: good, problem: bad, fix: mend it}
""",
    ),
    "sweep": (
        "speed.yaml",
        read_sweep,
        """\
smoke: {repetitions: 37, duration_s: 12,
  points: [{algorithm: sha256, size: [48, 960], processes: 25}]}
""",
    ),
    "workload": (
        "own.yaml",
        read_workload,
        """\
factors: {streams: [14, 36], mode: fast}
measure: {command: [tool, "{streams}", "{mode}"], root: true}
metrics:
  wait: {json: mean, unit: ms, better: lower}
require:
  - {absent: error, else: it broke}
""",
    ),
    "style": (
        "style.yaml",
        read_style,
        """\
labels: {server: Xeon Gold, bf: Card}
device_order: [bf, server]
figures:
  speed: {y: [12, 57], log: true, x_label: Block size, points: {size: [48, 960]}}
""",
    ),
    "claims": (
        "claims.yaml",
        read_claims,
        """\
study: mine
citation: Us
claims:
  - {id: first, statement: It wins, quantity: gain, experiment: speed, metric: throughput,
     where: {size: [48, 960]}, of: {placement: nic}, against: {placement: host}, above: 17}
""",
    ),
    "command line": (
        "arguments",
        read_command_line,
        "effort=paper results=mine cap=37 only=size=48,cpus=12,15,device=bf control=true",
    ),
}
TYPED = " ,:;.-#'\"{}[]!&*|=\nx7"


def slips(text, count):
    """Yield each slip that drops a sign or space or makes an anchor, and `count` others, with places."""
    for place in (match.start() for match in re.finditer(r"\W", text)):
        yield place, text[:place] + text[place + 1 :]
    for place in (match.start() for match in re.finditer(r"\b\w+ \w", text)):
        yield place, f"{text[:place]}&{text[place:]}"
    generator = random.Random(0)
    for _ in range(count):
        place, width = generator.randrange(len(text)), generator.randrange(2)
        yield place, text[:place] + generator.choice(["", *TYPED]) + text[place + width :]


def words(content):
    return {word.lstrip("0") for word in re.findall(r"[a-z\d]+", str(content).lower())} - {""}


def leaves(content, path=()):
    if isinstance(content, dict):
        return {leaf for key in content for leaf in leaves(content[key], (*path, key))}
    if isinstance(content, list | tuple):
        return {leaf for item in content for leaf in leaves(item, path)}
    return {(*path, content)}


def misreadings(folder, kind, count):
    name, read, text = KINDS[kind]
    path = folder / name
    path.write_text(text)
    before = leaves(read(path))
    not_kept = words(text) - words(before)
    for place, slipped in slips(text, count):
        path.write_text(slipped)
        try:
            after = leaves(read(path))
        except UserError as refusal:
            if kind != "command line" and not re.search(rf"{name}, line \d+: ", str(refusal)):
                yield slipped, f"refused with no line: {refusal}"
            continue
        if after == before:
            continue
        uncommented = re.sub(r"(?m)(^|(?<=[\s\]},\"\[{]))#.*", "", slipped)
        if kind == "command line":
            uncommented = slipped
        shown = words(" ".join(str(part) for leaf in after for part in leaf))
        if dropped := words(uncommented) - shown - not_kept:
            yield slipped, f"dropped {dropped}"
        near = words(text[max(0, place - 30) : place + 30])
        if uncommented == slipped:
            for leaf in (leaf for leaf in before - after if not words(leaf) & near):
                yield slipped, f"changed {leaf}"


@pytest.mark.parametrize("kind", KINDS)
def test_a_slip_changes_no_more_than_it_says(tmp_path, kind):
    assert list(misreadings(tmp_path, kind, count=100)) == []
