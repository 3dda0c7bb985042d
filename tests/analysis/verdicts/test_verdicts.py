"""The verdict tables together: on runs that lack things, and on the authors' logs."""

import pytest

from analysis import verdict_tables
from analysis.assessment import Assessment
from analysis.run import Run
from store.records import Finish, Launch
from tests.support.authors import imported
from tests.support.runs import MadeUp, around

MAIN = [str(number) for number in range(1, 21)]


@pytest.mark.parametrize(("nics", "device"), [([], "server"), (["card"], "card")])
def test_an_empty_run_has_every_table_with_the_contracts_columns(tmp_path, nics, device):
    verdict_tables.write(MadeUp(tmp_path, nics).run())
    headers = {path.stem: path.read_text() for path in (tmp_path / "tables").iterdir()}
    assert headers["claims"].startswith("claim,published,measured,low,high,verdict,note,")
    assert headers["timing"].startswith("experiment,trials,measuring_s,wall_s,")
    tables = {
        name: verdict_tables.table(Run(tmp_path, stored=True), name)
        for name in verdict_tables.COLUMNS
    }
    claims = tables.pop("claims")
    assert list(claims["claim"]) == MAIN
    assert set(zip(claims["verdict"], claims["device"], strict=True)) == {("not measured", device)}
    assert all("emulated" in table for table in tables.values())
    assert not any(tables.pop("answer")["advice"].fillna("")), "it only says what the testbed was"
    assert all(table.empty for table in tables.values())


def test_a_server_alone_and_stored_tables_give_the_same_bytes(tmp_path):
    made = MadeUp(tmp_path, nics=[])
    for algorithm, speed in (("sha256", 100), ("sha512", 150)):
        point = {"algorithm": algorithm, "size": 16384}
        made.add("speed", "server", point, throughput=speed)
    made.add("vpn", "server", {}, {"outcome": "failed"})
    written = []
    for stored in (False, True):
        for experiment in ("speed", "vpn"):
            made.run().write_tables(experiment)
        verdict_tables.write(Run(tmp_path, stored=stored))
        written.append({path: path.read_bytes() for path in (tmp_path / "tables").iterdir()})
    assert written[0] == written[1]
    assert list(
        verdict_tables.table(made.run(), "claims").query("verdict == 'holds'")["claim"]
    ) == ["4"]


def test_timing_sums_launches_and_allows_for_devices_in_parallel(tmp_path):
    made = MadeUp(tmp_path)
    for number, started in ((1, 100), (2, 5000)):
        made.folder.add_launch(Launch("speed", number, 1, False, "", {}, {}, started))
        span = {"launch": number, "started": started + 1, "ended": started + 9, "measuring_s": 6}
        made.add("speed", "server", {}, span, rate=1)
        made.add("speed", "card", {}, span | {"outcome": "invalid"}, rate=1)
    made.folder.add_finish(Finish("speed", 2, 5011, 0))  # The first launch was killed.
    made.add("vpn", "card", {}, rtt=around(1))
    speed, vpn = verdict_tables.table(made.run(), "timing").itertuples()
    assert (speed.trials, speed.unused_trials, speed.measuring_s, speed.wall_s) == (4, 2, 24, 20)
    assert (speed.between_trials_s, speed.parallel, speed.measuring_share) == (4, 2, 0.6)
    assert (vpn.trials, vpn.measuring_s, str(vpn.wall_s)) == (5, 5, "nan")


@pytest.fixture(scope="module")
def authors(shared, tmp_path_factory):
    assessment = Assessment(Run(imported(shared, tmp_path_factory)))
    return {
        name: verdict_tables.build(assessment, name)
        for name in ("claims", "checks", "advice", "best")
    }


@pytest.mark.slow
def test_on_the_authors_logs_only_8_and_18_differ(authors):
    claims = authors["claims"].set_index("claim")
    expected = dict.fromkeys(MAIN, "holds") | {"8": "differs", "18": "differs"}
    assert claims["verdict"].to_dict() == expected
    figures = {
        **{1: 0.243, 2: 1.247, 3: 0.257, 4: 1.487, 6: 0.907, 7: 0.522, 8: 0.525, 9: 739e6},
        **{11: 0.493, 12: 0.485, 14: 0.709, 15: 0.560, 18: 1.129, 19: 0.731},
    }
    assert {key: round(claims["measured"][str(key)], 3) for key in figures} == figures
    assert list(claims["low"].isna()) == list(claims["basis"] == "single run")
    assert "wording" in claims["note"]["8"]
    assert "timeout" in claims["flags"]["17"]


@pytest.mark.slow
def test_on_the_authors_logs_four_cross_checks_fire(authors):
    crossed = authors["checks"].query("kind == 'cross-check'")
    assert set(crossed["check"]) == {"signing-rate", "timeout", "equal-shortfall", "no-scaling"}
    rates = "1,383 req/s with 1; 1,401 req/s with 5; 1,101 req/s with 10"
    (flat,) = crossed[crossed["message"].str.contains(rates)].itertuples()
    assert (flat.check, flat.device) == ("no-scaling", "server")


@pytest.mark.slow
def test_advice_on_the_authors_logs(authors):
    advice = authors["advice"]
    sha = advice.query("label == 'sha256 hash'")
    assert set(zip(sha["flip_low"], sha["flip_high"], strict=True)) == {(256, 8192)}
    effects = advice.query("accelerator == 'pka'").set_index("label")["accelerator_effect"]
    signing = [effects[f"{key} sign pka"] for key in ("rsa2048", "rsa4096", "ecdsap256")]
    assert signing == ["helps", "helps", "hurts"]
    vpn = advice.query("experiment == 'vpn' and label == 'aes-256-gcm'").set_index("goal")
    assert set(vpn["advice"]) == {"no clear difference"}
    assert vpn["ratio"].round(2).to_dict() == {"latency": 0.48, "throughput": 0.57}
    assert set(vpn["method"]) == {"single run"}


@pytest.mark.slow
def test_the_authors_https_gets_no_verdict_since_their_server_was_held_back(authors):
    https = authors["best"].query("experiment == 'https'")
    assert len(https) == 10
    assert set(zip(https["advice"], https["withheld"], strict=True)) == {
        ("no clear difference", "no-scaling")
    }
