"""A workload's formulas, histograms, several clients and `workers: all`. Only the last test has hosts."""

import json
from dataclasses import asdict
from types import SimpleNamespace

import pandas as pd
import pytest

from analysis import verdict_tables
from experiments import registry
from experiments.trial import Site, Trial
from experiments.workload import formulas
from experiments.workload.rules import Rules
from hosts.config import inventory
from hosts.ssh.lease import Holder
from hosts.testbed import Testbed
from nicbench.engine import sweep
from parsers import ParseError
from store.errors import UserError
from store.limit import Limit
from store.records import Record, Step
from tests.support.documents import prepared
from tests.support.runs import MadeUp, around

LOAD = """\
factors: {rate: [100], cipher: [aes]}
duration_s: 2
measure: {host: client, command: [load, "{rate}", "{cipher}"]}
metrics:
  replies: {pattern: '(\\d+) replies'}
  time: {pattern: 'in ([\\d.]+) ms', unit: ms}
"""
HISTOGRAM = r"  p: {pattern: '^(?P<value>\d+): (?P<count>\d+)', unit: ms, percentile: 90}"


def load(folder, text):
    (folder / "workloads").mkdir(exist_ok=True)
    (folder / "workloads" / "load.yaml").write_text(text)
    registry.add_study(folder)
    return sweep.load("load", "quick")


def judged(folder, more, *outputs, marks=None, text=LOAD):
    """Each output is that of one client. Two of them share the rate as 75 and 25."""
    (point,) = load(folder, text + more)
    names = {"measure": "a", "measure@b": "b"}
    steps = {name: Step(names[name], "", said) for name, said in zip(names, outputs, strict=False)}
    shares = [{"client": "a", "levels": {"rate": 75}}, {"client": "b", "levels": {"rate": 25}}]
    evidence = {"shares": shares} if outputs[1:] else {}
    factors = point.factors | (marks or {})
    return registry.evaluate(
        Record(
            "load", "host", "server", factors, 1, point.parameters, steps=steps, evidence=evidence
        )
    )


def values(result):
    assert (result.status, result.reason) == ("ok", "")
    return {row.metric: pytest.approx(row.value) for row in result.rows}


def test_a_formula_takes_metrics_in_base_units_and_factors(tmp_path):
    more = """\
  speed: {formula: replies / time, unit: req/s}
  served: {formula: "speed / {rate}", unit: ratio}
  missing: {formula: rate * duration_s - replies}
"""
    found = values(judged(tmp_path, more, "40 replies in 500 ms"))
    assert found == {"replies": 40, "time": 0.5, "speed": 80, "served": 0.8, "missing": 160}
    assert "divides by zero" in judged(tmp_path, more, "40 replies in 0 ms").reason


@pytest.mark.parametrize(
    "text",
    [
        *("a.__class__", "a()", "9 ** 9 ** 9", "'a' * 9", "a }}{{ b", "a[0]", "a if b else c"),
        *(
            "a | abs",
            "self",
            "true",
            "1e999",
            "a +",
            "()",
            "1,000",
            "a b",
            "(" * 95 + "a",
            "1+" * 200,
        ),
    ],
)
def test_a_formula_is_arithmetic_and_nothing_else(text):
    with pytest.raises(ParseError):
        formulas.value(text, dict.fromkeys("abc", 1))


@pytest.mark.parametrize(
    ("require", "reason"),
    [
        ("{metric: replies, at_least: 0.95 * rate * duration_s}", "replies is 110, below 190"),
        ("{metric: replies, at_least: 1.1 * rate}", ""),
        ('{metric: time, at_most: "{rate}"}', "time is 0.5, above 0.1"),
    ],
)
def test_a_bound_takes_factors_and_is_in_the_metrics_unit(tmp_path, require, reason):
    assert judged(tmp_path, f"require: [{require}]", "110 replies in 500 ms").reason == reason


@pytest.mark.parametrize(
    ("more", "said"),
    [
        ("  a: {formula: replys / time}", "Did you mean 'replies'"),
        ("  a: {formula: a + 1}", "only be used by those below it"),
        ("  a: {formula: cipher * 2}", "the levels of cipher are text"),
        ("  a: {formula: time * 1000, unit: ms}", "write `unit: s`"),
        ("  a: {formula: time % 2}", "cannot read"),
        ("  rate: {formula: time}\n  a: {formula: rate}", "both a metric and a factor"),
        ("require: [{metric: time, at_most: 2 * replies}]", "replies is a metric"),
        ("  p99: {json: a, combine: mean, weight: replies}", "cannot be added or averaged"),
        ("  a: {json: a, combine: mean}", "goes with a `weight`"),
        ("  a: {pattern: '(1) (2)', percentile: 99}", "needs the groups"),
        ("  a: {json: a, percentile: 0.99}", "write 99"),
        ("spread: [cipher]", "no numbers to divide"),
    ],
)
def test_a_mistake_is_told_with_its_line(tmp_path, more, said):
    with pytest.raises(UserError, match=rf"load\.yaml, line {7 + more.count(chr(10))}: .*{said}"):
        load(tmp_path, LOAD + more)


def test_only_another_division_of_the_load_measures_anew(tmp_path):
    def definition(more):
        return load(tmp_path, LOAD + more)[0].parameters["definition"]

    reread = "  a: {formula: time * 2}\nrequire: [{metric: a, at_most: rate}]\nspread: [rate]"
    assert definition("") == definition(reread) != definition("spread: []")


def test_rules_are_the_same_once_stored(tmp_path):
    load(tmp_path, LOAD + "  a: {formula: time * 2}\nrequire: [{metric: time, at_most: rate}]")
    rules = registry._get("load").rules
    assert Rules.from_json(json.loads(json.dumps(asdict(rules)))) == rules


TWO = ("150 replies in 10 ms, 75.5/s", "50 replies in 30 ms, 24.5/s")


def test_rates_and_counts_of_clients_add_up_and_nothing_else_is_guessed(tmp_path):
    more = r"""  speed: {pattern: '([\d.]+)/s', unit: req/s}
  p50_speed: {pattern: '([\d.]+)/s', unit: req/s}
  fraction: {pattern: '([\d.]+)/s'}
  served: {formula: speed / rate}
  cost: {formula: time / replies}
"""
    result = judged(tmp_path, more, *TWO)
    assert values(result) == {"replies": 200, "speed": 100, "served": 1}
    assert [gap.metric for gap in result.gaps] == ["time", "p50_speed", "fraction", "cost"]


def test_a_file_may_say_how_its_clients_combine(tmp_path):
    more = r"""  mean: {pattern: 'in (\d+) ms', unit: ms, combine: mean, weight: replies}
  p99: {pattern: 'in (\d+) ms', unit: ms, combine: max}
"""
    result = judged(tmp_path, more, *TWO)
    assert values(result) == {"replies": 200, "mean": 0.015, "p99": 0.03}
    assert "the highest of 2 clients' own values" in result.rows[-1].warning


@pytest.mark.parametrize(
    ("metric", "first", "second"),
    [
        (HISTOGRAM, "1: 80\n2: 10", "2: 1\n50: 9"),
        (HISTOGRAM.replace("count", "cumulative"), "1: 80\n2: 90", "2: 1\n50: 10"),
        (
            "  p: {json: h, unit: ms, percentile: 90}",
            '{"h": {"1": 80, "2": 10}}',
            '{"h": {"2": 1, "50": 9}}',
        ),
    ],
)
def test_a_percentile_comes_from_the_merged_histogram(tmp_path, metric, first, second):
    outputs = f"{TWO[0]}\n{first}", f"{TWO[1]}\n{second}"
    assert [values(judged(tmp_path, metric, each))["p"] for each in outputs] == [0.002, 0.05]
    assert values(judged(tmp_path, metric, *outputs))["p"] == 0.002


@pytest.mark.parametrize(
    ("require", "reason"),
    [
        ("{pattern: ', {rate}|24'}", ""),
        ("{pattern: ', {rate}'}", "the output lacks `, 25`"),
        ("{metric: replies, at_least: 2 * rate}", ""),
        ("{metric: time, at_most: 20}", "time is 0.03, above 0.02"),
    ],
)
def test_what_is_required_holds_for_every_client(tmp_path, require, reason):
    assert judged(tmp_path, f"require: [{require}]", *TWO).reason == reason


def test_a_number_that_may_be_a_total_is_flagged_until_the_file_says(tmp_path):
    text = LOAD.replace("[aes]", "[256]")
    assert "the whole level of cipher" in judged(tmp_path, "", *TWO, text=text).rows[0].warning
    assert not judged(tmp_path, "", TWO[0], text=text).rows[0].warning
    assert not judged(tmp_path, "spread: [rate]", *TWO, text=text).rows[0].warning


def test_a_search_says_why_it_has_no_percentile(tmp_path):
    more = r"  latency_p99: {pattern: 'in (\d+) ms', unit: ms}"
    result = judged(tmp_path, more, *TWO, marks={"variant": "step"})
    assert "percentiles of 2 clients cannot be merged" in result.reason


def test_all_workers_are_a_setting_that_each_device_turns_into_its_cores(tmp_path):
    text = "factors: {threads: [1, all]}\nmetrics: {a: {json: a}}\n"
    text += 'measure: {command: [work, "{threads}"]}'
    points = load(tmp_path, text)
    expand = registry.load("load").expand
    assert [expand(it.settings, None, {"cores": 16})[0].threads for it in points] == [1, 16]
    description = registry.describe("load")
    assert (description.settings, description.factors) == (("threads",), {"threads": int})
    load(tmp_path, text.replace("{command", "{host: client, command"))
    client = SimpleNamespace(spec=SimpleNamespace(role="client"))
    (finding,) = registry.load("load").inspect(client, {}).findings
    assert (finding.effect, "write {client_cores}" in finding.problem) == ("failed", True)


SHARED = """\
factors: {connections: [8, 1], rate: [1001.0]}
prepare: [{host: client, command: [touch, prepared]}]
measure:
  host: client
  command: [sh, -c, "ls prepared && sleep 0.4 && echo {connections} c {rate} r {client_cores} t"]
metrics:
  opened: {pattern: '(\\d+) c'}
  sent: {pattern: '([\\d.]+) r', unit: req/s}
"""


@pytest.mark.lab
def test_clients_divide_a_load_by_their_cores(tmp_path):
    (tmp_path / "inventory.yaml").write_text("lab: true\nclients:\n  a:\n  b:\n")
    site, facts = Site("host", "server", ("a", "b")), {"a": {"cores": 2}, "b": {"cores": 4}}
    expected = [{"a": "2 c 250 r 1 t", "b": "6 c 751 r 3 t"}, {"a": "1 c 1001.0 r 1 t"}]
    with Testbed(inventory.load(str(tmp_path)), Holder.for_run(tmp_path)) as testbed:
        for point, printed in zip(load(tmp_path, SHARED), expected, strict=True):
            trial = Trial(testbed, "load", site, facts)
            registry.load("load").measure(trial, point.settings)
            loads = [step for name, step in trial.steps.items() if name.startswith("measure")]
            assert {step.host: step.stdout.splitlines()[-1] for step in loads} == printed
            ran = {"steps": trial.steps, "evidence": trial.evidence}
            record = Record("load", "host", "server", point.factors, 1, point.parameters, **ran)
            found = values(registry.evaluate(record))
            assert (found["opened"], found["sent"]) == (point.factors["connections"], 1001)


def test_a_factor_keeps_its_column_whatever_column_nicbench_has_added(tmp_path):
    names = ["limit", "limit_evidence", "at_least", "setup", "scope", "host_cores"]
    load(
        tmp_path,
        f"factors: {{{', '.join(f'{name}: [7]' for name in names)}}}\n"
        f"measure: {{command: [load, {', '.join(repr(f'{{{name}}}') for name in names)}]}}\n"
        "metrics: {served: {pattern: '(\\d+) replies', unit: req/s, better: higher}}\n",
    )
    made = MadeUp(tmp_path / "run")
    for device, rate in (("server", 100), ("card", 300)):
        point, busy = dict.fromkeys(names, 7), Limit("one core", "It was busy.")
        made.add("load", device, point, units={"served": "req/s"}, limit=busy, served=around(rate))
    run = prepared(made.path)
    summary = run.summary("load")
    assert (summary[names] == 7).all(axis=None)
    assert list(summary["nicbench_limit"]) == ["one core"] * 2
    assert list(run.trials("load")["nicbench_limit"].unique()) == ["one core"]
    assert list(verdict_tables.table(run, "best")["nic_limit"]) == ["one core"]
    drawn = pd.read_csv(made.path / "figures/load-served.csv")
    assert list(drawn["at_least"]) == [7, 7] and not drawn["nicbench_at_least"].any()
