"""The advice that a reader is given: for each workload and goal, each side at its best setting."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from analysis.verdicts import advice, baselines, columns, comparisons
from analysis.verdicts.baselines import Question
from analysis.verdicts.cells import ACCELERATORS, Cell, spell
from analysis.verdicts.findings import Flags
from analysis.verdicts.ratios import Estimate
from analysis.verdicts.rulings import Rulings
from analysis.verdicts.workloads import Names
from experiments.registry import describe
from store.records import Level

_SIDES = ("nic", "host")
COLUMNS: dict[str, type] = {
    **dict.fromkeys(["device", "placement", "experiment", "workload", "label", "axis"], str),
    **{"level": float, "goal": str, "advice": str},
    **dict.fromkeys(["ratio", "low", "high"], float),
    **{"nic_setting": str, "host_setting": str, "nic_tried": int, "host_tried": int},
    **{"flip": str, "flip_low": float, "flip_high": float},
    **dict.fromkeys(["basis", "accelerator", "metric", "unit"], str),
    **{"nic_mean": float, "host_mean": float, "nic_n": int, "host_n": int},
    **dict.fromkeys(["cores_freed", "cores_freed_low", "cores_freed_high"], float),
    **{f"{side}_cost{end}": float for side in _SIDES for end in ("", "_low", "_high")},
    **columns.COLUMNS,
    **{"flags": str, "note": str},
}


def workload(cell: Cell) -> tuple[tuple[str, Level], ...]:
    """An accelerator, a mode and a mask are settings, whether or not they are declared as such."""
    return cell.without(*describe(cell.experiment).settings, *ACCELERATORS, cell.means)


def key(cell: Cell) -> tuple[object, ...]:
    """Names the row that speaks for a cell."""
    return cell.experiment, cell.placement, cell.device, cell.quantity, workload(cell)


def questions(cells: Sequence[Cell]) -> Iterator[Question]:
    """A NIC against the host; and the host's accelerators, if it has any, against its software."""
    sites = _by_key([cell for cell in baselines.goals(cells) if not cell.baseline])
    hosts = {key(own[0])[3:]: own for own in sites.values() if own[0].on_host}
    for own in sites.values():
        ours, theirs = own, hosts.get(key(own[0])[3:], [])
        if own[0].placement == "host":
            # A software mode, such as kernel TLS, stands against the plainest one.
            ours = [cell for cell in own if cell.accelerator]
            theirs = [cell for cell in own if not cell.accelerator]
        if ours and theirs:
            yield Question.of(ours, theirs)


def rows(
    cells: Sequence[Cell], flags: Flags, rulings: Rulings, *, emulated: bool
) -> Iterator[dict[str, object]]:
    asked = list(questions(cells))
    goals = baselines.goals(cells)
    names = Names([_bare(cell) for cell in goals])
    costs = _costs([side for each in asked for side in (each.cell, each.base)], goals)
    series: dict[object, list[dict[str, object]]] = defaultdict(list)
    for question in asked:
        bare = _bare(question.cell)
        row = columns.of(rulings[question], flags, _picked(question), emulated) | names.of(bare)
        for side, tried in zip(_SIDES, (question.ours, question.theirs), strict=True):
            row |= {
                f"{side}_setting": spell(_setting(tried[0])),
                f"{side}_levels": _setting(tried[0]),
                f"{side}_tried": len(tried),
            }
            if tried[0] in costs:
                row |= columns.spread(costs[tried[0]], f"{side}_cost", f"{side}_cost_")
        series[*key(bare)[:-1], bare.without(describe(bare.experiment).axis)].append(row)
    for own in series.values():
        yield from advice.flipped(own)


def _by_key(cells: Sequence[Cell]) -> dict[object, list[Cell]]:
    """Nobody would choose a masked setting where there is another."""
    found = defaultdict(list)
    for cell in cells:
        found[key(cell)].append(cell)
    return {at: [cell for cell in own if not cell.masked] or own for at, own in found.items()}


def _bare(cell: Cell) -> Cell:
    return replace(cell, levels=dict(workload(cell)))


def _setting(cell: Cell) -> dict[str, Level]:
    return dict(cell.without(*dict(workload(cell)), *cell.unsaid))


def _picked(question: Question) -> list[str]:
    return [
        f"{tried[0].called} is at the best of {len(tried)} settings: {spell(_setting(tried[0]))}."
        for tried in (question.ours, question.theirs)
        if len(tried) > 1
    ]


def _costs(cells: Sequence[Cell], goals: Sequence[Cell]) -> dict[Cell, Estimate]:
    """Each result over that of its own site's baseline, such as the tunnel over the plain path."""
    sites = _by_key([cell for cell in goals if cell.baseline])
    pools: dict[object, dict[Cell, Question]] = defaultdict(dict)
    for cell in cells:
        plain = replace(cell, levels={**cell.levels, **describe(cell.experiment).baseline})
        if bases := sites.get(key(plain)):
            pools[key(cell)[:-1]][cell] = Question.of([cell], bases)
    found: dict[Cell, Estimate] = {}
    for pool in pools.values():
        sides = [(each.ours, each.theirs) for each in pool.values()]
        compared = comparisons.compare(sides, next(iter(pool)).sign)
        found.update(zip(pool, (each.ratio for each in compared), strict=True))
    return found
