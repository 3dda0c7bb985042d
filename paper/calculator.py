"""What the report's calculator needs to answer as `nicbench size` does, for any load."""

import math
from dataclasses import astuple
from typing import Any

from analysis import sizing
from analysis.run import Run
from analysis.sizing import SAY, Capacities
from analysis.sizing.costs import Curve
from analysis.statistics.intervals import Estimate
from paper.sources import Sources


def data(sources: Sources) -> dict[str, Any] | None:
    """Return the data for calculator.js, or None if no capacity was found on both sides."""
    run, by_card = sources.run, sizing.capacities(sources.run)
    if not by_card:
        return None
    workloads = {name: each for own in by_card.values() for name, each in own.items()}
    return {
        "inputs": [_input(each) for each in workloads.values()],
        "headroom": sizing.HEADROOM,
        "notice": str(SAY.emulated()) if run.manifest.emulated else "",
        "several": str(SAY.several_cards()),
        "mixed": str(SAY.mixed_workloads()),
        "cards": [
            {"label": sources.label(card), "offers": [_offer(run, each) for each in own.values()]}
            for card, own in by_card.items()
        ],
    }


def _input(found: Capacities) -> dict[str, Any]:
    scale, unit = (1e9, "Gbit/s") if found.card.unit == "bit/s" else (1, found.card.unit)
    example = float(f"{found.host.mean / scale:.1g}")
    return {"workload": found.workload, "unit": unit, "scale": scale, "example": f"{example:.12g}"}


def _offer(run: Run, found: Capacities) -> dict[str, Any]:
    caveats = sizing.caveats_at_any_load(run, found)
    return {
        "workload": found.workload,
        "withheld": found.withheld.text if found.withheld else "",
        "host_cores": _curve(found.cores.on_host),
        "cores_freed": _curve(found.cores.saved),
        "host_watts_saved": _curve(found.watts.saved),
        "cards_per_unit": _estimate(found.cards_per_unit),
        "card_watts": _estimate(found.card_watts) if found.card_watts else None,
        "gateway": found.card.placement == "split",
        "at_least": bool(found.lower_bounds),
        "light_load": found.light_load,
        "below": str(SAY.below_light_load(found)),
        "host_capacity": found.host.mean,
        "beyond": str(SAY.above_capacity(found)),
        "notes": [str(SAY.basis(found)), *(caveat.text for caveat in caveats)],
    }


def _curve(curve: Curve | None) -> dict[str, Any] | None:
    return {"loads": curve.loads, "costs": list(map(_estimate, curve.costs))} if curve else None


def _estimate(estimate: Estimate) -> list[float | None]:
    """Return the value and the limits. JSON has no number for a missing or infinite one."""
    return [end if math.isfinite(end) else None for end in astuple(estimate)]
