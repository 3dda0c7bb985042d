"""What a workload's file may say, and how its records are read. No host is contacted."""

import textwrap
from types import SimpleNamespace

import pytest

from analysis.bundle.anonymizer import Addresses
from experiments import registry
from experiments.workload import placeholders
from experiments.workload.units import in_base_units
from nicbench.engine import sweep
from store.errors import UserError
from store.records import Record, Step

PLAIN = """\
title: Counting
factors: {size: [1, 16]}
measure: {command: [echo, "{size}"]}
metrics:
  rate: {pattern: '([\\d.]+) ops', unit: op/s, better: higher}
"""


def study(folder, text, name="count"):
    (folder / "workloads").mkdir(exist_ok=True)
    (folder / "workloads" / f"{name}.yaml").write_text(textwrap.dedent(text))
    registry.add_study(folder)


def judged(folder, metric, output, more=""):
    study(folder, PLAIN.rpartition("  rate")[0] + f"  rate: {metric}\n{more}")
    point = sweep.load("count", "quick")[1]
    steps = {"measure": Step("server", "", output)}
    record = Record("count", "host", "server", point.factors, 1, point.parameters, steps=steps)
    return registry.evaluate(record)


@pytest.mark.parametrize(
    ("old", "new", "line", "said"),
    [
        ("title", "titel", 1, "Did you mean 'title'"),
        ("{size: [1, 16]}", "{size: [1], device: [a]}", 2, "Rename this factor"),
        ("[1, 16]", "[]", 2, "give its levels"),
        ("[1, 16]", "{search: {low: 1}}", 2, "needs the metrics loss and latency_p99"),
        ('"{size}"', '"{sise}"', 3, "Did you mean 'size'"),
        ('"{size}"', "{size}", 3, "in quotes"),
        ('[echo, "{size}"]', "echo 1", 3, "as a list"),
        ("{command", "{host: nic, command", 3, "Choices: client, device"),
        (r"([\d.]+) ops", r"([\d.]+ ops", 5, "no regular expression"),
        (r"([\d.]+) ops", r"[\d.]+ ops", 5, "put the number in brackets"),
        ("pattern: '([\\d.]+) ops'", "parser: wrkk", 5, "Did you mean 'wrk'"),
        ("better: higher", "better: more", 5, "Choices: higher, lower"),
        ("higher}\n", "higher}\nrequire: [{metric: rat, at_most: 1}]\n", 6, "Did you mean 'rate'"),
        ("higher}\n", "higher}\nbaseline: {size: 2}\n", 6, "Choices: 1, 16"),
        ("higher}\n", "higher}\nfiles: {a: {from: gone}}\n", 6, "cannot read"),
        ("title: Counting", "serve: [{command: [a]}]", 3, "where the load comes from"),
        ("title: Counting", "format: 2", 1, "Upgrade nicbench"),
    ],
)
def test_a_mistake_is_told_with_its_line(tmp_path, old, new, line, said):
    with pytest.raises(UserError, match=rf"count\.yaml, line {line}: .*{said}"):
        study(tmp_path, PLAIN.replace(old, new))


@pytest.mark.parametrize("name", ["speed", "tables", "advice", "a-summary", "my test"])
def test_a_name_that_would_clash_is_refused(tmp_path, name):
    with pytest.raises(UserError, match=r"(?i)rename it"):
        study(tmp_path, PLAIN, name)


def test_it_has_every_effort_and_takes_the_users_sweep(tmp_path):
    study(tmp_path, PLAIN)
    repetitions = [sweep.load("count", effort)[0].repetitions for effort in sweep.EFFORTS]
    assert repetitions == [1, 3, 10, 10]
    (tmp_path / "count.yaml").write_text("quick: {size: [2, 4, 8]}")
    assert [p.factors["size"] for p in sweep.load("count", "quick", tmp_path)] == [2, 4, 8]


def test_a_blind_bundle_leaves_the_digest_of_the_commands_alone(tmp_path):
    study(tmp_path, PLAIN)
    definition = sweep.load("count", "quick")[0].parameters["definition"]
    assert Addresses().replace(definition) == definition


def test_a_search_reaches_the_sweep(tmp_path):
    text = PLAIN.replace("[1, 16]", "{search: {low: 10, high: 900, latency_p99: 5ms}}")
    text += "  loss: {json: a}\n  latency_p99: {json: b}\n"
    server = SimpleNamespace(spec=SimpleNamespace(role="server"))
    study(tmp_path, text)
    (finding,) = registry.load("count").inspect(server, {}).findings
    assert finding.effect == "failed"
    assert "a search needs the metric served_rate" in finding.problem
    study(tmp_path, text + "  served_rate: {json: c}\n")
    assert not registry.load("count").inspect(server, {}).findings
    (point,) = sweep.load("count", "quick")
    assert (point.search[0], point.search[1].high) == ("size", 900)


def test_levels_that_only_look_like_numbers_stay_as_written(tmp_path):
    study(tmp_path, PLAIN.replace("[1, 16]", "[1.10, 007], tls: [1.0, 1.3], share: [0.5, 2]"))
    assert registry.describe("count").factors == {"size": str, "tls": float, "share": float}


@pytest.mark.parametrize(
    ("metric", "output", "value", "unit"),
    [
        (r"{pattern: '([\d.]+) ms', unit: ms}", "took 0.093 ms", 9.3e-5, "s"),
        (r"{pattern: '([\d,.]+) ops'}", "1,234.5 ops", 1234.5, "count"),
        (r"{pattern: '([\d.]+)(?P<unit>\w+)$', unit: s}", "mean 250us", 250e-6, "s"),
        (r"{pattern: '^{size}: (\d+)'}", "1: 5\n16: 7\n", 7, "count"),
        (r"{pattern: '(\d+) ops', take: last}", "1 ops\n2 ops", 2, "count"),
        ("{json: 'runs[-1].mean', unit: MB/s}", '[warn]\n{"runs": [{}, {"mean": 2}]}', 2e6, "B/s"),
        ("{json: 'runs.0.p(95).50'}", '{"runs": [{"p(95)": {"50": 4}}]}', 4, "count"),
        ("{json: '*.n', take: sum}", '{"a": {"n": 2}, "b": {"n": "3"}}', 5, "count"),
        (
            "{parser: openssl-speed, metric: throughput, where: {size: '{size}'}}",
            "type             16 bytes     64 bytes\nsha256           1000.00k     3000.00k\n",
            1e6,
            "B/s",
        ),
    ],
)
def test_a_metric_is_read_in_base_units(tmp_path, metric, output, value, unit):
    result = judged(tmp_path, metric, output)
    assert (result.status, result.reason) == ("ok", "")
    assert (result.rows[0].value, result.rows[0].unit) == (value, unit)


@pytest.mark.parametrize(
    ("metric", "output", "reason"),
    [
        (r"{pattern: '(\d+) ops'}", "nothing", "found nothing"),
        (r"{pattern: '(\d+) ops'}", "1 ops\n2 ops", "has 2 values"),
        (r"{pattern: '(\d+) ops'}", "12.5 ops", "only a part of the number"),
        (r"{pattern: '([\d.]+) ops'}", "1.5e+06 ops", "only a part of the number"),
        (r"{pattern: '([\d.]+) ops'}", "took 12,345.6 ops", "only a part of the number"),
        (r"{pattern: '(\S+) ops'}", "nan ops", "not a number"),
        (r"{pattern: '(\d+)(?P<unit>\w+)', unit: s}", "5MB", "cannot be converted"),
        ("{json: a.b}", '{"a": {"c": 1}}', "has no 'b'"),
        ("{json: a}", '{"a": true}', "not a number"),
        ("{json: a}", '{"runs": [\n{"a": 1},\n', "holds no JSON"),
    ],
)
def test_output_that_gives_no_sure_number_is_invalid(tmp_path, metric, output, reason):
    result = judged(tmp_path, metric, output)
    assert result.status == "invalid"
    assert reason in result.reason


@pytest.mark.parametrize(
    ("require", "reason"),
    [
        ("{pattern: 'size {size}$'}", ""),
        ("{pattern: 0 errors, else: it went wrong}", "it went wrong"),
        ("{absent: 'error'}", "the output has `error`"),
        ("{metric: rate, at_most: 6}", ""),
        ("{metric: rate, at_least: 6}", "rate is 0.005, below 0.006"),
    ],
)
def test_what_is_required_decides_the_status(tmp_path, require, reason):
    metric = r"{pattern: '(\d+) ms', unit: ms}"
    result = judged(tmp_path, metric, "5 ms, 2 errors, size 16", f"require: [{require}]")
    assert (result.status, result.reason) == ("invalid" if reason else "ok", reason)


@pytest.mark.parametrize(
    ("unit", "expected"),
    [
        ("%", (0.02, "ratio")),
        ("MiB/s", (2 * 2**20, "B/s")),
        ("Mbits/sec", (2e6, "bit/s")),
        ("Gbps", (2e9, "bit/s")),
        ("ns/op", (2e-9, "s/op")),
        ("req/min", (pytest.approx(1 / 30), "req/s")),
        ("frames/s", (2, "frames/s")),
    ],
)
def test_units(unit, expected):
    assert in_base_units(2, unit) == expected


@pytest.mark.parametrize(
    ("argument", "expected"),
    [
        ("http://{address}:80/{n}", "http://[2001:db8::1]:80/{address}"),
        ("{address}", "2001:db8::1"),
        ("{print $1} ${HOME} %{time_total}", "{print $1} ${HOME} %{time_total}"),
        ('{"a": {"b": 1}} {{n}}', '{"a": {"b": 1}} {n}'),
    ],
)
def test_only_our_own_names_are_filled_in(argument, expected):
    values = {"address": "2001:db8::1", "n": "{address}"}
    assert placeholders.unknown_names(argument, values) == []
    assert placeholders.in_command(argument, values) == expected
