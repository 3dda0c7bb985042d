"""Whatever a user does to a run folder, in whatever order, three things hold after every step."""

import shutil
import tempfile
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule

from store.errors import UserError
from store.folder import RunFolder
from tests.support import building
from tests.support.hostless import LIMIT, Bench, failing
from workflow.stamps import Stamps

pytestmark = pytest.mark.slow
SIZES = [16, 64, 256]
ONLY = st.sampled_from(["", "", "size=16", "device=zeta", "device=server,size=64,size=16"])


def contents(folder, pattern):
    return {path.relative_to(folder): path.read_bytes() for path in folder.glob(pattern)}


class Folder(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.home = Path(tempfile.mkdtemp())
        self.bench = Bench(self.home / "study")
        self.results = self.bench.results
        self.sizes, self.repetitions, self.nics = [16, 64], 1, {"zeta": "emulated"}
        self.raw = {}
        self.compared = None

    def teardown(self):
        shutil.rmtree(self.home)

    @initialize()
    def first_run(self):
        self.bench.run(seed=1)
        building.tables(self.results)

    def _run(self, **how):
        try:
            return self.bench.run(**how)
        except UserError as error:
            assert str(error).startswith("only: ")

    @rule(redo=st.sampled_from(["", "toy"]), only=ONLY, after=st.integers(0, 4), kill=st.booleans())
    def stop_or_kill(self, redo, only, after, kill):
        self._run(redo=redo, only=only, **{"kill_after" if kill else "stop_after": after})

    @rule(redo=st.sampled_from(["", "toy"]), only=ONLY, size=st.sampled_from([0, *SIZES]))
    def run_with_failures(self, redo, only, size):
        before = self.bench.table()
        self._run(redo=redo, only=only, before=failing(lambda _, point: point.size == size))
        assert {key for key in before if key[0] == "server"} <= set(self.bench.table())

    @rule()
    def run_to_the_end(self):
        self.bench.run()
        table = self.bench.table()
        for device, profile in {"server": "generic", **self.nics}.items():
            for size in self.sizes:
                assert len(table[device, size]) >= self.repetitions
                assert set(table[device, size]) == {LIMIT[profile]}
        assert self.bench.planner().pending() == []

    @rule(sizes=st.sets(st.sampled_from(SIZES), min_size=1), repetitions=st.integers(1, 2))
    def edit_the_sweep(self, sizes, repetitions):
        self.sizes, self.repetitions = sorted(sizes), repetitions
        self.bench.sweep(size=self.sizes, repetitions=repetitions)

    @rule(name=st.sampled_from(["zeta", "zeta", "eta"]), profile=st.sampled_from(sorted(LIMIT)))
    def edit_the_inventory(self, name, profile):
        self.nics = {name: profile}
        self.bench.hosts(**self.nics)

    @rule()
    def regenerate(self):
        building.tables(self.results)
        assert not Stamps(RunFolder(self.results)).out_of_date()

    @invariant()
    def no_raw_record_has_changed(self):
        now = contents(self.results, "raw/*/*.json")
        assert self.raw.items() <= now.items()
        self.raw = now

    @invariant()
    def no_series_holds_two_devices(self):
        series = defaultdict(set)
        for (device, _), values in self.bench.table().items():
            series[device].update(values)
        assert all(len(values) == 1 for values in series.values())

    @invariant()
    def outputs_are_those_of_a_fresh_build_or_are_called_out_of_date(self):
        stale = set(map(Path, Stamps(RunFolder(self.results)).out_of_date()))
        held = {p: text for p, text in contents(self.results, "tables/*").items() if p not in stale}
        state = (held, contents(self.results, "raw/**/*.json"))
        if held and state != self.compared:
            fresh = self.home / "fresh"
            with suppress(FileNotFoundError):
                shutil.rmtree(fresh)
            shutil.copytree(self.results / "raw", fresh / "raw")
            building.tables(fresh)
            assert held.items() <= contents(fresh, "tables/*").items()
            self.compared = state


Folder.TestCase.settings = settings(
    max_examples=12, stateful_step_count=12, suppress_health_check=list(HealthCheck)
)
TestFolder = Folder.TestCase
