"""The rules' input functions. Working them out contacts no host.

`tables` and `speed` need the same files, but only `speed` may measure to get them. So a target asks
for its experiments: by being named to Snakemake, or when another workflow uses its inputs. The
tables of just those then depend on a measuring job, while the records show work left.
"""

import json
import os
import shlex
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from snakemake.io import ancient, directory, expand, report
from snakemake.settings.types import DAGSettings

from analysis.tables.outcome import unknown_records
from analysis.tables.stamps import DOCUMENTS, OVERVIEW, ROOT, Job, outputs
from experiments import registry
from experiments.registry import descriptions
from figures.kit.style import SETTINGS, Style
from hosts.config import inventory
from nicbench.engine import building, request
from nicbench.engine.controller import Controller
from nicbench.engine.progress import Progress, printable
from nicbench.engine.study import Study
from nicbench.readiness import studyfolder
from store.errors import UserError, explained, unknown
from store.records import digest

Inputs = Callable[[object], Sequence[str]]

#: Tells a measuring job that Snakemake runs in a process of its own with whom it shares the budget.
_ASKED = "NICBENCH_ASKED"


@contextmanager
def plain_errors() -> Iterator[None]:
    """Snakemake would put any other exception into a traceback."""
    try:
        yield
    except (UserError, OSError) as error:
        sys.exit(printable(f"nicbench: {explained(error)}"))


class Wiring:
    @plain_errors()
    def __init__(
        self, config: Mapping[str, Any], dag: Callable[[], DAGSettings], *, main: bool
    ) -> None:
        """`dag` can be called once the Snakefile has been read. `main` is false in a module."""
        self._own = studyfolder.add(str(config["testbed"]) if config.get("testbed") else None)
        self.study = Study(request.parse(config, SETTINGS))
        self.folder = str(self.study.folder.path)
        if "{" in self.folder or "}" in self.folder:
            raise UserError(f"results={self.folder}: Snakemake cannot use a path with braces.")
        self.study.folder.check_usable()
        registry.add_run(self.study.folder)
        registry.keep(self.study.folder)
        self.known = list(descriptions())
        #: Those of the asked experiments that have work left.
        self.pending: list[str] = []
        self._settings = studyfolder.style(self._own, config) | {"margin": self.study.margin}
        self._style = Style.from_config(self._settings)
        self.stamps = building.stamps(self.study.folder, self._settings)
        self._dag, self.main = dag, main
        self._has_target = False
        self._signals = Path(".snakemake/nicbench", digest(str(self.study.folder.path.resolve())))
        self._make_signals()
        self._checked: Study | None = None

    @property
    def experiments(self) -> list[str]:
        """Those that have records, or will have."""
        present = {*self.study.folder.experiments(), *self.pending}
        return [name for name in self.known if name in present]

    @plain_errors()
    def stamp(self, kind: str, name: str = "") -> str:
        return str(self.stamps.path(kind, name))

    def reported(self, output: str, category: str, **more: object) -> str:
        """For `snakemake --report`, which comes after a run and refuses a file that is missing."""
        return report(output, category=category, **more) if Path(output).exists() else output

    def pictures(self, name: str) -> str:
        folder = directory(f"{self.folder}/logs/pictures/{name}")
        return self.reported(folder, name, patterns=["{figure}.png"])

    def target(self, name: str) -> Inputs:
        """Snakemake makes a missing file only if a target asks for it, so each lists all it needs."""
        documents = [each for each in DOCUMENTS if name == each or name in request.GROUPS]

        @plain_errors()
        def inputs(_: object) -> list[str]:
            self._want([name])
            drawn = [each for each in self.experiments if each == name]
            if documents or name == "figures":
                drawn = [OVERVIEW, *self.experiments]
            jobs = [("tables", each) for each in self.experiments]
            jobs += [("verdicts", "")] * (name != "figures")
            jobs += [("figures", each) for each in drawn] + [(each, "") for each in documents]
            return [file for job in jobs for file in self._outputs(*job)]

        return inputs

    @plain_errors()
    def misspelt(self, wildcards: Any) -> list[str]:
        if wildcards.word in self._dag().targets:
            raise UserError(unknown("target", wildcards.word, self._targets))
        return [f"{wildcards.word}/is not made by any rule"]

    @property
    def _targets(self) -> list[str]:
        return [*request.GROUPS, *self.known, "tables", "figures", *DOCUMENTS]

    def plan(self, experiment: str) -> Inputs:
        """The records tell whether work is left, and the time of one file tells Snakemake."""

        @plain_errors()
        def inputs(_: object) -> list[str]:
            self._want([])
            given = [inventory.find(self.study.testbed), registry.sweep_file(experiment)]
            work_left = self._signal(f"{experiment}.work-left", experiment in self.pending)
            return [*ancient([str(path) for path in given]), work_left]

        return inputs

    def news(self, kind: str, name: str = "") -> Inputs:
        """All that makes a job run again: measuring that it waits for, or a stamp that does not hold.

        Its other inputs are `ancient`, so that the times of files decide nothing.
        """

        @plain_errors()
        def inputs(_: object) -> list[str]:
            own = [name] if kind in ("tables", "figures") and name != OVERVIEW else []
            self._settle(own or self._main_study())
            awaited = name != OVERVIEW and any(each in own or not own for each in self.pending)
            # Always the same file: by default, Snakemake reruns a job whose set of inputs changes.
            news = [
                self._signal(f"{kind}-{name}.stale", awaited or not self.stamps.holds(kind, name))
            ]
            if name == OVERVIEW and not self.study.earlier:
                # It needs the manifest, which is written when measuring starts.
                news += [f"{self.folder}/logs/{each}.measured" for each in self.pending[-1:]]
            return news

        return inputs

    def _make_signals(self) -> None:
        """All at once: Snakemake lists a folder once, and takes a later file to be missing."""
        jobs = [(kind, name) for kind in ("tables", "figures") for name in self.known]
        jobs += [("figures", OVERVIEW), *((kind, "") for kind in ("verdicts", *DOCUMENTS))]
        names = [f"{kind}-{name}.stale" for kind, name in jobs]
        self._signals.mkdir(parents=True, exist_ok=True)
        for name in [*names, *(f"{each}.work-left" for each in self.known)]:
            (self._signals / name).open("a").close()

    def _signal(self, name: str, raised: bool) -> str:
        """A file that is newer than any output, or else older."""
        path = self._signals / name
        if raised:
            path.write_text(str(time.time_ns()))
        else:
            os.utime(path, (0, 0))
        return str(path)

    def records(self, experiment: str) -> Inputs:
        @plain_errors()
        def inputs(_: object) -> list[str]:
            self._settle([experiment])
            measured = f"{self.folder}/logs/{experiment}.measured"
            wanted = experiment in self.study.asked or not self._has_target
            if experiment in self.pending:
                return [measured]
            if wanted and Path(measured).exists():
                return [ancient(measured)]
            return [ancient(str(self.study.folder.raw / experiment))]

        return inputs

    def table(self, experiment: str, ending: str = "") -> Callable[[object], str]:
        """Downstream of a job that runs, Snakemake heeds no signal, only an input that is not ancient."""

        @plain_errors()
        def file(_: object) -> str:
            self._settle([experiment])
            path = f"{self.folder}/tables/{experiment}{ending}.csv"
            return path if experiment in self.pending else ancient(path)

        return file

    def each(self, pattern: str, **more: list[str]) -> Inputs:
        @plain_errors()
        def inputs(_: object) -> list[str]:
            self._settle(self._main_study())
            files = expand(f"{self.folder}/{pattern}", experiment=self.experiments, **more)
            return list(files if self.pending else ancient(files))

        return inputs

    def build(self, kind: str, name: str = "") -> Callable[[object], str]:
        """The command of a job that builds. In a conda environment, that one's Python runs it."""
        here = shlex.quote(os.environ.get("CONDA_PREFIX", ""))
        python = f'[ "${{CONDA_PREFIX:-}}" = {here} ] && set -- {shlex.quote(sys.executable)}'
        script = str(ROOT / "workflow/scripts/build.py")
        own, settings = str(self._own.resolve()), json.dumps(self._settings)
        arguments = shlex.join([script, kind, name, self.folder, own, settings])
        return lambda _: f'{python} || set -- python; "$1" {arguments}'

    def controller(self, experiment: str) -> Controller | None:
        """For all that this process is to measure. None if the experiment has nothing left."""
        if not self.study.asked:
            self._ask(json.loads(os.environ.get(_ASKED, "[]")))
            self.pending = [each for each in self.pending if each == experiment]
        return Controller(self.study, self.pending) if experiment in self.pending else None

    def current(self) -> list[Job]:
        """The jobs of other experiments than those to be measured, as far as their stamps hold."""
        jobs = self.stamps.jobs() if self.study.earlier else []
        return [
            job for job in jobs if job[1] not in ("", *self.pending) and self.stamps.holds(*job)
        ]

    def catch_up(self, jobs: Sequence[Job]) -> None:
        """Measuring may find that a host has changed, which bears on every experiment's tables.

        Snakemake has planned by then, and would build the documents from the old ones.
        """
        self.stamps = building.stamps(self.study.folder, self._settings)
        for job in jobs:
            if not self.stamps.holds(*job):
                command = self.build(*job)(None)
                subprocess.run(f"{command} {shlex.quote(self.stamp(*job))}", shell=True)

    def _want(self, targets: Sequence[str]) -> None:
        """Snakemake calls input functions in no set order, so each first heeds the named targets."""
        dag = self._dag()
        named = dag.targets or ["all"] * (not dag.target_jobs)
        wanted = set(self._targets) & {*targets, *(named if self.main else ())}
        self._has_target |= bool(wanted)
        groups = {request.GROUPS.get(target) for target in wanted}
        self._ask(
            [name for name, it in descriptions().items() if name in wanted or it.group in groups]
        )

    def _ask(self, experiments: Sequence[str]) -> None:
        if not set(experiments) <= set(self.study.asked):
            self.study = Study(self.study.request, [*self.study.asked, *experiments])
            self.pending = self.study.pending()

    def _main_study(self) -> list[str]:
        main = [name for name, it in descriptions().items() if it.group == "main"]
        return [] if self.experiments else main

    def _settle(self, needed: Sequence[str]) -> None:
        """A file that is asked for by its path, and not by a target, measures what it lacks."""
        self._want([])
        if not self._has_target:
            self._ask([name for name in needed if name not in self.experiments])
        if self._checked is not self.study:
            self._checked = study = self.study
            os.environ[_ASKED] = json.dumps(study.asked)
            manifest = study.manifest(self.pending) if self.pending else study.folder.manifest()
            for name in sorted(set(study.folder.experiments()) - set(self.known)):
                Progress().say(unknown_records(name))
            self._style.check(name for name, it in manifest.devices.items() if it.role != "client")
            if self.pending:
                Controller(study, self.pending).announce()

    def _outputs(self, kind: str, name: str) -> list[str]:
        return [*(f"{self.folder}/{file}" for file in outputs(kind, name)), self.stamp(kind, name)]
