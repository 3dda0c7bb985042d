import pytest

from analysis import verdict_tables
from tests.support.runs import MadeUp, around

TUNNEL = {"cipher": "aes-256-gcm"}
SIGN = {"algorithm": "rsa2048", "operation": "sign"}


def advice(made):
    return list(verdict_tables.table(made.run(), "advice").itertuples())


def sweep(folder, card, **manifest):
    made = MadeUp(folder, **manifest)
    for size, mean in card.items():
        point = {"algorithm": "sha256", "size": size}
        made.add("speed", "server", point, throughput=around(100, n=3))
        made.add("speed", "card", point, throughput=around(mean, n=3))
    return made


@pytest.mark.parametrize(
    ("metric", "card", "server", "expected"),
    [
        ("throughput", around(125), around(100), "offload"),
        ("rtt", around(125), around(100), "keep on host"),
        ("throughput", around(110, 0.3), around(100, 0.3)[::-1], "no clear difference"),
        ("throughput", around(101, 1e-4), around(100, 1e-4), "no clear difference"),
        ("rtt", [50], [100], "no clear difference"),
        ("rtt", [85], around(100), "no clear difference"),
        ("throughput", [0, 0], [100, 100], "keep on host"),
        ("throughput", [0, 0], [0, 0], "no clear difference"),
    ],
)
def test_the_answer(tmp_path, metric, card, server, expected):
    made = MadeUp(tmp_path)
    made.add("vpn", "card", TUNNEL, **{metric: card})
    made.add("vpn", "card", TUNNEL, {"outcome": "invalid"}, **{metric: 1e6})
    made.add("vpn", "server", TUNNEL, **{metric: server})
    (row,) = advice(made)
    assert row.advice == expected
    assert (
        (row.method == "single run") == ("no claim of significance" in row.note) == (len(card) < 2)
    )


@pytest.mark.parametrize(
    ("card", "flips"),
    [
        ({16: 50, 64: 100, 256: 150}, {(16, 256)}),
        ({16: 50, 64: 150, 256: 150, 1024: 50}, {(16, 64), (256, 1024)}),
        ({16: 100, 64: 100, 256: 50}, {(64, 256)}),
        ({16: 50, 64: 100, 256: 50}, set()),
    ],
)
def test_where_the_answer_flips(tmp_path, card, flips):
    rows = advice(sweep(tmp_path, card))
    assert {(row.flip_low, row.flip_high) for row in rows if row.flip} == flips


def test_an_accelerator_is_held_against_its_own_software_and_the_hosts_best(tmp_path):
    made = MadeUp(tmp_path)
    rates = {("server", "none"): 100, ("server", "qat"): 400, ("card", "none"): 50}
    for (device, accelerator), rate in (rates | {("card", "pka"): 200}).items():
        made.add("speed", device, SIGN | {"accelerator": accelerator}, rate=around(rate))
    rows = {row.accelerator: row for row in advice(made)}
    assert (rows["pka"].advice, rows["pka"].accelerator_effect) == ("keep on host", "helps")
    assert (rows["pka"].ratio, rows["pka"].accelerator_ratio) == pytest.approx((0.5, 4))
    assert "accelerator qat" in rows["pka"].note
    assert (rows["qat"].device, rows["qat"].advice) == ("server", "offload")
    assert rows[""].accelerator_effect == ""


def test_a_setting_of_the_accelerator_needs_no_partner_but_other_levels_do(tmp_path):
    made = MadeUp(tmp_path)
    made.add("speed", "server", SIGN | {"processes": None}, rate=around(100))
    made.add("speed", "card", SIGN | {"processes": 8, "accelerator": "pka"}, rate=around(200))
    made.add("speed", "card", SIGN | {"algorithm": "only here", "accelerator": "pka"}, rate=1)
    (row,) = advice(made)
    assert row.ratio == pytest.approx(2)


def test_the_hosts_best_includes_an_accelerator_with_settings_of_its_own(tmp_path):
    made = MadeUp(tmp_path)
    for size, speed in ((16, 400), (64, 900)):
        point = {"algorithm": "aes-256-gcm", "size": size}
        made.add("scaling", "server", point, throughput=around(100))
        queued = point | {"accelerator": "qat", "async_jobs": 8}
        made.add("scaling", "server", queued, throughput=around(speed))
        made.add("scaling", "card", point, throughput=around(200))
    rows = [row for row in advice(made) if row.device == "card"]
    assert [row.advice for row in rows] == ["keep on host"] * 2
    assert [row.ratio for row in rows] == pytest.approx([200 / 400, 200 / 900])


def test_each_placement_is_compared_with_the_host_and_frees_its_cpu(tmp_path):
    made = MadeUp(tmp_path)
    for device, placement, rate, load in [
        ("server", "host", 100, 1.0),
        ("card", "nic", 50, 0.1),
        ("card", "split", 150, 0.4),
        ("other", "host", 900, 1.0),
    ]:
        values = {"request_rate": around(rate), "cpu_load_server": around(load)}
        made.add("https", device, {"size": 1024}, {"placement": placement}, **values)
    nic, split = advice(made)
    assert (nic.advice, split.advice) == ("keep on host", "offload")
    assert (nic.cores_freed, split.cores_freed) == pytest.approx((0.5 - 0.1, 1.5 - 0.4))
    assert nic.cores_freed_low < 0.4 < nic.cores_freed_high


def test_advice_on_a_flagged_result_says_so(tmp_path):
    made = MadeUp(tmp_path)
    made.add("ktls", "server", {"connections": 1}, latency_mean=0.3, throughput=9, timeouts=4)
    made.add("ktls", "card", {"connections": 1}, latency_mean=0.1, throughput=9, timeouts=0)
    assert {row.goal: row.flags for row in advice(made)} == {"latency": "timeout", "throughput": ""}


def test_each_row_says_what_was_emulated(tmp_path):
    made = sweep(tmp_path, {16: 50, 64: 60, 256: 150}, emulated=True)
    assert all("nothing about real cards" in row.note for row in advice(made))
