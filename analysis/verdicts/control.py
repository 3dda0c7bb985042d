"""The server against itself: this testbed's false alarms, and the least that it can detect."""

import statistics
from collections import defaultdict
from collections.abc import Iterator, Sequence

from analysis.verdicts import baselines
from analysis.verdicts.baselines import Question
from analysis.verdicts.cells import Cell
from analysis.verdicts.rulings import Ruling

COLUMNS: dict[str, type] = {
    **{"experiment": str, "goal": str},
    **dict.fromkeys(["comparisons", "false_alarms", "intervals", "missed", "equivalent"], int),
    **dict.fromkeys(["largest_gap", "detectable", "detectable_worst"], float),
}


def questions(controls: Sequence[Cell], cells: Sequence[Cell]) -> Iterator[Question]:
    hosts = {(cell.quantity, cell.without()): cell for cell in cells if cell.on_host}
    for cell in baselines.goals(controls):
        if host := hosts.get((cell.quantity, cell.without())):
            yield Question((cell,), (host,))


def rows(rulings: Sequence[Ruling], level: float) -> Iterator[dict[str, object]]:
    """A row for each experiment and goal. `level` is the p-value that a NIC's verdict needs."""
    goals: dict[tuple[str, str], list[Ruling]] = defaultdict(list)
    for ruling in rulings:
        cell = ruling.question.cell
        if cell.goal and ruling.level:
            goals[cell.experiment, cell.goal.name].append(ruling)
    for (experiment, goal), own in goals.items():
        ratios = [each.comparison.ratio for each in own]
        least = [each.comparison.detectable(min(level, each.level)) for each in own]
        gaps = [max(each.value, 1 / each.value) for each in ratios if each.value > 0]
        yield {
            **{"experiment": experiment, "goal": goal, "comparisons": len(own)},
            "false_alarms": sum(each.decided for each in own),
            "intervals": sum(each.has_interval for each in ratios),
            "missed": sum(each.low > 1 or each.high < 1 for each in ratios),
            "equivalent": sum(each.equivalent for each in own),
            "largest_gap": max(gaps, default=None),
            "detectable": statistics.median(least),
            "detectable_worst": max(least),
        }
