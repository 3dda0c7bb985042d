"""The shipped sweep against a released run, and the signing ceiling under resumed sessions."""

import shutil

import pytest

from analysis.checks import crosschecks
from analysis.loading import load_results
from nicbench.engine import request
from nicbench.engine.planner import Planner
from store.ledger import Ledger
from tests.format_1 import pinned
from tests.support import lab
from tests.support.runs import MadeUp, around


def test_a_released_quick_run_keeps_its_searches_and_gains_those_of_the_whole_device(tmp_path):
    shutil.unpack_archive(pinned.STORED["capacity"], tmp_path / "run", filter="data")
    planner = Planner(request.parse({"effort": "quick", "results": tmp_path / "run"}), ["capacity"])
    plan = planner.plan("capacity")
    history = Ledger(planner.folder).history(planner.next_launch("capacity"))
    done = set()
    for treatment in (each for site in plan.sites for each in plan.treatments(site)):
        plan.resume(treatment, history, facts={})
        on_one_core = 1 in (treatment.levels["workers"], treatment.levels["tunnels"])
        done.add((on_one_core, len(treatment.done)))
    assert done == {(True, 3), (False, 0)}


@pytest.mark.parametrize(("full_rate", "doubted"), [(200, False), (2000, True)])
def test_only_full_handshakes_count_against_the_signing_ceiling(tmp_path, full_rate, doubted):
    made = MadeUp(tmp_path)
    made.add("speed", "card", {"algorithm": "rsa2048", "operation": "sign"}, rate=around(250))
    point = {"workload": "handshake", "key": "rsa2048", "resumed_percent": 90}
    made.add("capacity", "card", point, capacity=around(2000), handshake_rate=full_rate)
    found = {name: load_results(made.run(), name) for name in ("speed", "capacity")}
    caveats = crosschecks.check(found, {name: {} for name in found})
    assert ("signing-rate" in [caveat.check for caveat in caveats]) == doubted


@pytest.mark.lab
def test_tunnels_with_imix_and_radius_are_loaded_from_two_clients(tmp_path):
    blocks = [
        {"workload": "vpn", "tunnels": 4, "packet_size": "imix", "rate": 2_000_000},
        {"workload": "radius", "rate": 40_000, "timeout_s": 0.1},
    ]
    hosts = lab.SERVER_ONLY | {"clients": {"one": {}, "two": {}}}
    found = {
        it.record.factors["workload"]: it for it in lab.measure(tmp_path, "capacity", blocks, hosts)
    }
    assert (found["vpn"].status, found["vpn"].reason) == ("ok", "")
    assert found["vpn"].values["throughput"] == pytest.approx(2e6, rel=0.2)
    for each in found.values():
        assert any(name.endswith("@two") for name in each.record.steps)
