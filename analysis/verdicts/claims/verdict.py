"""Whether each claim holds on a run, for each NIC."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from analysis.run import Run
from analysis.tables.words import brief
from analysis.verdicts.cells import SERVER, Cell, Cells, spell
from analysis.verdicts.claims import measure
from analysis.verdicts.claims.model import Claim, Part, Study
from analysis.verdicts.findings import Flags, caveats
from analysis.verdicts.ratios import Estimate
from experiments.registry import describe

COLUMNS: dict[str, type] = {
    "claim": str,
    **dict.fromkeys(["published", "measured", "low", "high"], float),
    **dict.fromkeys(["verdict", "note", "device", "study", "experiment", "statement"], str),
    **dict.fromkeys(["quantity", "unit", "expected", "reason", "basis", "flags"], str),
}
HOLDS, DIFFERS, INCONCLUSIVE, NOT_MEASURED = "holds", "differs", "inconclusive", "not measured"
_LISTED = 4


@dataclass(frozen=True)
class _Outcome:
    part: Part
    verdict: str
    estimate: Estimate
    cells: Sequence[Cell]
    words: str


def rows(
    studies: Sequence[Study], run: Run, cells: Cells, flags: Flags
) -> Iterator[dict[str, object]]:
    """Without a NIC, the rows are the server's: some claims are about it alone."""
    listed = [
        (study, claim)
        for study in studies
        for claim in study.claims
        if any(p.experiment in cells or describe(p.experiment).group == "main" for p in claim.parts)
    ]
    listed.sort(key=lambda each: describe(each[1].parts[0].experiment).group != "main")
    for device in sorted(run.devices("nic")) or [SERVER]:
        for study, claim in listed:
            outcomes = [_judge(p, cells.get(p.experiment, ()), device) for p in claim.parts]
            yield {"device": device, **_row(study, claim, outcomes, run, flags)}


def _row(
    study: Study, claim: Claim, outcomes: Sequence[_Outcome], run: Run, flags: Flags
) -> dict[str, object]:
    verdicts = {outcome.verdict for outcome in outcomes}
    verdict = (
        DIFFERS
        if DIFFERS in verdicts
        else INCONCLUSIVE
        if verdicts - {outcomes[0].verdict}
        else outcomes[0].verdict
    )
    cells = [cell for outcome in outcomes for cell in outcome.cells]
    single = any(cell.sample.n < 2 for cell in cells)
    checks = flags.on(cells)
    first = outcomes[0]
    notes = [outcome.words for outcome in outcomes]
    if verdict == NOT_MEASURED:
        notes = [f"This run has no valid {first.part.experiment} results for this comparison."]
    elif verdict == DIFFERS and (run.manifest.imported or {}).get("study") == study.study:
        notes.append(claim.on_own_data)
    notes.append(claim.remark if cells else "")
    finding = " ".join(filter(None, notes))
    closing = caveats(checks, single=single, emulated=run.manifest.emulated)
    return {
        "claim": claim.id,
        "published": first.part.published,
        "measured": first.estimate.value,
        "low": first.estimate.low,
        "high": first.estimate.high,
        "verdict": verdict,
        "note": " ".join([finding, *closing]),
        "finding": finding,
        "bounds": _bounds(first.part),
        "shown_unit": "%" if _in_percent(first.part) else first.part.unit,
        "study": study.study,
        "statement": claim.statement,
        **{
            name: getattr(first.part, name) for name in ("experiment", "quantity", "unit", "reason")
        },
        "expected": _expected(first.part),
        "basis": "single run" if single else "repetitions" if cells else "",
        "flags": " ".join(checks),
    }


def _judge(part: Part, cells: Sequence[Cell], nic: str) -> _Outcome:
    if part.or_metric and all(cell.metric != part.metric for cell in cells):
        part = part.model_copy(update={"metric": part.or_metric})
    selected = measure.select(part, cells, nic)
    cases = selected.cases
    subject = part.quantity[:1].upper() + part.quantity[1:]
    if not cases:
        return _Outcome(part, NOT_MEASURED, Estimate(math.nan), (), f"{subject}: not measured.")
    plain = [measure.estimate(part, case, 0.95) for case in cases]
    # The extreme of several noisy cases overshoots, so the side that it overshoots is widened.
    wide = [measure.estimate(part, case, 1 - 0.05 / len(cases)) for case in cases]
    least = _extreme(min, [(p.value, p.low, w.high) for p, w in zip(plain, wide, strict=True)])
    most = _extreme(max, [(p.value, w.low, p.high) for p, w in zip(plain, wide, strict=True)])
    floor, ceiling = part.accepted
    worse_is_least = least[0] - floor < ceiling - most[0]
    judged = {
        # A level that was not measured could lie anywhere.
        "min": (least, _verdict(-math.inf if selected.missing else least[1], least[2], part)),
        "max": (most, _verdict(most[1], math.inf if selected.missing else most[2], part)),
    }
    if part.take == "every":
        ends = [judged["min"], judged["max"]][:: 1 if worse_is_least else -1]
        ends = ends if part.about is not None else ends[:1]
        (value, low, high), verdict = min(
            ends, key=lambda end: (DIFFERS, INCONCLUSIVE, HOLDS).index(end[1])
        )
    else:
        (value, low, high), verdict = judged[part.take]

    whole = all(each.has_interval for each in plain)
    estimate = Estimate(value, low, high) if whole else Estimate(value)
    words = [f"{subject}: {_found(part, cases, plain)}; expected {_expected(part)}."]
    if any(measure.too_few(part, case) for case in cases):
        verdict = INCONCLUSIVE
        fewest = measure.PERCENTILES[part.statistic][1]
        words.append(f"This percentile needs {fewest} repetitions.")
    elif verdict == INCONCLUSIVE and not selected.missing:
        words.append("The interval straddles that limit.")
    if selected.missing:
        more = len(selected.missing) - _LISTED
        rest = f" and {more} more" if more > 0 else ""
        words.append(f"Not measured at {', '.join(selected.missing[:_LISTED])}{rest}.")
    used = [cell for case in cases for cell in case]
    return _Outcome(part, verdict, estimate, used, " ".join(words))


Triple = tuple[float, float, float]


def _extreme(pick: Callable[[Iterable[float]], float], cases: Sequence[Triple]) -> Triple:
    """The least or greatest value with its bounds. A case without an interval counts as exact."""
    bounded = [[each[0] if math.isnan(end) else end for end in each] for each in cases]
    value, low, high = map(pick, zip(*bounded, strict=True))
    return value, low, high


def _verdict(low: float, high: float, part: Part) -> str:
    floor, ceiling = part.accepted
    if (floor < low or math.isinf(floor)) and (high < ceiling or math.isinf(ceiling)):
        return HOLDS
    return DIFFERS if high <= floor or low >= ceiling else INCONCLUSIVE


def _in_percent(part: Part) -> bool:
    return part.against is not None and part.compare in ("increase", "reduction")


def _shown(part: Part, value: float) -> str:
    if _in_percent(part):
        return f"{100 * value:.1f}".removesuffix(".0") + "%"
    return brief(value, part.unit)


def _expected(part: Part) -> str:
    published, accepted = _bounds(part)
    return published + f" ({accepted})" * bool(accepted)


def _bounds(part: Part) -> tuple[str, str]:
    """The published value, and what counts as agreement where that differs."""
    floor, ceiling = (_shown(part, end) for end in part.accepted)
    published = _shown(part, part.published)
    if part.about is not None:
        return f"about {published}", f"{floor} to {ceiling}"
    word, limit = ("above", floor) if part.above is not None else ("below", ceiling)
    return f"{word} {published}", f"limit {limit}" if limit != published else ""


def _telling(case: measure.Case, cases: Sequence[measure.Case]) -> dict[str, str]:
    """The levels that set a case apart. A factor that varies on both sides gets both."""
    found: dict[str, dict[str, None]] = {}
    for index, cell in enumerate(case):
        for name, level in cell.levels.items():
            if any(other[index].levels.get(name) != level for other in cases):
                found.setdefault(name, {})[str(level)] = None
    return {name: "/".join(levels) for name, levels in found.items()}


def _found(part: Part, cases: Sequence[measure.Case], estimates: Sequence[Estimate]) -> str:
    """The one value, or the extremes with the levels that tell them apart."""
    if len(cases) == 1:
        return _shown(part, estimates[0].value)
    levels = [_telling(case, cases) for case in cases]
    order = sorted(range(len(cases)), key=lambda at: estimates[at].value)
    ends = [(_shown(part, estimates[at].value), spell(levels[at])) for at in (order[0], order[-1])]
    ends = {"min": ends[:1], "max": ends[1:], "every": ends}[part.take]
    return " to ".join(f"{value} ({place})" if place else value for value, place in ends)
