"""The warnings that readings and imported logs carry, as findings."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from analysis.run import Run
from analysis.verdicts.cells import Cell, tuples
from analysis.verdicts.findings import Finding
from experiments.registry import describe


def check(run: Run, experiment: str, cells: Sequence[Cell]) -> Iterator[Finding]:
    """One for each point and kind of doubt, in the words of its first trial."""
    tidy = run.tidy(experiment)
    doubted = tidy[(tidy["warning"] != "") & (tidy["status"] == "ok")]
    if doubted.empty:
        return
    behind = defaultdict(list)
    for cell in cells:
        for trial in cell.trials:
            behind[trial, cell.metric].append(cell)
    found: dict[tuple[object, ...], list[tuple[Cell, str, str]]] = defaultdict(list)
    factors = list(describe(experiment).factors)
    columns = ["trial", "metric", "check", "warning", *factors]
    for trial, metric, name, warning, *at in tuples(doubted, columns):
        levels = {f: level for f, level in zip(factors, at, strict=True) if level not in (None, "")}
        for cell in (each for each in behind[trial, metric] if each.levels == levels):
            found[name or "log", id(cell.beside)].append((cell, trial, warning))
    for (name, _), own in found.items():
        touched = list(dict.fromkeys(cell for cell, _, _ in own))
        first = next((cell for cell in touched if cell.goal), touched[0])
        yield Finding(
            str(name),
            experiment,
            first.device,
            own[0][2],
            touched,
            sorted({trial for _, trial, _ in own}),
            "reading",
            first.point,
            first.placement,
            first.metric,
        )
