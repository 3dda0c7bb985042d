"""The host cores, cards and watts that a set of loads takes."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from analysis.sizing.capacity import Capacities
from analysis.sizing.costs import Curve, added, scaled
from analysis.statistics.intervals import Estimate

#: The share of each card's capacity that is kept in reserve, unless the user says otherwise.
HEADROOM = 0.2
#: The years over which a purchase is spread, unless the user says otherwise.
SERVICE_LIFE_YEARS = 5.0


@dataclass(frozen=True)
class Stated:
    """The figures that a user states, since no run measures them. One that was not given is None."""

    #: What it costs to buy one card, and one core of the host. Any currency will do.
    card_price: float | None = None
    core_price: float | None = None
    #: The price of a kilowatt-hour.
    energy_price: float | None = None
    #: From data sheets: what one card draws, and one busy core. A measurement goes before them.
    card_watts: float | None = None
    core_watts: float | None = None
    years: float = SERVICE_LIFE_YEARS

    @property
    def has_prices(self) -> bool:
        return (self.card_price, self.core_price, self.energy_price) != (None, None, None)


NOTHING_STATED = Stated()


@dataclass(frozen=True)
class Costs:
    """What a load takes. A cost that is unknown, or is withheld, is None.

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
    #: Whether each of those two rests on watts that were stated, and not measured.
    host_watts_stated: bool = False
    card_watts_stated: bool = False


def total(
    chosen: Sequence[Capacities],
    loads: Mapping[str, float],
    headroom: float = HEADROOM,
    stated: Stated = NOTHING_STATED,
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
    saved = summed([watts_saved(each, stated) for each in chosen])
    drawn = _watts_of_cards([watts_of_one_card(each, stated) for each in chosen], whole)
    return Costs(
        host_cores=summed([each.cores.on_host for each in chosen]),
        cores_freed=summed([each.cores.saved for each in chosen]),
        cards=cards,
        whole_cards=whole,
        host_watts_saved=saved,
        card_watts=drawn,
        host_watts_stated=saved is not None and not all(each.watts.saved for each in chosen),
        card_watts_stated=drawn is not None and not all(each.card_watts for each in chosen),
    )


def watts_saved(found: Capacities, stated: Stated) -> Curve | None:
    """Return how much less the host draws: as measured, or else the stated watts of the freed cores."""
    if found.watts.saved or stated.core_watts is None or not found.cores.saved:
        return found.watts.saved
    return found.cores.saved.times(stated.core_watts)


def watts_of_one_card(found: Capacities, stated: Stated) -> Estimate | None:
    """Return what one card draws: as measured at its capacity, or else as stated."""
    if found.card_watts or stated.card_watts is None:
        return found.card_watts
    return Estimate(stated.card_watts, stated.card_watts, stated.card_watts)


def _watts_of_cards(by_workload: Sequence[Estimate | None], whole: Estimate) -> Estimate | None:
    """Return the power of whole cards: one draws most of its power however light its load."""
    powers = [power for power in by_workload if power]
    if len(powers) < len(by_workload):
        return None
    one = max(powers, key=lambda power: power.value)
    return Estimate(whole.value * one.value, whole.low * one.low, whole.high * one.high)


def _whole(cards: float) -> float:
    return max(1, math.ceil(cards)) if math.isfinite(cards) else cards
