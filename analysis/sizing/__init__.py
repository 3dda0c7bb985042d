"""From a load to host cores, cards and watts. docs/sizing.md gives the rule.

paper/templates/calculator.js repeats `total`, since the report works offline.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from analysis import host_cores
from analysis.results import Result
from analysis.sizing.capacity import SAY as SAY
from analysis.sizing.capacity import Capacities as Capacities
from analysis.sizing.capacity import capacities as capacities
from analysis.sizing.costs import CORES, Curve, added, offloading, scaled
from analysis.statistics.intervals import UNKNOWN, Estimate
from experiments.reading import SigningCeiling
from store.caveat import Caveat

if TYPE_CHECKING:
    from analysis.run import Run

#: The share of each card's capacity that is kept in reserve, unless the user says otherwise.
HEADROOM = 0.2


@dataclass(frozen=True)
class Costs:
    """What a load takes. A cost that was not measured, or is withheld, is None.

    One that has limits but no value was too small to measure.
    """

    #: The cores that the host keeps busy if it does the work, and how many of them the cards free.
    host_cores: Estimate | None = None
    cores_freed: Estimate | None = None
    #: Before rounding up.
    cards: Estimate | None = None
    #: The upper limit gives each workload cards of its own.
    whole_cards: Estimate | None = None
    host_watts_saved: Estimate | None = None
    card_watts: Estimate | None = None


def total(
    chosen: Sequence[Capacities], loads: Mapping[str, float], headroom: float = HEADROOM
) -> Costs:
    """Return the costs of these loads. The limits of the intervals add up, which errs on the wide side."""
    if any(each.withheld for each in chosen):
        return Costs()

    def summed(curves: Sequence[Curve | None]) -> Estimate | None:
        both = zip(curves, chosen, strict=True)
        parts = [curve.at(loads[each.workload]) for curve, each in both if curve]
        return added(*parts) if len(parts) == len(chosen) else None

    shares = [scaled(it.cards_per_unit, loads[it.workload] / (1 - headroom)) for it in chosen]
    cards = added(*shares)
    apart = sum(_whole(share.high) for share in shares)
    whole = Estimate(_whole(cards.value), _whole(cards.low), apart)
    return Costs(
        host_cores=summed([each.cores.on_host for each in chosen]),
        cores_freed=summed([each.cores.saved for each in chosen]),
        cards=cards,
        whole_cards=whole,
        host_watts_saved=summed([each.watts.saved for each in chosen]),
        card_watts=_card_watts(chosen, whole),
    )


def cores_freed(host: Result, card: Result, alone: Result | None = None) -> Estimate:
    """Return the host cores that one card frees at its capacity, as `size` counts them.

    If the card is a gateway, `alone` is its capacity when it serves by itself, where that is known.
    """
    saved = offloading(CORES, host, card, alone).saved
    return saved.at(card.mean) if saved else UNKNOWN


def answer(card: str, chosen: Sequence[Capacities], costs: Costs, headroom: float) -> list[str]:
    """Return the costs in sentences, each limited to what the measurements allow."""
    if not costs.cards:
        reasons = [each.withheld.text for each in chosen if each.withheld]
        return [str(SAY.withheld(card)), *reasons]
    at_most = any(each.lower_bounds for each in chosen)
    gateways = all(each.card.placement == "split" for each in chosen)
    sentences = [
        SAY.host_cores(costs.host_cores),
        SAY.cards(card, costs, headroom, at_most, len(chosen) > 1),
        SAY.cores_freed(costs.cores_freed, gateways),
        SAY.power(costs, at_most),
    ]
    return [str(sentence) for sentence in sentences if sentence]


def caveats(
    run: "Run", chosen: Sequence[Capacities], loads: Mapping[str, float], costs: Costs
) -> Iterator[Caveat]:
    """Yield what the costs of these loads take for granted. A withheld answer takes nothing."""
    if not costs.cards:
        return
    for each in chosen:
        if loads[each.workload] > each.host.mean:
            yield Caveat("above-capacity", str(SAY.above_capacity(each)))
    for each in chosen:
        if loads[each.workload] < each.light_load:
            yield Caveat("below-light-load", str(SAY.below_light_load(each)))
    if costs.cards.value > 1:
        yield Caveat("several-cards", str(SAY.several_cards()))
    if len(chosen) > 1:
        yield Caveat("mixed-workloads", str(SAY.mixed_workloads()))
    for each in chosen:
        yield from caveats_at_any_load(run, each)


def caveats_at_any_load(run: "Run", found: Capacities) -> Iterator[Caveat]:
    """Yield what one workload's costs take for granted, whatever its load."""
    card = found.card
    yield from found.lower_bounds
    if card.placement != "split":
        yield Caveat("no-gateway", str(SAY.no_gateway(found)))
    if card.sample.n < 2:
        yield Caveat("single-search", str(SAY.single_search(found)))
    if found.cores.unresolved or found.watts.unresolved:
        yield Caveat("unresolved-cost", str(SAY.unresolved(found)))
    metered = all("power_server" in side.same_point for side in (found.host, card))
    if (
        found.cores.idle_inferred
        or found.watts.idle_inferred
        or (metered and not found.watts.saved)
    ):
        yield Caveat("no-idle-reading", str(SAY.no_idle_reading(found)))
    yield from _core_counts(run, found)


def _core_counts(run: "Run", found: Capacities) -> Iterator[Caveat]:
    """Yield how many host cores the card equals here, beside another experiment's count."""
    card, curve = found.card, found.cores.on_host
    signing = card.description.declared(SigningCeiling)
    key = signing.key(card.levels) if signing else None
    if not key or not curve or not (ours := curve.at(card.mean)).is_known:
        return
    for count in host_cores.count(run):
        if count.cores and count.best.device == card.device and count.best.has({"algorithm": key}):
            yield Caveat("core-count", str(SAY.core_count(found, ours.value, count)))


def _card_watts(chosen: Sequence[Capacities], whole: Estimate) -> Estimate | None:
    """Return the power of whole cards: one draws most of its power however light its load."""
    powers = [each.card_watts for each in chosen if each.card_watts]
    if len(powers) < len(chosen):
        return None
    one = max(powers, key=lambda power: power.value)
    return Estimate(whole.value * one.value, whole.low * one.low, whole.high * one.high)


def _whole(cards: float) -> float:
    return max(1, math.ceil(cards)) if math.isfinite(cards) else cards
