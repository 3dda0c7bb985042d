"""How many of the host's cores a whole card equals. docs/experiments/scaling.md gives the method."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from analysis import cells, ratios
from analysis.cells import Cell
from analysis.ratios import Estimate
from analysis.run import Run

_EXPERIMENT = "scaling"
#: The factors that say by which means the work was done.
_MEANS = ("instructions", "accelerator", "async_jobs", "processes")


@dataclass(frozen=True)
class Capacity:
    #: The card's best point, and one software process on the host.
    best: Cell
    core: Cell | None
    cores: Estimate | None
    #: False if a point that may be better was not measured, or has no valid trial.
    complete: bool
    trials: Sequence[str]


def capacities(run: Run) -> Iterator[Capacity]:
    """One for each NIC and workload."""
    found = [cell for cell in cells.of(run, _EXPERIMENT) if cell.levels["operation"] != "verify"]
    cards: dict[object, list[Cell]] = defaultdict(list)
    for cell in found:
        if cell.placement == "nic":
            cards[cell.device, cell.without(*_MEANS)].append(cell)
    for points in cards.values():
        best = max(points, key=lambda cell: cell.sample.mean)
        core = _core(run, best, found)
        yield Capacity(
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
    flags = run.facts(_EXPERIMENT).get(cells.SERVER, {}).get("crypto_instructions", ["aes"])
    ones = [
        cell
        for cell in found
        if cell.on_host
        and cell.without(*_MEANS) == card.without(*_MEANS)
        and cell.has({"accelerator": cells.SOFTWARE, "processes": 1})
        and not (cell.has({"instructions": "masked"}) and "aes" in flags)
    ]
    return max(ones, key=lambda cell: cell.sample.mean, default=None)


def _complete(run: Run, points: Sequence[Cell]) -> bool:
    first = points[0]
    rows = run.tidy(_EXPERIMENT)
    for name, level in (("device", first.device), *first.without(*_MEANS)):
        rows = rows[rows[name] == level]
    # An accelerator is `unsupported` for lack of root too, which does not make the card slower.
    impossible = (rows["status"] == "unsupported") & (rows["accelerator"] == cells.SOFTWARE)
    tried = rows[~impossible].drop_duplicates(list(_MEANS))
    facts = run.facts(_EXPERIMENT).get(first.device, {})
    unmasked = [
        point
        for point in points
        if not (
            point.has({"instructions": "masked"}) and "aes" in facts.get("crypto_instructions", ())
        )
    ]
    most = max((int(point.levels["processes"] or 0) for point in unmasked), default=0)
    return len(tried) == len(points) and most >= (facts.get("cores") or 1)
