"""Whether cards pay: what they save and cost in a year, at the prices that a user states."""

from collections.abc import Sequence
from dataclasses import dataclass

from analysis.sizing.break_even import BreakEven, break_even
from analysis.sizing.capacity import Capacities
from analysis.sizing.costs import ZERO, added, scaled
from analysis.sizing.totals import Costs, Stated, watts_of_one_card, watts_saved
from analysis.statistics.intervals import Estimate

#: What one watt uses in a year of 365.25 days.
KWH_PER_WATT_YEAR = 8.766


@dataclass(frozen=True)
class Balance:
    """What is left in a year at the given loads, and the loads at which nothing is."""

    yearly_saving: Estimate
    #: By workload, for cards that carry nothing else.
    break_even: dict[str, BreakEven]


@dataclass(frozen=True)
class Payback:
    """The money of one year. Whatever cannot be worked out is None, and `missing` says why."""

    #: The figures that a full answer lacks: fields of `Stated`, or `cores_freed`.
    missing: tuple[str, ...]
    cores_worth: Estimate | None = None
    cards_cost: Estimate | None = None
    #: What the host saves in energy, less what the cards use.
    energy_saving: Estimate | None = None
    before_energy: Balance | None = None
    with_energy: Balance | None = None
    #: None unless the whole interval of the saving, with energy, lies on one side of zero.
    pays: bool | None = None


def payback(chosen: Sequence[Capacities], costs: Costs, headroom: float, stated: Stated) -> Payback:
    """Return the money that goes with the `costs` of a load, which lasts all year."""
    missing = _missing(costs, stated)
    card_price, core_price = stated.card_price, stated.core_price
    if card_price is None or core_price is None or not costs.cores_freed or not costs.whole_cards:
        return Payback(missing)
    per_card, per_core = card_price / stated.years, core_price / stated.years
    cores_worth, cards_cost = (
        scaled(costs.cores_freed, per_core),
        scaled(costs.whole_cards, per_card),
    )

    def balance(energy_saving: Estimate, per_watt: float) -> Balance:
        break_evens = {}
        for each in chosen:
            assert each.cores.saved
            worth, cost = each.cores.saved.times(per_core), Estimate(per_card, per_card, per_card)
            saved, drawn = watts_saved(each, stated), watts_of_one_card(each, stated)
            if per_watt and saved and drawn:
                worth = worth.plus(saved.times(per_watt))
                cost = added(cost, scaled(drawn, per_watt))
            per_unit = scaled(each.cards_per_unit, 1 / (1 - headroom))
            break_evens[each.workload] = break_even(worth, cost, per_unit)
        return Balance(added(cores_worth, energy_saving, scaled(cards_cost, -1)), break_evens)

    before_energy = balance(ZERO, 0)
    if missing:
        return Payback(missing, cores_worth, cards_cost, before_energy=before_energy)
    energy_saving, per_watt = ZERO, (stated.energy_price or 0) * KWH_PER_WATT_YEAR
    if per_watt and costs.host_watts_saved and costs.card_watts:
        energy_saving = scaled(
            added(costs.host_watts_saved, scaled(costs.card_watts, -1)), per_watt
        )
    with_energy = balance(energy_saving, per_watt)
    pays = _is_positive(with_energy.yearly_saving)
    return Payback((), cores_worth, cards_cost, energy_saving, before_energy, with_energy, pays)


def _missing(costs: Costs, stated: Stated) -> tuple[str, ...]:
    needed: dict[str, object] = {
        "cores_freed": costs.cores_freed,
        "card_price": stated.card_price,
        "core_price": stated.core_price,
        "energy_price": stated.energy_price,
    }
    if stated.energy_price != 0:  # Energy that is free needs no watts.
        needed["card_watts"] = costs.card_watts
        needed["core_watts"] = costs.host_watts_saved or stated.core_watts
    return tuple(name for name, known in needed.items() if known is None)


def _is_positive(saving: Estimate) -> bool | None:
    if saving.low > 0:
        return True
    return False if saving.high < 0 else None
