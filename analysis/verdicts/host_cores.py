"""How many of the host's cores a whole card equals.

N = the card's best mean over cores, instructions, accelerators and jobs / the mean of one software
process on the host, with its instructions

For RSA it is the signing rate. The best of *k* noisy means overshoots, so the interval's lower end
is the greatest of the *k* lower ends at confidence 1 - 0.05/*k* (Bonferroni). Its upper end is the
greatest of the ordinary upper ends. Each is a ratio's interval.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from analysis.run import Run
from analysis.verdicts import cells, ratios
from analysis.verdicts.cells import Cell
from analysis.verdicts.ratios import Estimate
from analysis.verdicts.workloads import level_on_axis
from experiments.reading import CoreCount
from experiments.registry import describe


@dataclass(frozen=True)
class HostCores:
    #: The card's best point, and one software process on the host.
    best: Cell
    core: Cell | None
    cores: Estimate | None
    #: False if a point that may be better was not measured, or has no valid trial.
    complete: bool
    trials: Sequence[str]


def count(run: Run) -> Iterator[HostCores]:
    """One for each NIC and workload of the experiments that count cores."""
    found = [
        cell
        for experiment in run.experiments
        if (declared := describe(experiment).declared(CoreCount))
        for cell in cells.of(run, experiment)
        if declared.but.items().isdisjoint(cell.levels.items())
    ]
    cards: dict[object, list[Cell]] = defaultdict(list)
    for cell in found:
        if cell.placement == "nic":
            cards[cell.experiment, cell.device, cell.workload].append(cell)
    for points in cards.values():
        best = max(points, key=lambda cell: cell.sample.mean)
        core = _core(run, best, found)
        yield HostCores(
            best,
            core,
            best_of(points, core) if core else None,
            _complete(run, points),
            [trial for cell in (best, core) if cell for trial in cell.trials],
        )


def best_of(points: Sequence[Cell], base: Cell) -> Estimate:
    """The best of several noisy means overshoots, so its lower limit is widened (Bonferroni)."""
    plain = [ratios.ratio(point.sample, base.sample) for point in points]
    value = max(each.value for each in plain)
    if not all(each.has_interval for each in plain):
        return Estimate(value)
    wide = [ratios.ratio(point.sample, base.sample, 1 - 0.05 / len(points)) for point in points]
    return Estimate(value, max(each.low for each in wide), max(each.high for each in plain))


def _core(run: Run, card: Cell, found: Sequence[Cell]) -> Cell | None:
    """A host with its instructions masked would flatter the card, unless it has none."""
    flags = run.facts(card.experiment).get(cells.SERVER, {}).get("crypto_instructions", ["aes"])
    ones = [
        cell
        for cell in found
        if cell.on_host
        and (cell.experiment, cell.workload) == (card.experiment, card.workload)
        and not cell.accelerator
        and level_on_axis(cell) == 1
        and not (cell.masked and "aes" in flags)
    ]
    return max(ones, key=lambda cell: cell.sample.mean, default=None)


def _complete(run: Run, points: Sequence[Cell]) -> bool:
    first = points[0]
    rows = run.tidy(first.experiment)
    for name, level in (("device", first.device), *first.workload):
        rows = rows[rows[name] == level]
    # An accelerator is `unsupported` for lack of root too, which does not make the card slower.
    impossible = (rows["status"] == "unsupported") & (
        rows.get("accelerator", cells.SOFTWARE) == cells.SOFTWARE
    )
    tried = rows[~impossible].drop_duplicates(list(describe(first.experiment).settings))
    facts = run.facts(first.experiment).get(first.device, {})
    unmasked = [
        point
        for point in points
        if not (point.masked and "aes" in facts.get("crypto_instructions", ()))
    ]
    most = max((level_on_axis(point) for point in unmasked), default=0)
    return len(tried) == len(points) and most >= (facts.get("cores") or 1)
