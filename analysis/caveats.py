"""Caveats on a run's results: how to make one, what its kind is called, and which touch a result."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace

from analysis import words
from analysis.results import Result
from store.caveat import Caveat, Place

_TITLES = {
    "signing-rate": "More connections than the device can sign for",
    "link-rate": "More traffic than the link carries",
    "cipher-speed": "More traffic than the cipher can encrypt",
    "timeout": "Slow replies were cut off",
    "client-limit": "The client may have been the limit",
    "equal-shortfall": "Both sides fell short alike",
    "gcm-version": "The two sides timed different work",
    "unlike-setup": "The two sides were set up differently",
    "no-scaling": "More workers did not help one side",
    "accelerator-share": "An accelerator did only part of the work",
    "offload": "The card counted only part of the traffic",
    "software": "An accelerator may have done the work of software",
    "limit": "The generator or the link was the limit",
    "pacing": "The load came in bursts",
    "littles-law": "Latency and rate do not agree",
    "doubtful-log": "A tool’s output shows trouble",
    "drift": "Results drifted during the run",
    "outlier": "Some repetitions lie far from the others",
    "busy-host": "Other work was running",
    "at-least": "A capacity is only a lower bound",
    "short-steps": "A search’s steps were short",
}


def title(check: str) -> str:
    """Return the words for a kind of caveat. A user's own kind is called by its id."""
    return _TITLES.get(check, words.capital(words.clipped(check, 60).replace("-", " ")))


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
        results=tuple(results),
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
