"""What a run of some of the capacity's workloads says about the others."""

from types import SimpleNamespace
from unittest import mock

import pytest

from experiments import registry
from experiments.definition import Inspection
from experiments.tools.handover import programs as handover
from nicbench.engine.sites import ExaminedSites
from nicbench.readiness import site_checks
from tests.support.hostless import Bench


@pytest.mark.parametrize("workload", ["handshake", "vpn"])
def test_only_the_workloads_that_are_measured_are_warned_of(tmp_path, workload):
    host = SimpleNamespace(spec=SimpleNamespace(role="server"))
    with mock.patch.object(handover, "inspect", return_value=Inspection()):
        findings = registry.load("capacity").inspect(host, {"programs": {}}).findings
    assert len(findings) == 3

    planner = Bench(tmp_path).planner("capacity", only=f"workload={workload}")
    planner.folder.write_manifest(planner.manifest(["capacity"]))
    plan, progress = planner.plan("capacity"), mock.Mock()
    sites = ExaminedSites(
        mock.Mock(), planner.folder, plan, planner.next_launch("capacity"), progress
    )
    readiness = site_checks.Readiness({}, tuple(("server", each) for each in findings))
    with (
        mock.patch.object(site_checks, "check_sites", lambda *_: {plan.sites[0]: readiness}),
        mock.patch.object(sites, "_claim"),
    ):
        sites.examine(plan.sites[:1])
    (said,) = (call.args[0] for call in progress.say.call_args_list)
    assert f"server: {workload}: not installed" in said
