"""From a load to host cores, cards, watts and money. docs/sizing.md gives the rules.

paper/templates/sizing.js repeats the arithmetic, since the report works offline.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from analysis import host_cores
from analysis.results import Result
from analysis.sizing.capacity import SAY as SAY
from analysis.sizing.capacity import Capacities as Capacities
from analysis.sizing.capacity import OfCard as OfCard
from analysis.sizing.capacity import by_itself as by_itself
from analysis.sizing.capacity import capacities as capacities
from analysis.sizing.capacity import deployments
from analysis.sizing.capacity import resolution_factor as resolution_factor
from analysis.sizing.costs import CORES, offloading
from analysis.sizing.payback import Payback, payback
from analysis.sizing.totals import HEADROOM, NOTHING_STATED, Costs, Stated, total
from analysis.statistics.intervals import UNKNOWN, Estimate
from experiments.reading import SigningCeiling
from store import limit
from store.caveat import Caveat

if TYPE_CHECKING:
    from analysis.run import Run


@dataclass(frozen=True)
class Sizing:
    """The answer for one card in one placement."""

    card: str
    #: One for each workload.
    chosen: Sequence[Capacities]
    headroom: float
    stated: Stated
    costs: Costs
    #: None if no price was stated, or the answer is withheld.
    payback: Payback | None
    #: What the answer takes for granted.
    caveats: tuple[Caveat, ...]

    @property
    def withheld(self) -> list[str]:
        return [each.withheld.text for each in self.chosen if each.withheld]

    @property
    def at_most(self) -> bool:
        """Whether a card may carry more than was measured, so that fewer cards may do."""
        return any(each.lower_bounds for each in self.chosen)

    @property
    def keeps_application(self) -> bool:
        """Whether every application stays on the host."""
        return all(each.keeps_application for each in self.chosen)

    @property
    def title(self) -> str:
        return str(SAY.title(self))

    @property
    def paragraphs(self) -> list[str]:
        """What the load takes, and then whether that pays."""
        if self.withheld:
            return [" ".join([str(SAY.withheld(self.card)), *self.withheld])]
        said = [SAY.takes(self)]
        if self.payback:
            said += [SAY.pays(self), SAY.break_evens(self)]
        return [str(paragraph) for paragraph in said if paragraph]

    @property
    def notes(self) -> list[str]:
        """The capacities that the answer rests on, and then its caveats."""
        if self.withheld:
            return []
        return [*(str(SAY.basis(it)) for it in self.chosen), *(it.text for it in self.caveats)]


def size(
    run: "Run",
    card: str,
    own: OfCard,
    loads: Mapping[str, float],
    headroom: float = HEADROOM,
    stated: Stated = NOTHING_STATED,
) -> list[Sizing]:
    """Return a card's answer for each measured placement. `own` must have all of the workloads."""
    found = []
    for chosen in deployments(own, loads):
        costs = total(chosen, loads, headroom, stated)
        priced = costs.cards and stated.has_prices
        money = payback(chosen, costs, headroom, stated) if priced else None
        notes = tuple(_caveats(run, own, chosen, loads, costs))
        found.append(Sizing(card, chosen, headroom, stated, costs, money, notes))
    return found


def cores_freed(host: Result, card: Result, alone: Result | None = None) -> Estimate:
    """Return the host cores that one card frees at its capacity, as `size` counts them.

    If the card is a gateway, `alone` is its capacity when it serves by itself, where that is known.
    """
    saved = offloading(CORES, host, card, alone).saved
    return saved.at(card.mean) if saved else UNKNOWN


def _caveats(
    run: "Run", own: OfCard, chosen: Sequence[Capacities], loads: Mapping[str, float], costs: Costs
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
        yield from caveats_at_any_load(run, own, each)


def caveats_at_any_load(run: "Run", own: OfCard, found: Capacities) -> Iterator[Caveat]:
    """Yield what one workload's costs take for granted, whatever its load."""
    card = found.card
    for name, side in (("card", card), ("host", found.host)):
        if side.limit not in ("", limit.UNKNOWN):
            yield Caveat("limit", str(SAY.limit(found, name, side.load_limit)))
        elif side.is_lower_bound and side.load_limit.limit_evidence:
            yield Caveat("limit", str(SAY.unknown_limit(found, name, side.load_limit)))
    yield from found.lower_bounds
    if found.kinds > 1:
        yield Caveat("hardest-kind", str(SAY.hardest_kind(found)))
    if found.with_hosts_help:
        yield Caveat("helped", str(SAY.with_hosts_help(found)))
    if not found.keeps_application:
        yield Caveat("no-gateway", str(SAY.no_gateway(found, len(own[found.workload]) > 1)))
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
