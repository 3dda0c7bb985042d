"""Advice and claims for an experiment whose question is which mode to use."""

import pytest

from analysis import verdict_tables
from tests.support.runs import MadeUp, around


def made_up(path, metric, **by_device):
    made = MadeUp(path)
    for device, modes in by_device.items():
        for mode, value in modes.items():
            point = {"mode": mode, "containers": 0, "connections": 1}
            made.add("ktls", device, point, **{metric: around(value)})
    return made


def test_hardware_must_beat_the_best_software_and_a_nic_the_hosts_best(tmp_path):
    server = {"userspace": 4, "software-ktls": 6, "coprocessor": 5, "inline": 9}
    made = made_up(tmp_path, "throughput", server=server, card={"userspace": 2, "device": 8})
    rows = verdict_tables.table(made.run(), "advice").set_index(["device", "label"])
    assert rows["ratio"].to_dict() == pytest.approx(
        {
            ("server", "coprocessor"): 5 / 6,
            ("server", "inline"): 9 / 6,
            ("card", "userspace"): 2 / 9,
            ("card", "device"): 8 / 9,
        }
    )
    assert rows.loc[("server", "coprocessor"), "advice"] == "keep on host"
    assert "with mode software-ktls on server" in rows.loc[("server", "inline"), "note"]
    on_card = rows.loc["card", "device"]
    assert (on_card["accelerator_effect"], on_card["accelerator_ratio"]) == (
        "helps",
        pytest.approx(4),
    )


def test_a_claim_takes_its_other_metric_only_for_want_of_the_first(tmp_path):
    def measured(made):
        return (
            verdict_tables.table(made.run(), "claims").set_index("claim").loc["ktls-1", "measured"]
        )

    made = made_up(tmp_path, "cpu_time_nginx", server={"userspace": 4, "software-ktls": 3})
    assert measured(made) == pytest.approx(0.75)
    for mode, value in {"userspace": 2, "software-ktls": 1}.items():
        point = {"mode": mode, "containers": 0, "connections": 1}
        made.add("ktls", "server", point, cpu_time_per_gb=around(value))
    assert measured(made) == pytest.approx(0.5)
