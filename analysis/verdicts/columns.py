"""What a ruling puts into a row: the columns that advice.csv and best.csv have in common."""

import math
from collections.abc import Mapping, Sequence

from analysis.tables import words
from analysis.verdicts import fairness, ratios, sizing
from analysis.verdicts.answers import KEEP, OFFLOAD
from analysis.verdicts.cells import Cell
from analysis.verdicts.comparisons import UNPAIRED
from analysis.verdicts.findings import Finding, Flags, caveats
from analysis.verdicts.ratios import Estimate
from analysis.verdicts.rulings import Ruling
from experiments.reading import CAPACITY
from experiments.tools import grades

#: Those that follow a table's own.
COLUMNS: dict[str, type] = {
    **{"equivalent": bool, "margin": float, "withheld": str},
    **{"method": str, "blocks": int, "p_value": float},
    **{"more_blocks": float, "settle_s": float, "settle": str},
    **{"proof": str, "retired": bool},
}


def of(
    ruling: Ruling, flags: Flags, notes: Sequence[str], emulated: bool, also: Sequence[Cell] = ()
) -> dict[str, object]:
    """`also` are further results that the row rests on."""
    cell, host, comparison = ruling.question.cell, ruling.question.base, ruling.comparison
    checks, found = flags.on([cell, host, *also]), flags.found([cell, host])
    freed, unfreed = _cores_freed(cell, host)
    said = [
        *notes,
        ruling.bar.sentence if ruling.bar else "",
        _method(ruling),
        unfreed,
        *(words.proof(each.proof, each.accelerator) for each in (cell, host) if each.proof),
        *caveats(checks, single=comparison.single, emulated=emulated),
    ]
    return {
        **{name: getattr(cell, name) for name in ("accelerator", "metric", "unit")},
        "advice": ruling.answer(OFFLOAD, KEEP),
        "basis": "single run" if comparison.single else "repetitions",
        **spread(comparison.ratio, "ratio", ""),
        **spread(freed, "cores_freed", "cores_freed_"),
        **{"nic_mean": cell.sample.mean, "nic_n": cell.sample.n},
        **{"host_mean": host.sample.mean, "host_n": host.sample.n},
        **{"equivalent": ruling.equivalent, "margin": ruling.margin},
        "withheld": ruling.bar.kind if ruling.bar else "",
        **{"method": comparison.gain.method, "blocks": comparison.gain.blocks},
        "p_value": ruling.chance,
        "proof": grades.weakest([cell.proof, host.proof]),
        "flags": " ".join(checks),
        "note": " ".join(filter(None, said)),
        "ruling": ruling,
        "warnings": {at: _could_change(ruling, flags, at, each) for at, each in found.items()},
    }


def spread(estimate: Estimate, name: str, prefix: str) -> Mapping[str, object]:
    return {name: estimate.value, f"{prefix}low": estimate.low, f"{prefix}high": estimate.high}


def _method(ruling: Ruling) -> str:
    gain = ruling.comparison.gain
    if gain.linear and not ruling.comparison.single:
        return "One side is zero, so the ratio has no interval."
    return "The sides share no blocks, so the interval is unpaired." * (gain.method == UNPAIRED)


def _cores_freed(cell: Cell, host: Cell) -> tuple[Estimate, str]:
    """With the reason, where CPU time was recorded but shows no saving."""
    if not all("cpu_load_server" in each.beside for each in (cell, host)):
        return Estimate(math.nan), ""
    before, after = (each.beside["cpu_load_server"].sample for each in (host, cell))
    if cell.metric == CAPACITY.metric and host.sample.mean > 0:
        # What the host would spend on the load that the card carries.
        before = sizing.busy(host, cell.sample.mean)
    freed = ratios.difference(before, after)
    thrifty = cell if freed.value > 0 else host
    if fairness.served(thrifty) < fairness.SHORT:
        return Estimate(math.nan), f"CPU use is not compared, as {thrifty.called} dropped load."
    return freed, ""


def _could_change(ruling: Ruling, flags: Flags, place: int, finding: Finding) -> bool:
    """Whether the error that a finding allows, in size and direction, could alter the answer."""
    if ruling.bar:
        return False
    gain, question = ruling.comparison.gain, ruling.question
    reach = math.log(finding.size)
    if ruling.decided:
        winner, loser = [question.cell, question.base][:: 1 if gain.value > 0 else -1]
        flattered = flags.touches(place, winner) and finding.bias >= 0
        wronged = flags.touches(place, loser) and finding.bias <= 0
        lead = (gain if gain.value > 0 else -gain).least(0.025) if gain.blocks > 1 else 0
        return (flattered or wronged) and reach >= lead
    if ruling.equivalent:
        return reach >= math.log(ruling.margin) + min(gain.least(0.025), (-gain).least(0.025))
    return True
