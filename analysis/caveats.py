"""Caveats on a run's results: what each kind means, and which of them bar a verdict.

A caveat that could reverse a verdict withholds it. So a side that was held back can win but cannot
lose, and a side that may look better than it is can lose but cannot win.
"""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace

from analysis import words
from analysis.results import Result
from store.caveat import Caveat, Place

TOO_GOOD, TOO_POOR = 1, -1
#: If a point lost this share of its trials or searches, those that are left may flatter it.
MAX_LOST_SHARE = 0.2


@dataclass(frozen=True)
class Kind:
    """What is known of all caveats with one id. The last three fields are for those that trials carry."""

    title: str
    bias: int = 0
    max_factor: float = math.inf
    remedy: str = ""


KINDS = {
    "signing-rate": Kind("More connections than the device can sign for"),
    "link-rate": Kind("More traffic than the link carries"),
    "cipher-speed": Kind("More traffic than the cipher can encrypt"),
    "timeout": Kind("Slow replies were cut off"),
    "client-limit": Kind("The client may have been the limit"),
    "equal-shortfall": Kind("Both sides fell short alike"),
    "gcm-version": Kind("The two sides timed different work"),
    "unlike-setup": Kind("The two sides were set up differently"),
    "no-scaling": Kind("More workers did not help one side"),
    "drift": Kind("Results drifted during the run"),
    "outlier": Kind("Some repetitions lie far from the others"),
    "busy-host": Kind("Other work was running"),
    "survivors": Kind("Many trials of one side were not valid"),
    "lost-setting": Kind("A setting of one side has no valid trial"),
    "offered-only": Kind("A capacity was offered, not served"),
    "fruitless-searches": Kind("Some searches found no load"),
    "smoke": Kind("The run was only a smoke test"),
    "baseline": Kind("The load does no security work"),
    "masked": Kind("One side ran only without its crypto instructions"),
    "shortfall": Kind("The leading side dropped load"),
    "at least": Kind("A side was not driven to its own limit"),
    "all-served": Kind("Both sides served all of the offered load"),
    "resolution": Kind("A lead is within a search’s resolution"),
    "fewer-cores": Kind("One side was given fewer cores"),
    "single run": Kind("A side was measured only once"),
    "accelerator-share": Kind("An accelerator did only part of the work", TOO_POOR),
    "offload": Kind("The card counted only part of the traffic", TOO_POOR),
    "software": Kind("An accelerator may have done the work of software", TOO_GOOD),
    "limit": Kind("The generator or the link was the limit", TOO_POOR, remedy="Lower the rate."),
    "pacing": Kind("The load came in bursts", TOO_POOR, remedy="Install a newer iperf3."),
    "cpu-choice": Kind("DPDK had no well-placed CPU", TOO_POOR),
    "queue-wait": Kind("A latency may be the wait in a full queue", TOO_POOR),
    "replay-window": Kind("The tunnel dropped packets that came out of order", TOO_POOR),
    "one-queue": Kind("The tunnels could not spread over the cores", TOO_POOR),
    "idle-tunnels": Kind("A flow was too short for its tunnels"),
    "mix": Kind("Loss changed the mix of sizes"),
    "littles-law": Kind("Latency and rate do not agree"),
    "doubtful-log": Kind("A tool’s output shows trouble"),
    "cpu-time": Kind(
        "An accelerator may have been timed in CPU time", remedy="Time it with -elapsed."
    ),
    "at-least": Kind("A capacity is only a lower bound", TOO_POOR),
    # Both sides have the same clients, so these two only say what the number is.
    "one-client": Kind("A value is that of one client", max_factor=1.0),
    "whole-level": Kind("Each client sent a whole level", max_factor=1.0),
    # Both sides have the same steps and the same bound, so their capacities are too high alike.
    "short-steps": Kind("A search’s steps were short", max_factor=1.0),
}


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
