"""The generated reference is current, and has every warning, metric and limit that the code gives."""

import ast
import functools
import importlib
import re
from fnmatch import fnmatchcase

import pytest

from analysis import algorithms
from analysis.caveat_kinds import KINDS
from docs import metrics, reference
from experiments import registry
from store import limit
from tests.support.lab import ROOT

SOURCES = ["analysis", "experiments", "figures", "nicbench/engine", "paper", "parsers"]
MAKERS = re.compile(r"\b(Caveat|_caveat|Row|Gap|rows_of)\(")


@functools.cache
def calls():
    """Each call in the product that makes a caveat or a row, with the file that it is in."""
    paths = [path for folder in SOURCES for path in (ROOT / folder).rglob("*.py")]
    return [
        (path.relative_to(ROOT), node)
        for path in paths
        if MAKERS.search(source := path.read_text())
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.Call) and MAKERS.fullmatch(f"{ast.unparse(node.func)}(")
    ]


def name_in(path, argument):
    """The name that an argument gives, with * for a part that varies. None if all of it varies."""
    if isinstance(argument, ast.JoinedStr):
        parts = (it.value if isinstance(it, ast.Constant) else "*" for it in argument.values)
        return "".join(parts)
    if isinstance(argument, ast.Constant):
        return argument.value
    if re.fullmatch(r"(\w+\.)?[A-Z_]+", written := ast.unparse(argument)):
        module = ".".join(path.with_suffix("").parts).removesuffix(".__init__")
        return functools.reduce(getattr, written.split("."), importlib.import_module(module))
    return None


def given_warnings():
    """The notes of `size` are left out, since they are shown as sentences and never by their id."""
    return {
        name_in(path, call.args[0])
        for path, call in calls()
        if call.func.id in ("Caveat", "_caveat")
        if "sizing" not in path.parts or any(each.arg == "voids" for each in call.keywords)
    } - {None}


def given_metrics():
    arguments = {"Row": slice(1), "Gap": slice(1), "rows_of": slice(1, None)}
    in_calls = {
        name_in(path, argument)
        for path, call in calls()
        if path.parts[0] in ("analysis", "experiments", "nicbench")
        for argument in call.args[arguments.get(call.func.id, slice(0))]
    }
    shipped = [it for name, it in registry.descriptions().items() if registry.is_shipped(name)]
    goals = {goal.metric for description in shipped for goal in description.goals}
    # The table of names also pairs NGINX with every quantity, of which the kTLS study has three.
    named = {name for name in algorithms.METRICS if not name.endswith("_nginx")}
    return (in_calls | goals | named) - {None}


def is_explained(metric):
    for name in (name for meanings in metrics.MEANINGS.values() for name in meanings):
        pattern = re.sub("[A-Z]+", lambda it: f"({metrics.PLACEHOLDERS[it[0]]})", name)
        if re.fullmatch(pattern, metric) or fnmatchcase(name, metric):
            return True
    return False


def test_the_reference_is_current():
    assert reference.PAGE.read_text() == reference.text(), "run `python -m docs.reference`"


def test_every_warning_is_explained_and_no_other():
    # `log` stands in for the id of a warning that has none.
    assert given_warnings() | {"log"} == set(KINDS), "see analysis/caveat_kinds.py"
    assert [name for name, kind in KINDS.items() if not kind.meaning.endswith(".")] == []
    assert {name for kinds in reference.WARNINGS.values() for name in kinds} == set(KINDS)


def test_every_metric_is_explained():
    given = given_metrics()
    assert {"timed_share", "cpu_load_*", "sent", "capacity"} <= given
    assert sorted(name for name in given if not is_explained(name)) == [], "see docs/metrics.py"


@pytest.mark.parametrize("metric", ["jitter", "jitter_*", "latency_mode", "cpu_load_switch"])
def test_a_new_metric_would_be_missed(metric):
    assert not is_explained(metric)


def test_every_limit_is_explained():
    constants = {it for name, it in vars(limit).items() if name.isupper() and isinstance(it, str)}
    assert constants == set(limit.MEANINGS)
