"""What the report's calculator needs to answer as `nicbench size` does, for any load."""

import math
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
        "several": sizing_words.SEVERAL,
        "mixed": sizing_words.MIXED,
        "cards": [
            {"label": sources.label(card), "offers": [_offer(run, each) for each in own.values()]}
            for card, own in offers.items()
        ],
    }


def _input(offer: Offer) -> dict[str, Any]:
    scale, unit = (1e9, "Gbit/s") if offer.card.unit == "bit/s" else (1, offer.card.unit)
    example = float(f"{offer.host.sample.mean / scale:.1g}")
    return {"workload": offer.workload, "unit": unit, "scale": scale, "example": f"{example:.12g}"}


def _offer(run: Run, offer: Offer) -> dict[str, Any]:
    return {
        "workload": offer.workload,
        "costs": {cost.name: _ends(offer.per_unit, cost.name) for cost in fields(Costs)},
        "light": {cost.name: _ends(offer.light, cost.name) for cost in fields(Costs)},
        "light_load": sizing.light_load(offer.host),
        "below": sizing_words.below(offer),
        "at_least": bool(sizing.at_least(offer.card)),
        "host_capacity": offer.host.sample.mean,
        "beyond": sizing_words.beyond(offer),
        "notes": [sizing_words.basis(offer), *sizing_words.at_any_load(run, offer)],
    }


def _ends(costs: Costs, name: str) -> list[float | None] | None:
    """The value and its limits. JSON has no number for a limit that is missing or infinite."""
    estimate = getattr(costs, name)
    return estimate and [end if math.isfinite(end) else None for end in astuple(estimate)]
