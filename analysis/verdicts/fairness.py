"""Comparisons that must not be won, whatever the numbers say."""

from typing import NamedTuple

from analysis.verdicts.cells import Cell

#: A side that served less than this share of the offered load fell short.
SHORT = 0.98


class Bar(NamedTuple):
    #: For the column `withheld`.
    kind: str
    sentence: str


def served(cell: Cell) -> float:
    """The share of the offered load. A search's result carries its load by definition."""
    if "capacity" in cell.beside:
        return 1.0
    return min(cell.mean_of("throughput_ratio", 1.0), 1 - cell.mean_of("loss", 0.0))


def gains_by_dropping(cell: Cell) -> bool:
    """Less work takes less time, CPU and energy."""
    return cell.sign < 0 and cell.metric != "loss" and served(cell) < SHORT


def at_least(cell: Cell) -> bool:
    """Whether something other than the device ended a search."""
    return cell.mean_of("capacity_at_least", 0.0) > 0


def void(ours: Cell, theirs: Cell) -> Bar | None:
    """Why neither side can win."""
    if ours.baseline:
        return Bar("baseline", "A baseline does no security work, so it decides nothing.")
    for cell, other in ((theirs, ours), (ours, theirs)):
        broken = cell.unmasked in ("invalid", "failed")
        # Nothing shows that the host lacks the instructions which the card ran with.
        untried = cell.on_host and not other.masked and cell.unmasked != "unsupported"
        if cell.masked and (broken or untried):
            return Bar(
                "masked",
                f"No verdict: {cell.called} has valid trials only with its crypto instructions "
                "masked.",
            )
    if at_least(ours) and at_least(theirs):
        return Bar("at least", "No verdict: neither side was driven to its own limit.")
    return None


def barred(winner: Cell, loser: Cell) -> Bar | None:
    """Why this side cannot win."""
    if gains_by_dropping(winner):
        return Bar(
            "shortfall",
            f"{winner.called} cannot win: it served only {served(winner):.1%} of the offered load.",
        )
    if at_least(loser):
        return Bar("at least", f"{loser.called} cannot lose: it was not driven to its own limit.")
    return None
