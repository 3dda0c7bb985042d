"""Every released Python name still imports, and still takes the calls that it took."""

import ast
import importlib
import json
import subprocess
import sys
from pathlib import Path

import pytest

from _released.paths import MODULES, NAMES
from tests.released import surface

HERE = Path(__file__).parent
LISTED = {
    module: names.split()
    for module, _, names in (line.partition(":") for line in (HERE / "names.txt").open())
}
SIGNATURES = json.loads((HERE / "signatures.json").read_text())


def problems(key, old):
    module, _, path = key.partition(":")
    name, _, attribute = path.partition(".")
    found = getattr(importlib.import_module(module), name)
    if attribute in surface.fields(found):
        return []
    found = getattr(found, attribute) if attribute else found
    return [] if old is None else surface.breaks(old.split(), surface.parameters(found))


def test_the_signatures_cover_the_list():
    assert {f"{module}:{name}" for module in LISTED for name in LISTED[module]} <= set(SIGNATURES)


@pytest.mark.parametrize("package", sorted({module.partition(".")[0] for module in LISTED}))
def test_each_name_takes_the_calls_that_it_took(package):
    for module in LISTED:
        if module.startswith(package):
            importlib.import_module(module)
    found = {key: problems(key, old) for key, old in SIGNATURES.items() if key.startswith(package)}
    assert {key: why for key, why in found.items() if why} == {}


@pytest.mark.parametrize(
    ("new", "why"),
    [
        ("a b= * c= d=", []),
        ("a * c=", ["b= is gone", "the order has changed"]),
        ("a b * c=", ["b is now required"]),
        ("b= a * c=", ["the order has changed"]),
    ],
)
def test_what_breaks_a_call(new, why):
    assert surface.breaks(["a", "b=", "*", "c="], new.split()) == why


@pytest.mark.slow
def test_a_released_script_runs_in_a_new_process(tmp_path):
    script = f"""
import analysis.claims.model
from analysis import advice, capacity, cells, findings, verdicts, words
from analysis.run import Run
from experiments import definition, registry, sweep
from experiments.reading import describe, judge
from figures import build
from figures.style import Style
from hosts import inventory

run = Run({str(HERE.parents[1] / "data/example-run")!r})
print(len(verdicts.table(run, "advice")), len(analysis.claims.model.studies()) > 0)
print(len(list(advice.rows(cells.of(run, "vpn"), findings.Flags([]), emulated=True))))
print(judge(next(run.folder.records("https"))).status, describe("vpn").title, words.size(2048))
print(registry.load("speed").measuring_s(sweep.load("speed", "smoke")[0].settings))
print(*inventory.load("lab").hosts, build.OVERVIEW, Style().width_in)
"""
    said = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert said.splitlines() == [
        "78 True",
        "8",
        "ok VPN tunnel 2 KiB",
        "1",
        "client server nic overview 3.4",
    ]


def test_the_projects_own_code_uses_no_old_path():
    root = HERE.parents[1]
    for path in root.glob("[a-z]*/**/*.py"):
        if not path.is_relative_to(HERE):
            for node in ast.walk(ast.parse(path.read_bytes())):
                if isinstance(node, ast.ImportFrom):
                    named = {node.module, *(f"{node.module}.{each.name}" for each in node.names)}
                    left = {each.name for each in node.names} & set(NAMES.get(node.module, ()))
                    assert not (named & set(MODULES) or left), f"{path}:{node.lineno}"
