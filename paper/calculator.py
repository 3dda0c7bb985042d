"""What the report's calculator needs to answer as `nicbench size` does, for any load."""

import math
from dataclasses import astuple
from typing import Any

from analysis import sizing
from analysis.run import Run
from analysis.sizing import SAY, Capacities, OfCard
from analysis.sizing.capacity import PLACEMENTS
from analysis.sizing.costs import Curve
from analysis.sizing.payback import KWH_PER_WATT_YEAR
from analysis.sizing.totals import HEADROOM, SERVICE_LIFE_YEARS
from analysis.statistics.intervals import Estimate
from paper.sources import Sources

#: What `Payback.missing` can name.
_FIGURES = ("cores_freed", "card_price", "core_price", "energy_price", "card_watts", "core_watts")


def data(sources: Sources) -> dict[str, Any] | None:
    """Return the data for calculator.js, or None if no capacity was found on both sides."""
    run, by_card = sources.run, sizing.capacities(sources.run)
    if not by_card:
        return None
    workloads = {name: each[0] for own in by_card.values() for name, each in own.items()}
    return {
        "inputs": [_input(each) for each in workloads.values()],
        "headroom": HEADROOM,
        "years": SERVICE_LIFE_YEARS,
        "kwh_per_watt_year": KWH_PER_WATT_YEAR,
        "placements": PLACEMENTS,
        "figures": {name: str(SAY.figure(name)) for name in _FIGURES},
        "notice": str(SAY.emulated()) if run.manifest.emulated else "",
        "several": str(SAY.several_cards()),
        "mixed": str(SAY.mixed_workloads()),
        "cards": [_card(run, sources.label(card), own) for card, own in by_card.items()],
    }


def _input(found: Capacities) -> dict[str, Any]:
    """Return a workload's field. Its example is about what the host carries."""
    in_bits = found.card.unit == "bit/s"
    example = f"{float(f'{found.host.mean / found.shown_scale:.1g}'):.9f}".rstrip("0").rstrip(".")
    return {
        "workload": found.workload,
        "unit": found.card.unit,
        "example": example + ("Gbit/s" if in_bits else "/s"),
    }


def _card(run: Run, label: str, own: OfCard) -> dict[str, Any]:
    measured = [each for placements in own.values() for each in placements]
    return {
        "label": label,
        "offers": [_offer(run, own, each) for each in measured],
        # The form asks for stated watts only where they would be used.
        "lacks_card_watts": not all(each.card_watts for each in measured),
        "lacks_core_watts": not all(each.watts.saved for each in measured),
    }


def _offer(run: Run, own: OfCard, found: Capacities) -> dict[str, Any]:
    caveats = sizing.caveats_at_any_load(run, own, found)
    return {
        "workload": found.workload,
        "placement": found.card.placement,
        "role": str(SAY.role(found)),
        "unit": found.shown_unit,
        "scale": found.shown_scale,
        "withheld": found.withheld.text if found.withheld else "",
        "host_cores": _curve(found.cores.on_host),
        "cores_freed": _curve(found.cores.saved),
        "host_watts_saved": _curve(found.watts.saved),
        "cards_per_unit": _estimate(found.cards_per_unit),
        "card_watts": _estimate(found.card_watts) if found.card_watts else None,
        "gateway": found.keeps_application,
        "at_least": bool(found.lower_bounds),
        "light_load": found.light_load,
        "below": str(SAY.below_light_load(found)),
        "host_capacity": found.host.mean,
        "beyond": str(SAY.above_capacity(found)),
        "basis": str(SAY.basis(found)),
        "notes": [caveat.text for caveat in caveats],
    }


def _curve(curve: Curve | None) -> dict[str, Any] | None:
    return {"loads": curve.loads, "costs": list(map(_estimate, curve.costs))} if curve else None


def _estimate(estimate: Estimate) -> list[float | None]:
    """Return the value and the limits. JSON has no number for a missing or infinite one."""
    return [end if math.isfinite(end) else None for end in astuple(estimate)]
