"""What the report's calculator needs to answer as `nicbench size` does, for any load."""

import math
from collections.abc import Sequence
from dataclasses import astuple, fields
from typing import Any

from analysis.run import Run
from analysis.verdicts import sizing, sizing_words
from analysis.verdicts.sizing import Costs, Offer
from paper.sources import Sources


def offered(sources: Sources) -> dict[str, Any] | None:
    """None where no capacity was found on both the host and a card."""
    run, offers = sources.run, sizing.offers(sources.run)
    if not offers:
        return None
    workloads = {name: each for own in offers.values() for name, each in own.items()}
    return {
        "inputs": [_input(each) for each in workloads.values()],
        "headroom": sizing.HEADROOM,
        "notice": sizing_words.EMULATED * run.manifest.emulated,
        "cards": [
            _card(run, sources.label(card), list(own.values())) for card, own in offers.items()
        ],
    }


def _input(offer: Offer) -> dict[str, Any]:
    scale, unit = (1e9, "Gbit/s") if offer.card.unit == "bit/s" else (1, offer.card.unit)
    example = float(f"{offer.host.sample.mean / scale:.1g}")
    return {"workload": offer.workload, "unit": unit, "scale": scale, "example": f"{example:.12g}"}


def _card(run: Run, label: str, offers: Sequence[Offer]) -> dict[str, Any]:
    """A note that only some loads call for is what such a load adds to those of no load."""

    def notes(chosen: Sequence[Offer], load: float = 0, cards: float = 0) -> list[str]:
        names = [each.workload for each in chosen]
        costs = sizing.total(chosen, {c.workload: cards * c.card.sample.mean for c in chosen})
        return list(sizing_words.limits(run, chosen, dict.fromkeys(names, load), costs))

    def added(one: Offer, **how: float) -> list[str]:
        return [each for each in notes([one], **how) if each not in always[one.workload]]

    always = {each.workload: notes([each]) for each in offers}
    return {
        "label": label,
        "several": added(offers[0], cards=100),
        "mixed": [each for each in notes(offers[:1] * 2) if each not in notes(offers[:1])],
        "offers": [
            {
                "workload": each.workload,
                "costs": {cost.name: _ends(each.per_unit, cost.name) for cost in fields(Costs)},
                "at_least": bool(sizing.at_least(each.card)),
                "host_capacity": each.host.sample.mean,
                "beyond": added(each, load=math.inf),
                "notes": [sizing_words.basis(each), *always[each.workload]],
            }
            for each in offers
        ],
    }


def _ends(costs: Costs, name: str) -> list[float | None] | None:
    """The value and its limits. JSON has no number for a limit that is missing or infinite."""
    estimate = getattr(costs, name)
    return estimate and [end if math.isfinite(end) else None for end in astuple(estimate)]
