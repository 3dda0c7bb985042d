"""`doctor --try`: runs each experiment's smoke sweep through the trial loop, in a scratch folder."""

import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from experiments.registry import evaluate
from hosts.config.inventory import Inventory
from hosts.ssh.lease import Holder
from hosts.testbed import Testbed
from nicbench.engine import request
from nicbench.engine.loop import Loop
from nicbench.engine.planner import Planner
from nicbench.engine.progress import Progress
from nicbench.readiness import doctor
from nicbench.readiness.doctor import Diagnosis
from nicbench.readiness.smoke_test import SmokeTrial
from store import invocation, status_line
from store.records import format_levels


class _SilentProgress(Progress):
    """Shows only the current trial, on a terminal. The doctor's report says what went wrong."""

    def say(self, text: str) -> None:
        pass


def diagnose(inventory: Inventory, experiments: Sequence[str], timeout_s: float) -> list[Diagnosis]:
    """Return the doctor's diagnosis of each experiment, with what its smoke trials showed."""
    with tempfile.TemporaryDirectory(prefix="nicbench-try.") as scratch:
        settings = {"testbed": inventory.argument, "effort": "smoke", "results": f"{scratch}/run"}
        planner = Planner(request.parse(settings), experiments)
        planner.folder.write_manifest(planner.manifest(experiments))
        return doctor.diagnose(
            inventory,
            experiments,
            timeout_s,
            run_smoke_sweep=lambda testbed, name: _run_trials(planner, testbed, name),
            holder=Holder.for_run(Path(scratch)),
        )


def _run_trials(planner: Planner, testbed: Testbed, name: str) -> Iterator[SmokeTrial]:
    progress = _SilentProgress()
    try:
        Loop(testbed, planner.folder, planner.plan(name), planner.next_launch(name), progress).run()
    finally:
        status_line.clear()
    records = list(planner.ledger.current_records(name))
    for record in records:
        telling = {
            factor: level
            for factor, level in record.factors.items()
            if any(other.factors.get(factor) != level for other in records)
        }
        evaluation = evaluate(record)
        again = [f"testbed={planner.testbed}", "effort=smoke", f"only=device={record.device}"]
        yield SmokeTrial(
            record.device,
            format_levels(telling),
            evaluation.status,
            evaluation.reason,
            started=bool(record.conditions),
            rerun_command=invocation.command("run", name, "--config", *again),
        )
