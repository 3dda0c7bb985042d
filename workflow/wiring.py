"""The rules' input functions. Working them out contacts no host.

`tables` and `speed` need the same files, but only `speed` may measure to get them. So a target asks
for its experiments: by being named to Snakemake, or when another workflow uses its inputs. The
tables of just those then depend on a measuring job, while the records show work left.
"""

import json
import os
import shlex
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from snakemake.io import ancient, directory, expand, report
from snakemake.settings.types import DAGSettings

from experiments.registry import FOLDER, descriptions
from figures.kit.style import SETTINGS, Style
from hosts.config import inventory
from nicbench.engine import request
from nicbench.engine.controller import Controller
from nicbench.engine.progress import printable
from nicbench.engine.study import Study
from store.errors import UserError
from store.records import digest
from workflow.stamps import ROOT, Stamps

Inputs = Callable[[object], Sequence[str]]

#: Tells a measuring job that Snakemake runs in a process of its own with whom it shares the budget.
_ASKED = "NICBENCH_ASKED"
_VERDICTS = ("advice", "unjudged", "claims", "checks", "timing")
_DOCUMENTS = {"paper": "paper/paper.pdf", "report": "report.html"}


@contextmanager
def plain_errors() -> Iterator[None]:
    """Snakemake would put any other exception into a traceback."""
    try:
        yield
    except (UserError, OSError) as error:
        sys.exit(printable(f"nicbench: {error}"))


class Wiring:
    @plain_errors()
    def __init__(
        self, config: Mapping[str, Any], dag: Callable[[], DAGSettings], *, main: bool
    ) -> None:
        """`dag` can be called once the Snakefile has been read. `main` is false in a module."""
        self.known = list(descriptions())
        self.study = Study(request.parse(config, SETTINGS))
        self.folder = str(self.study.folder.path)
        if "{" in self.folder or "}" in self.folder:
            raise UserError(f"results={self.folder}: Snakemake cannot use a path with braces.")
        self.study.folder.check_usable()
        #: Those of the asked experiments that have work left.
        self.pending: list[str] = []
        self._settings = {key: config[key] for key in SETTINGS if key in config}
        self._style = Style.from_config(config)
        self.stamps = Stamps(self.study.folder, self._style)
        self._dag, self._main = dag, main
        self._has_target = False
        self._checked: Study | None = None

    @property
    def experiments(self) -> list[str]:
        """Those that have records, or will have."""
        present = {*self.study.folder.experiments(), *self.pending}
        return [name for name in self.known if name in present]

    @plain_errors()
    def stamp(self, kind: str, name: str = "") -> str:
        return self.stamps.path(kind, name)

    def reported(self, output: str, category: str, **more: object) -> str:
        """For `snakemake --report`, which comes after a run and refuses a file that is missing."""
        return report(output, category=category, **more) if Path(output).exists() else output

    def pictures(self, name: str) -> str:
        folder = directory(f"{self.folder}/logs/pictures/{name}")
        return self.reported(folder, name, patterns=["{figure}.png"])

    def target(self, name: str) -> Inputs:
        """Snakemake makes a missing file only if a target asks for it, so each lists all it needs."""
        documents = [each for each in _DOCUMENTS if name == each or name in request.GROUPS]

        @plain_errors()
        def inputs(_: object) -> list[str]:
            self._want([name])
            drawn = [each for each in self.experiments if each == name]
            if documents or name == "figures":
                drawn = ["overview", *self.experiments]
            jobs = [("tables", each) for each in self.experiments]
            jobs += [("verdicts", "")] * (name != "figures")
            jobs += [("figures", each) for each in drawn] + [(each, "") for each in documents]
            return [file for job in jobs for file in self._outputs(*job)]

        return inputs

    def plan(self, experiment: str) -> Inputs:
        """The records tell whether work is left, and the time of one file tells Snakemake."""

        @plain_errors()
        def inputs(_: object) -> list[str]:
            self._want([])
            folder = digest(str(self.study.folder.path.resolve()))
            work_left = Path(".snakemake/nicbench", folder, f"{experiment}.work-left")
            work_left.parent.mkdir(parents=True, exist_ok=True)
            if experiment in self.pending:
                work_left.write_text(str(time.time_ns()))
            else:
                work_left.touch()
                os.utime(work_left, (0, 0))
            given = [inventory.find(self.study.testbed), FOLDER / experiment / "sweep.yaml"]
            return [*ancient([str(path) for path in given]), str(work_left)]

        return inputs

    def records(self, experiment: str) -> Inputs:
        @plain_errors()
        def inputs(_: object) -> list[str]:
            self._settle([experiment])
            measured = f"{self.folder}/logs/{experiment}.measured"
            wanted = experiment in self.study.asked or not self._has_target
            if experiment in self.pending or (wanted and Path(measured).exists()):
                return [measured]
            return [str(self.study.folder.raw / experiment)]

        return inputs

    @plain_errors()
    def manifest(self, _: object) -> list[str]:
        """It is written when measuring starts."""
        self._settle(self._main_study())
        return [] if self.study.earlier else [f"{self.folder}/logs/{self.pending[-1]}.measured"]

    def each(self, pattern: str, **more: list[str]) -> Inputs:
        @plain_errors()
        def inputs(_: object) -> list[str]:
            self._settle(self._main_study())
            return list(expand(f"{self.folder}/{pattern}", experiment=self.experiments, **more))

        return inputs

    def build(self, kind: str, name: str = "") -> Callable[[object], str]:
        """The command of a job that builds. In a conda environment, that one's Python runs it."""
        here = shlex.quote(os.environ.get("CONDA_PREFIX", ""))
        python = f'[ "${{CONDA_PREFIX:-}}" = {here} ] && set -- {shlex.quote(sys.executable)}'
        script = str(ROOT / "workflow/scripts/build.py")
        arguments = shlex.join([script, kind, name, self.folder, json.dumps(self._settings)])
        return lambda _: f'{python} || set -- python; "$1" {arguments}'

    def controller(self, experiment: str) -> Controller | None:
        """For all that this process is to measure. None if the experiment has nothing left."""
        if not self.study.asked:
            self._ask(json.loads(os.environ.get(_ASKED, "[]")))
            self.pending = [each for each in self.pending if each == experiment]
        return Controller(self.study, self.pending) if experiment in self.pending else None

    def _want(self, targets: Sequence[str]) -> None:
        """Snakemake calls input functions in no set order, so each first heeds the named targets."""
        dag = self._dag()
        named = dag.targets or ["all"] * (not dag.target_jobs)
        ours = {*self.known, *request.GROUPS, *_DOCUMENTS, "tables", "figures"}
        wanted = ours & {*targets, *(named if self._main else ())}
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
            self._style.check(name for name, it in manifest.devices.items() if it.role != "client")
            if self.pending:
                Controller(study, self.pending).announce()

    def _outputs(self, kind: str, name: str) -> list[str]:
        files = {
            "tables": [f"tables/{name}{table}.csv" for table in ("", "-summary", "-trials")],
            "verdicts": [f"tables/{table}.csv" for table in _VERDICTS],
            "figures": [f"figures/{name}.json"],
        } | {document: [file] for document, file in _DOCUMENTS.items()}
        return [*(f"{self.folder}/{file}" for file in files[kind]), self.stamp(kind, name)]
