import json
from types import SimpleNamespace

import numpy as np
import pytest

from analysis import verdict_tables
from analysis.host_cores import best_ratio, count
from analysis.statistics.intervals import Sample
from figures.kit.build import build
from figures.kit.style import Style
from figures.scaling import SMARTTLS
from tests.support.runs import MadeUp, around

RSA = {"algorithm": "rsa2048", "operation": "sign"}
GCM = {"algorithm": "aes-256-gcm", "operation": "encrypt", "size": 16384}
FACTS = {"server": {"cores": 8, "crypto_instructions": ["aes"]}, "card": {"cores": 2}}


def add(made, device, levels, mean, **record):
    metric = "throughput" if "size" in levels else "rate"
    made.add(
        "scaling", device, levels, record, {"throughput": "B/s"}, **{metric: around(mean, n=3)}
    )


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """Made-up trials around SmartTLS's printed values, with the accelerator at its best on 32 jobs."""
    made = MadeUp(tmp_path_factory.mktemp("smarttls"), facts=FACTS)
    for place, cores in enumerate(SMARTTLS["cores"]):
        for name, rows in SMARTTLS["aes_gbit_s"].items():
            for level, gbit_s in rows.items():
                levels = GCM | {"algorithm": name, "instructions": level, "processes": cores}
                add(made, "server", levels, gbit_s[place] * 1e9 / 8)
        for key, rates in SMARTTLS["rsa_op_s"].items():
            add(made, "server", RSA | {"algorithm": key, "processes": cores}, rates[place])
    for key, best in SMARTTLS["pka_op_s"].items():
        for cores in (1, 2):
            levels = RSA | {"algorithm": key, "processes": cores}
            add(made, "card", levels, best * cores / 50)
            for jobs, share in ((0, 0.02), (32, 0.5)):
                add(
                    made,
                    "card",
                    levels | {"accelerator": "pka", "async_jobs": jobs},
                    best * share * cores,
                )
    add(made, "card", GCM | {"instructions": "masked"}, 1e8)
    return made.run()


def test_a_card_is_its_best_point_over_one_host_core(study):
    [found] = [each for each in count(study) if each.best.has(RSA)]
    assert found.best.has({"accelerator": "pka", "async_jobs": 32, "processes": 2})
    assert found.cores.low < found.cores.value == pytest.approx(5239 / 1591)
    assert found.complete


def test_advice_holds_each_device_at_its_best_not_masked_against_masked(tmp_path):
    made = MadeUp(tmp_path, nics=("plain", "able"))
    for device, level, mean in (
        *(("server", "native", 3e9), ("server", "masked", 1e8), ("plain", "masked", 3e8)),
        *(("able", "native", 6e9), ("able", "masked", 5e7)),
    ):
        add(made, device, GCM | {"instructions": level, "processes": 1}, mean)
    advice = verdict_tables.table(made.run(), "advice")
    assert sorted(zip(advice["device"], advice["advice"], advice["ratio"], strict=True)) == [
        ("able", "offload", pytest.approx(2)),
        ("plain", "keep on host", pytest.approx(0.1)),
    ]
    assert all("with instructions native on server" in note for note in advice["note"])


def test_a_masked_card_is_held_against_the_host_with_its_instructions(study):
    [found] = [each for each in count(study) if each.best.has(GCM)]
    assert found.cores.value == pytest.approx(1e8 * 8 / 20.74e9)
    assert not found.complete, "only one of its two cores was tried"


def test_the_studys_own_numbers_bear_out_its_claims(study):
    claims = verdict_tables.table(study, "claims").query("study == 'smarttls'")
    assert list(claims["verdict"]) == ["holds"] * 6


def test_advice_tells_jobs_apart_and_says_when_aes_was_masked(study):
    advice = verdict_tables.table(study, "advice").query("level == 1")
    rsa = advice[advice["workload"].str.contains("rsa2048")]
    assert sorted(zip(rsa["accelerator_effect"], rsa["advice"], strict=True)) == [
        ("", "keep on host"),
        ("helps", "offload"),
        ("no clear difference", "keep on host"),
    ]
    [label] = advice[advice["workload"].str.contains("gcm")]["label"]
    assert "masked" in label


@pytest.mark.slow
def test_the_number_reaches_the_table_and_the_figures(study):
    index = build(study, "scaling", Style.from_config({}))
    items = {item["name"]: item for item in json.loads(index.read_text())["items"]}
    assert (
        '"5,239 op/s","1,591 op/s",3.29,3.'
        in (study.path / "tables/scaling-capacity.csv").read_text()
    )
    for name in ("scaling-rsa", "scaling-async-rsa2048"):
        assert "card equals 3.29 host cores on RSA 2048 (3." in " ".join(items[name]["notes"])
    assert "equals at least" in " ".join(items["scaling-aes-256-gcm"]["notes"])


@pytest.mark.parametrize(
    ("levels", "outcome", "complete"),
    [
        ({}, "invalid", False),
        ({}, "unsupported", True),
        ({"accelerator": "pka"}, "unsupported", False),
    ],
)
def test_a_lost_point_makes_a_lower_bound(tmp_path, levels, outcome, complete):
    made = MadeUp(tmp_path, facts=FACTS)
    add(made, "card", RSA | {"processes": 2}, 100)
    add(made, "card", RSA | levels, 100, outcome=outcome, reason="made up")
    assert [each.complete for each in count(made.run())] == [complete]


def test_a_masked_host_is_no_baseline(tmp_path):
    made = MadeUp(tmp_path, facts=FACTS)
    for device in ("server", "card"):
        add(made, device, GCM | {"instructions": "masked"}, 1e8)
    assert [each.cores for each in count(made.run())] == [None]


def test_the_interval_allows_for_picking_the_best_ratio_equal_points():
    generator = np.random.default_rng(0)

    def point(sd):
        values = generator.normal(100, sd, 10)
        return SimpleNamespace(sample=Sample(10, values.mean(), values.std(ddof=1)))

    found = [best_ratio([point(5) for _ in range(20)], point(1)) for _ in range(300)]
    assert np.mean([each.value > 1 for each in found]) > 0.95
    assert np.mean([each.low <= 1 <= each.high for each in found]) >= 0.95
