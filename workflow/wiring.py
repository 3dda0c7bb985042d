"""The rules' input functions and commands. Working them out contacts no host.

`tables` and `speed` need the same files, but only `speed` may measure to get them. So a target asks
for its experiments: by being named to Snakemake, or when another workflow uses its inputs. An
experiment that is asked for and has trials left is pending, and its tables wait for its checkpoint.
"""

import json
import os
import shlex
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from snakemake.io import ancient, directory, expand, report

from analysis.tables.outcome import unknown_records
from experiments import registry
from experiments.registry import descriptions
from figures.kit.style import SETTINGS, Style
from hosts.config import inventory
from nicbench.engine import request
from nicbench.engine.controller import Controller
from nicbench.engine.planner import Planner
from nicbench.engine.progress import printable_lines
from nicbench.readiness import study_folder
from store import locks, status_line
from store.errors import UserError, explained, unknown
from workflow.stamps import DOCUMENTS, OVERVIEW, ROOT, Job, Stamps
from workflow.summary import Summary

InputFunction = Callable[[object], Sequence[str]]

#: Tells a measuring job in a process of its own with which experiments it shares the budget.
_ASKED_VARIABLE = "NICBENCH_ASKED"


@contextmanager
def plain_errors() -> Iterator[None]:
    """End with one line on a user's mistake, which Snakemake would put into a traceback."""
    try:
        yield
    except (UserError, OSError) as error:
        status_line.clear()
        sys.exit(printable_lines(f"nicbench: {explained(error)}"))


def experiment_of(wildcards: object, output: Sequence[str]) -> str:
    """Return a job's experiment, which names its first output.

    Snakemake would import pandas to record any parameter that does not derive from the job's files.
    """
    return Path(output[0]).stem


class Wiring:
    """Joins one study and its run folder to the rules."""

    @plain_errors()
    def __init__(
        self, config: Mapping[str, Any], workflow: Any, checkpoints: Any, *, is_main: bool
    ) -> None:
        """The first three arguments are the Snakefile's globals. `is_main` is false in a module."""
        self._workflow = workflow
        self._checkpoints = checkpoints
        self.is_main = is_main
        testbed = str(config["testbed"]) if config.get("testbed") else None
        self._study_folder = study_folder.register_experiments(testbed)
        self.planner = Planner(request.parse(config, SETTINGS))
        self.summary = Summary(self.planner, config)
        self.folder = str(self.planner.folder.path)
        if "{" in self.folder or "}" in self.folder:
            raise UserError(f"results={self.folder}: Snakemake cannot use a path with braces.")
        self.planner.folder.check_usable()
        registry.add_run(self.planner.folder)
        registry.store_workload_rules(self.planner.folder)
        self.known_experiments = list(descriptions())
        #: The experiments that were asked for and had trials left.
        self.pending: list[str] = []
        self.settings = study_folder.style_settings(self._study_folder, config)
        self.settings["margin"] = self.planner.request.margin
        self._style = Style.from_config(self.settings)
        self.stamps = Stamps(self.planner.folder, self.settings)
        self._has_target = False
        self._announced_planner: Planner | None = None

    @property
    def experiments(self) -> list[str]:
        """The experiments that have records, or will have."""
        present = {*self.planner.folder.experiments(), *self.pending}
        return [name for name in self.known_experiments if name in present]

    def target(self, name: str) -> InputFunction:
        """Return the input function of a target, which also asks for the target's experiments."""

        @plain_errors()
        def files(_: object) -> list[str]:
            self._ask_for_targets([name])
            documents = [kind for kind in DOCUMENTS if name == kind or name in request.GROUPS]
            if documents or name == "figures":
                drawn = [OVERVIEW, *self.experiments]
            else:
                drawn = [experiment for experiment in self.experiments if experiment == name]
            jobs = [Job("tables", experiment) for experiment in self.experiments]
            if name != "figures":
                jobs.append(Job("verdicts"))
            jobs += [Job("figures", experiment) for experiment in drawn]
            jobs += map(Job, documents)
            return [file for job in jobs for file in self._outputs(job)]

        return files

    @plain_errors()
    def refuse_misspelt_target(self, wildcards: Any) -> list[str]:
        """Refuse a word on the command line that is no target. Leave other words to other rules."""
        if wildcards.word in self._workflow.dag_settings.targets:
            raise UserError(unknown("target", wildcards.word, self._targets))
        return [f"{wildcards.word}/is not made by any rule"]

    def inventory_and_sweep(self, experiment: str) -> InputFunction:
        """Return the input function of an experiment's measuring."""

        @plain_errors()
        def files(_: object) -> list[str]:
            self._ask_for_targets()
            paths = [inventory.find(self.planner.testbed), registry.sweep_file(experiment)]
            return [str(path) for path in paths if not _is_dated_ahead(path)]

        return files

    def records(self, experiment: str) -> InputFunction:
        """Return the input function for the folder of an experiment's records, once measured."""

        @plain_errors()
        def folder(_: object) -> list[str]:
            self._plan([experiment])
            path = self.planner.folder.raw / experiment
            if experiment in self.pending:
                self._wait_for_measuring(experiment)
                is_usable = path.exists()
            else:
                # A detached run's next record could make the folder newer than the job's outputs.
                is_usable = locks.holder(self.planner.folder.path / locks.MEASURING) is None
            if not is_usable or _is_dated_ahead(path):
                return []
            return [ancient(str(path))]  # Its time says little of its files, so the stamp decides.

        return folder

    @plain_errors()
    def first_measurement(self, _: object) -> list[str]:
        """Make a job wait for the manifest, which a new run folder gets when measuring starts."""
        self._plan(self._default_experiments())
        if self.pending and not self.planner.stored_manifest:
            self._wait_for_measuring(self.pending[-1])
        return []

    def for_each_experiment(self, *patterns: str) -> InputFunction:
        """Return an input function that expands `{experiment}` in paths within the run folder."""

        @plain_errors()
        def files(_: object) -> list[str]:
            self._plan(self._default_experiments())
            paths = [f"{self.folder}/{pattern}" for pattern in patterns]
            return list(expand(paths, experiment=self.experiments))

        return files

    def reported(self, output: str, category: str, **options: object) -> str:
        """Mark an output for `snakemake --report`, unless it is missing, which that would refuse."""
        return report(output, category=category, **options) if Path(output).exists() else output

    def pictures(self, experiment: str) -> str:
        """Return the output folder in which `snakemake --report` finds an experiment's figures."""
        folder = directory(f"{self.folder}/logs/pictures/{experiment}")
        return self.reported(folder, experiment, patterns=["{figure}.png"])

    @property
    def build_command(self) -> str:
        """The command that starts `scripts/build.py`, with the job's conda Python if it has one."""
        own_environment = shlex.quote(os.environ.get("CONDA_PREFIX", ""))
        script = shlex.quote(str(ROOT / "workflow/scripts/build.py"))
        return _escape_braces(
            f'[ "${{CONDA_PREFIX:-}}" = {own_environment} ] '
            f'&& set -- {shlex.quote(sys.executable)} || set -- python; "$1" {script}'
        )

    def options(self, kind: str) -> str:
        """Return the options of `scripts/build.py` for one kind of job."""
        options = [f"--results={self.folder}", f"--study={self._study_folder.resolve()}"]
        if settings := Job(kind).settings(self.settings):
            options.append(f"--settings={json.dumps(settings)}")
        return _escape_braces(shlex.join(options))

    def controller(self, experiment: str) -> Controller | None:
        """Return a controller for all that this process measures, if `experiment` has trials left."""
        if not self.planner.asked:  # Snakemake has started this process for one job.
            self._ask(json.loads(os.environ.get(_ASKED_VARIABLE, "[]")))
            self.pending = [name for name in self.pending if name == experiment]
        return Controller(self.planner, self.pending) if experiment in self.pending else None

    @property
    def _targets(self) -> list[str]:
        return [*request.GROUPS, *self.known_experiments, "tables", "figures", *DOCUMENTS]

    def _outputs(self, job: Job) -> list[str]:
        return [f"{self.folder}/{file}" for file in job.outputs]

    def _default_experiments(self) -> list[str]:
        """Return what to measure for a file that draws on the whole run: if it is empty, the study."""
        if self.experiments:
            return []
        return [name for name, description in descriptions().items() if description.group == "main"]

    def _ask_for_targets(self, further: Sequence[str] = ()) -> None:
        """Ask for the experiments of the targets on the command line, and of `further` targets.

        Snakemake calls input functions in no set order, so each of them calls this first.
        """
        named = set(further)
        settings = self._workflow.dag_settings
        if self.is_main and not settings.target_jobs:
            named.update(settings.targets or ["all"])
        targets = named & set(self._targets)
        self._has_target |= bool(targets)
        groups = {request.GROUPS.get(target) for target in targets}
        self._ask(
            name
            for name, description in descriptions().items()
            if name in targets or description.group in groups
        )

    def _ask(self, experiments: Iterable[str]) -> None:
        if new := set(experiments) - set(self.planner.asked):
            self.planner = Planner(self.planner.request, [*self.planner.asked, *new])
            self.pending = self.planner.pending()

    def _plan(self, needed: Sequence[str]) -> None:
        """Check and announce what is to be measured, and tell Snakemake what is out of date.

        A file that is asked for by its path, and not by a target, measures the `needed` experiments
        that have no records.
        """
        self._ask_for_targets()
        if not self._has_target:
            self._ask(name for name in needed if name not in self.experiments)
        planner = self.planner
        if planner is self._announced_planner:
            return
        self._announced_planner = planner
        os.environ[_ASKED_VARIABLE] = json.dumps(planner.asked)
        manifest = planner.manifest(self.pending) if self.pending else planner.folder.manifest()
        for name in sorted(set(planner.folder.experiments()) - set(self.known_experiments)):
            status_line.say(unknown_records(name))
        self._style.check(name for name, host in manifest.devices.items() if host.role != "client")
        if self.pending:
            Controller(planner, self.pending).announce()
        for name in self.pending:
            self._rerun(f"logs/{name}.measured")
            self._rerun(Job("tables", name).stamp)
        self._rerun_stale_jobs()

    def _wait_for_measuring(self, experiment: str) -> None:
        """Defer the calling input function until the experiment's checkpoint has run.

        Snakemake then plans again. Measuring may have found that a host has changed, which bears on
        every experiment's tables, so the stamps are read again too.
        """
        getattr(self._checkpoints, f"measure_{experiment}").get()
        self.stamps = Stamps(self.planner.folder, self.settings)
        self._rerun_stale_jobs()

    def _rerun_stale_jobs(self) -> None:
        for job in self.stamps.jobs():
            dated_ahead = any(_is_dated_ahead(Path(file)) for file in self._outputs(job))
            if dated_ahead or not self.stamps.is_current(job):
                self._rerun(job.stamp)
                if not self._workflow.dryrun:
                    # Snakemake deletes a job's outputs before the job could look at them.
                    self.planner.folder.outputs.keep_foreign(map(Path, self._outputs(job)))

    def _rerun(self, output: str) -> None:
        """Have Snakemake make this output again if a target needs its job, and all that follows.

        This is the set behind `--forcerun`. That option would also make the file a target, and
        cannot be given from within a module.
        """
        self._workflow.dag.forcefiles.add(f"{self.folder}/{output}")


def _is_dated_ahead(path: Path) -> bool:
    """Return whether the file's time is yet to come.

    Snakemake fails a job whose outputs turn out older than an input, even an `ancient` one.
    """
    return path.exists() and path.stat().st_mtime > time.time()


def _escape_braces(command: str) -> str:
    return command.replace("{", "{{").replace("}", "}}")
