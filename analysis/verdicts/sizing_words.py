"""The answer of `sizing.py` in sentences, with what it assumes."""

import math
from collections.abc import Iterator, Mapping, Sequence

from analysis.run import Run
from analysis.tables import words
from analysis.verdicts import host_cores
from analysis.verdicts.ratios import Estimate
from analysis.verdicts.sizing import Costs, Offer, at_least, busy, light_load
from experiments.reading import SigningCeiling
from experiments.registry import describe

EMULATED = "This testbed is emulated, so the answer is about no real card."
SEVERAL = "Extrapolated: one card was measured. Several are taken to share the load evenly."
MIXED = (
    "Extrapolated: each workload was measured alone. In a mix, their costs are taken to add up, "
    "and their bounds on latency may not hold."
)
#: Two counts of the cores that a card equals agree if they are within this factor.
_AGREE = 1.25


def answer(card: str, chosen: Sequence[Offer], costs: Costs, headroom: float) -> Iterator[str]:
    if costs.host_cores:
        yield f"On the host, this load keeps {_amount(costs.host_cores, 'cores')} busy."
    if cards := costs.cards:
        most = "at most " * any(at_least(each.card) for each in chosen)
        yield (
            f"It takes {most}{words.counted(math.ceil(cards.value), 'card')} like {card}, with "
            f"{headroom:.0%} headroom: {_amount(cards, 'cards')} before rounding up."
        )
    if costs.cores_freed:
        yield f"Offloading it frees {_amount(costs.cores_freed, 'host cores')}."
    if costs.host_watts_saved:
        yield f"The host then draws {_amount(costs.host_watts_saved, 'W')} less."
    if costs.card_watts:
        yield f"The cards draw up to {_amount(costs.card_watts, 'W')}."
    if not (costs.host_watts_saved or costs.card_watts):
        yield "Power was not measured."


def basis(offer: Offer) -> str:
    """The capacities and the bounds behind one workload's share."""
    card, host = offer.card, offer.host
    loss, latency = (card.beside[name].sample.mean for name in ("loss_bound", "latency_bound"))
    carried = [
        "at least " * at_least(each) + words.amount(each.sample.mean, each.unit)
        for each in (card, host)
    ]
    work = words.point({name: at for name, at in card.workload if name != "workload"})
    how = "as a gateway to the host" if card.placement == "split" else "serving by itself"
    return (
        f"{offer.workload}{f' ({work})' * bool(work)}: one card, {how}, carries {carried[0]} and "
        f"the host {carried[1]}, with at most {loss * 100:g}% lost and 99% answered within "
        f"{words.amount(latency, 's')} ({card.sample.n} search{'es' * (card.sample.n > 1)})."
    )


def limits(
    run: Run, chosen: Sequence[Offer], loads: Mapping[str, float], costs: Costs
) -> Iterator[str]:
    """What was not measured as such, and how the answer stands to the other counts of cores."""
    yield from (beyond(each) for each in chosen if loads[each.workload] > each.host.sample.mean)
    yield from (below(each) for each in chosen if loads[each.workload] < light_load(each.host))
    if costs.cards and costs.cards.value > 1:
        yield SEVERAL
    if chosen[1:]:
        yield MIXED
    for each in chosen:
        yield from at_any_load(run, each)


def beyond(offer: Offer) -> str:
    return (
        f"Extrapolated: the {offer.workload} load is more than the host was seen to "
        "carry. More cores than were measured are taken to add capacity in proportion."
    )


def below(offer: Offer) -> str:
    least = words.amount(light_load(offer.host), offer.host.unit)
    return (
        f"Extrapolated: the host's cost of {offer.workload} was measured down to {least}. "
        "A lighter load can take more cores than this gives."
    )


def at_any_load(run: Run, offer: Offer) -> Iterator[str]:
    if offer.card.placement != "split":
        yield (
            f"For {offer.workload}, the card ran the service itself, so nothing is counted for "
            "an application that stays on the host."
        )
    if at_least(offer.card):
        yield (
            f"The card did not reach its limit on {offer.workload}, so fewer may do. "
            "checks.csv names what gave out first."
        )
    workers = offer.card.levels.get("workers")
    cores = run.facts(offer.card.experiment).get(offer.card.device, {}).get("cores")
    if workers and cores and int(workers) < cores:
        yield (
            f"For {offer.workload}, the card used {workers} of its {cores} cores, and only that "
            "is counted. With `workers: all` in the sweep, fewer cards may do."
        )
    if offer.card.sample.n < 2:
        yield f"One search of {offer.workload} gives no interval."
    yield from _against_core_count(run, offer)


def _against_core_count(run: Run, offer: Offer) -> Iterator[str]:
    signing = describe(offer.card.experiment).declared(SigningCeiling)
    key = signing and signing.key(offer.card.levels)
    for count in host_cores.count(run) if key and offer.per_unit.host_cores else ():
        best = count.best
        if count.cores and (best.device, best.levels.get("algorithm")) == (offer.card.device, key):
            ours = busy(offer.host, offer.card.sample.mean).mean
            agrees = 1 / _AGREE <= ours / count.cores.value <= _AGREE
            why = (
                "It times signatures alone, flat out and at the card's best number of cores. This "
                "counts whole connections, within the bounds."
            )
            yield (
                f"On {offer.workload}, one card equals {words.number(ours)} host cores here, and "
                f"{words.number(count.cores.value)} in `{best.experiment}`. "
                + ("The two agree." if agrees else why)
            )


def _amount(estimate: Estimate, unit: str) -> str:
    ends = (
        f" ({words.number(estimate.low)} to {words.number(estimate.high)})"
        if estimate.has_interval and math.isfinite(estimate.high)
        else ""
    )
    return f"{words.number(estimate.value)} {unit}{ends}"
