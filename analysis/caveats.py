"""Caveats on a run's results: where each stands, and which of them bar a verdict.

A caveat that could reverse a verdict withholds it. So a side that was held back can win but cannot
lose, and a side that may look better than it is can lose but cannot win.
"""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace

from analysis import words
from analysis.caveat_kinds import KINDS, Kind
from analysis.caveat_kinds import TOO_GOOD as TOO_GOOD
from analysis.caveat_kinds import TOO_POOR as TOO_POOR
from analysis.results import Result
from store.caveat import Caveat, Place

#: If a point lost this share of its trials or searches, those that are left may flatter it.
MAX_LOST_SHARE = 0.2


def kind(check: str) -> Kind:
    """Return a kind of caveat. A user's own is called by its id, and may be off by any amount."""
    return KINDS.get(check) or Kind(words.capital(words.clipped(check, 60).replace("-", " ")))


def title(check: str) -> str:
    return kind(check).title


def checks(caveats: Iterable[Caveat]) -> list[str]:
    """Return the ids of these caveats' kinds."""
    return sorted({caveat.check for caveat in caveats})


def at_point(caveat: Caveat, result: Result, also: Iterable[Result] = ()) -> Caveat:
    """Place a caveat at a result's point. It touches that result, and those in `also`."""
    levels = tuple(result.named_levels.items())
    return replace(
        caveat,
        place=Place(result.experiment, result.device, result.placement, levels, result.metric),
        results=tuple(dict.fromkeys([result, *also])),
        trials=caveat.trials or tuple(result.trials),
    )


def on_device(caveat: Caveat, results: Sequence[Result]) -> Caveat:
    """Place a caveat on the device whose results it touches."""
    return replace(
        caveat,
        place=Place(results[0].experiment, results[0].device),
        results=tuple(dict.fromkeys(results)),
        trials=tuple(sorted({trial for result in results for trial in result.trials})),
    )


class CaveatIndex:
    """Looks up the caveats that touch some results."""

    def __init__(self, caveats: Sequence[Caveat] = ()) -> None:
        self._caveats = caveats
        self._positions: dict[Hashable, set[int]] = defaultdict(set)
        for position, caveat in enumerate(caveats):
            for result in caveat.results:
                self._positions[result].add(position)

    def on(self, *results: Result) -> tuple[Caveat, ...]:
        positions = {each for result in results for each in self._positions.get(result, ())}
        return tuple(self._caveats[position] for position in sorted(positions))

    def between(self, result: Result, other: Result) -> list[Caveat]:
        """Return the caveats on `result` that matter when it is held against `other`."""
        return [caveat for caveat in self.on(result) if other in (caveat.against or (other,))]

    def could_undo(self, leader: Result, other: Result, lead: float) -> list[Caveat]:
        """Return the caveats that could undo a lead, which is given as the logarithm of a factor."""
        flattering = [it for it in self.between(leader, other) if it.bias != TOO_POOR or it.voids]
        wronging = [it for it in self.between(other, leader) if it.bias != TOO_GOOD or it.voids]
        return [
            caveat
            for caveat in dict.fromkeys([*flattering, *wronging])
            if caveat.voids or math.log(caveat.max_factor) > max(lead, 0)
        ]
