"""`doctor --try`: each experiment's smoke sweep, through a run's own loop, into a scratch folder."""

import shlex
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from experiments.registry import judge
from hosts.config.inventory import Inventory
from hosts.ssh.claim import Holder
from hosts.testbed import Testbed
from nicbench.engine import request
from nicbench.engine.loop import Loop
from nicbench.engine.progress import Progress
from nicbench.engine.study import Study
from nicbench.readiness import doctor
from nicbench.readiness.doctor import Diagnosis
from nicbench.readiness.tried import Tried
from store import standing


class _Fleeting(Progress):
    """Shows the current trial on a terminal. What went wrong is the report's to say."""

    def say(self, text: str) -> None:
        pass


def diagnose(inventory: Inventory, experiments: Sequence[str], timeout_s: float) -> list[Diagnosis]:
    with tempfile.TemporaryDirectory(prefix="nicbench-try.") as scratch:
        asked = {"testbed": inventory.argument, "effort": "smoke", "results": f"{scratch}/run"}
        study = Study(request.parse(asked), experiments)
        study.folder.write_manifest(study.manifest(experiments))
        return doctor.diagnose(
            inventory,
            experiments,
            timeout_s,
            trying=lambda testbed, name: _trials(study, testbed, name),
            holder=Holder.for_run(Path(scratch)),
        )


def _trials(study: Study, testbed: Testbed, name: str) -> Iterator[Tried]:
    progress = _Fleeting()
    try:
        Loop(testbed, study.folder, study.plan(name), study.next_launch(name), progress).run()
    finally:
        progress.show("")
    for record in standing.current(list(study.folder.records(name))):
        result = judge(record)
        again = [f"testbed={study.testbed}", "effort=smoke", f"only=device={record.device}"]
        yield Tried(
            record.device,
            " ".join(f"{key}={at}" for key, at in record.factors.items() if at is not None),
            result.status,
            result.reason,
            ran=bool(record.conditions),
            again=shlex.join(["nicbench", "run", name, "--config", *again]),
        )
