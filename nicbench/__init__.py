"""The Python interface: a run's tables as data frames, and the figures' style."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from os import PathLike
from typing import TYPE_CHECKING

from nicbench.folders import ROOT, add_to_path, ours

if TYPE_CHECKING:
    from pandas import DataFrame

__all__ = ["ROOT", "Results", "load", "theme"]
Folder = str | PathLike[str]
__version__ = "0.2.0"

add_to_path()


class Results:
    """A run's tables. They come from its raw records, and so are never out of date."""

    def __init__(self, path: Folder, study: Folder | None = None) -> None:
        with ours():
            from analysis.run import Run
            from experiments import registry
            from store.paths import expand_home

            if study:
                registry.add_study(expand_home(study), workloads=False)
            self._run = Run(expand_home(path))
            #: The experiments that have records.
            self.experiments: list[str] = self._run.experiments
        #: Whether the testbed was emulated. If so, the numbers tell nothing about real cards.
        self.emulated: bool = self._run.manifest.emulated

    def __repr__(self) -> str:
        kind = "emulated run" if self.emulated else "run"
        return f"<{kind} {self._run.path}: {', '.join(self.experiments)}>"

    def tidy(self, experiment: str) -> "DataFrame":
        """Return a row for each number of each trial that counts. Select `status == "ok"`."""
        with self._having(experiment):
            return self._run.tidy(experiment).copy()

    def summary(self, experiment: str) -> "DataFrame":
        """Return a row for each point and metric: the mean of its valid trials, and its 95% interval."""
        with self._having(experiment):
            return self._run.summary(experiment).copy()

    def trials(self, experiment: str) -> "DataFrame":
        """Return a row for each record, with its status, and whether it counts."""
        with self._having(experiment):
            return self._run.trials(experiment).copy()

    def advice(self, experiment: str | None = None) -> "DataFrame":
        """Return a row for each comparison of a card with the host, in one experiment or in all."""
        with self._having(experiment):
            from analysis import verdict_tables

            table = verdict_tables.table(self._run, "advice")
        chosen = table[table["experiment"] == experiment] if experiment else table
        return chosen.reset_index(drop=True)

    @contextmanager
    def _having(self, experiment: str | None) -> Iterator[None]:
        with ours():
            from store.errors import UserError, unknown

            if experiment is not None and experiment not in self.experiments:
                problem = unknown("experiment", experiment, self.experiments)
                raise UserError(f"{self._run.path}: {problem}")
            yield


def load(path: Folder, study: Folder | None = None) -> Results:
    """Open a run folder, and write nothing to it. `study` has its experiments in Python, if any."""
    return Results(path, study)


@contextmanager
def theme(
    figure_width: float | str | None = None, font_size: float | None = None
) -> Iterator[None]:
    """Draw and save inside this, for the fonts, colours and width of nicbench's own figures."""
    with ExitStack() as stack:
        with ours():
            from figures.kit.style import Style
            from figures.kit.theme import for_own_plots
            from nicbench.readiness import study_folder

            given = {"figure_width": figure_width, "font_size": font_size}
            chosen = {name: value for name, value in given.items() if value is not None}
            style = Style.from_config(study_folder.style_settings(study_folder.find(), chosen))
            stack.enter_context(for_own_plots(style))
        yield
