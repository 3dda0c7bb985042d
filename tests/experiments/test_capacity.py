"""The shipped searches against the real daemons, from the command to a number of cards."""

import json

import pytest

from analysis.run import Run
from tests.support.lab import nicbench

pytestmark = pytest.mark.lab

#: The top of each smoke search, which any machine carries.
HIGHEST = {"handshake": 20, "radius": 200, "vpn": 1e6}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("capacity")
    done = nicbench(folder, "run", "capacity", "--config", "effort=smoke", "results=run")
    assert done.returncode == 0, done.stdout
    return folder


def test_a_search_that_meets_no_limit_gives_a_lower_bound_for_each_workload_and_device(folder):
    tidy = Run(folder / "run", stored=True).tidy("capacity")
    found = tidy.pivot_table("value", ["workload", "device"], "metric")
    assert set(found.index) == {(name, device) for name in HIGHEST for device in ("server", "nic")}
    for (name, _), row in found.iterrows():
        assert 0 < row["capacity"] <= HIGHEST[name]
        assert row["capacity_at_least"] or row["capacity"] < HIGHEST[name]
    assert list((folder / "run/figures").glob("capacity*.pdf"))
    assert set(Run(folder / "run", stored=True).summary("capacity")["device"]) == {"server", "nic"}


def test_size_adds_up_the_cards_of_a_mix_and_says_first_that_no_card_is_real(folder):
    loads = ("handshake=2000/s", "radius=5000/s", "vpn=2Gbit/s")
    said = nicbench(folder, "size", "run", *loads).stdout
    assert "nothing about a real card" in said.splitlines()[0]
    answer = json.loads(
        nicbench(folder, "size", "run", *loads, "--headroom", "50%", "--json").stdout
    )
    card = answer["cards"]["nic"]
    shares = [
        answer["loads"][name] / each["card"]["capacity"] for name, each in card["workloads"].items()
    ]
    assert len(shares) == 3 and card["cards"]["value"] == pytest.approx(2 * sum(shares))
