"""The summary with which a run ends: the answer, how the trials ended, and where the results are.

Its commands repeat the settings by which the user named the testbed and the run folder.
"""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from analysis import terminal
from analysis.tables import outcome
from figures.kit.style import SETTINGS
from nicbench.engine.planner import Planner
from store import invocation
from store.errors import UserError


class Summary:
    """Words the summary of one command. `given` are the settings that the user gave to it."""

    def __init__(self, planner: Planner, given: Mapping[str, Any]) -> None:
        self._planner = planner
        self._folder = planner.folder
        self._given = given

    def answer(self) -> str:
        return "\n".join(terminal.answer_lines(self._folder.path / "tables", self.to_measure))

    def ending(
        self, experiments: Sequence[str], stale_files: Sequence[str], *, after_answer: bool
    ) -> outcome.Outcome:
        return outcome.read(
            self._folder, experiments, stale_files, self.to_rebuild(), after_answer=after_answer
        )

    def to_measure(self, experiment: str, effort: str) -> list[str]:
        """Return the settings that a command needs to measure more on this run's testbed."""
        launches = self._folder.launches(experiment)
        measured_with = launches[-1].config.get("effort") if launches else None
        named = [*self._testbed(), *self._repeated("sweeps"), *self._results(measured_with or "")]
        paths = dict(setting.split("=", 1) for setting in named)
        return invocation.path_settings(paths, effort, measured_with)

    def to_rebuild(self) -> list[str]:
        """Return the settings that a command needs to build this run's files as this one would."""
        return [*self._repeated("testbed", "margin", *SETTINGS), *self._results("quick")]

    def _testbed(self) -> list[str]:
        """Name the testbed. A command that only builds need not have, and the default may be another."""
        manifest = self._folder.manifest()
        if not self._given.get("testbed") and not manifest.imported:
            try:
                _ = self._planner.inventory
            except UserError:
                return [f"testbed={manifest.testbed}"]
        return self._repeated("testbed")

    def _results(self, effort: str) -> list[str]:
        """Name this run's folder, unless a command with this effort finds it unasked."""
        is_default = not self._given.get("results") and self._folder.path.name.endswith(
            f"-{effort}"
        )
        return [] if is_default else [f"results={self._folder.path}"]

    def _repeated(self, *keys: str) -> list[str]:
        given = {key: self._given[key] for key in keys if self._given.get(key) not in (None, "")}
        return [
            f"{key}={value if isinstance(value, str) else json.dumps(value)}"
            for key, value in given.items()
        ]
