"""The tables that judge a whole run, as data frames and CSV files. They only copy the `Assessment`."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pandas as pd

from analysis import answer, pairing, text
from analysis.assessment import Assessment
from analysis.claims import health
from analysis.comparisons import Comparison
from analysis.results import Result, spell
from analysis.run import Run
from analysis.statistics.intervals import Estimate
from analysis.tables import csvfile, profiles

NOTES = text.template("notes")
#: The most trials that a row of checks.csv names, so that a spreadsheet's cell holds them.
MOST_NAMED_TRIALS = 800

Row = dict[str, Any]

_TESTING = (
    "equivalent margin withheld method blocks p_value more_blocks settle_s settle proof retired"
)
_LIMITS = (
    "host_cores host_cores_low host_cores_high nic_limit host_limit nic_at_least host_at_least"
)
#: Each table's columns, in order. docs/run-folder.md explains them.
COLUMNS = {
    "answer": "subject experiment advice headline sentence command emulated",
    "best": f"""
        device placement experiment workload label axis level goal advice ratio low high scope
        nic_setting host_setting nic_tried host_tried flip flip_low flip_high accelerator metric unit
        nic_mean host_mean nic_n host_n cores_freed cores_freed_low cores_freed_high
        nic_cost nic_cost_low nic_cost_high host_cost host_cost_low host_cost_high
        {_TESTING} flags note emulated {_LIMITS}""",
    "advice": f"""
        device experiment workload goal advice ratio low high axis level flip flip_low flip_high
        accelerator accelerator_effect accelerator_ratio accelerator_low accelerator_high
        cores_freed cores_freed_low cores_freed_high placement label metric unit
        nic_mean host_mean nic_n host_n flags note emulated {_TESTING} best_advice scope
        {_LIMITS}""",
    "unjudged": "device experiment workload goal lacking reason axis level placement label emulated",
    "checks": """
        check experiment device point message trials kind placement metric emulated trial_count
        advice_rows could_change""",
    "claims": """
        claim published measured low high verdict note device study experiment statement quantity unit
        expected reason basis flags emulated""",
    "health": """
        device experiment workload setting metric unit published measured ratio low high verdict limit
        differences sentence source flags emulated""",
    "control": """
        experiment goal comparisons false_alarms intervals missed equivalent largest_gap detectable
        detectable_worst emulated""",
    "timing": """
        experiment trials measuring_s wall_s in_trials_s between_trials_s parallel measuring_share
        launches unused_trials emulated""",
}
_COLUMNS_BY_TYPE = {
    bool: "emulated equivalent retired nic_at_least host_at_least",
    int: """
        nic_tried host_tried nic_n host_n blocks trial_count advice_rows could_change comparisons
        false_alarms intervals missed launches unused_trials""",
    float: """
        level ratio low high flip_low flip_high accelerator_ratio accelerator_low accelerator_high
        nic_mean host_mean cores_freed cores_freed_low cores_freed_high nic_cost nic_cost_low
        nic_cost_high host_cost host_cost_low host_cost_high margin p_value more_blocks settle_s
        published measured largest_gap detectable detectable_worst measuring_s wall_s in_trials_s
        between_trials_s parallel measuring_share host_cores host_cores_low host_cores_high""",
}
#: Where a table uses a column's name for a count.
_COUNTS = {("control", "equivalent"), ("timing", "trials")}


def write(run: Run) -> None:
    assessment = Assessment(run)
    for name in COLUMNS:
        csvfile.write(build(assessment, name), _path(run, name))
    profiles.write(run.folder, map(run.trials, run.experiments))


def table(run: Run, name: str) -> pd.DataFrame:
    """Return one table: from `tables/` if the run is `stored`, or else from the records."""
    if run.stored:
        return csvfile.read(_path(run, name), _types(name))
    return build(Assessment(run), name)


def build(assessment: Assessment, name: str) -> pd.DataFrame:
    types = _types(name)
    rows = pd.DataFrame(list(_ROWS[name](assessment)), columns=list(types))
    return csvfile.typed(rows.assign(emulated=assessment.run.manifest.emulated), types)


def _path(run: Run, name: str) -> Path:
    return run.path / "tables" / f"{name}.csv"


def _types(name: str) -> dict[str, type]:
    known = {column: kind for kind, names in _COLUMNS_BY_TYPE.items() for column in names.split()}
    return {
        column: int if (name, column) in _COUNTS else known.get(column, str)
        for column in COLUMNS[name].split()
    }


def _answer(assessment: Assessment) -> Iterator[Row]:
    context = answer.context(assessment.run, assessment.label)
    for sentence in (*context, *answer.accelerators(assessment.results)):
        yield {"sentence": str(sentence)}
    for each in assessment.answers:
        for opening in filter(None, [answer.SAY.worth(each), answer.SAY.terms(each)]):
            yield {"subject": each.subject, "sentence": str(opening)}
        for entry in each.entries:
            command = each.commands[entry]
            lead_in = answer.SAY.before_command(entry, each.imported) if command else ""
            yield {
                "subject": each.subject,
                "experiment": entry.experiment,
                "advice": entry.advice,
                "headline": str(answer.SAY.headline(entry)),
                "sentence": f"{answer.SAY.body(entry)} {lead_in}".strip(),
                "command": command,
            }


def _best(assessment: Assessment) -> Iterator[Row]:
    for comparison in assessment.at_best_settings:
        row = _comparison(assessment, comparison)
        for side, settings in (("nic", comparison.pair.ours), ("host", comparison.pair.theirs)):
            row |= {f"{side}_setting": spell(settings[0].setting), f"{side}_tried": len(settings)}
            if cost := assessment.costs.get(settings[0]):
                row |= _estimate(cost, f"{side}_cost", f"{side}_cost_")
        yield row


def _advice(assessment: Assessment) -> Iterator[Row]:
    def key(comparison: Comparison) -> Hashable:
        return comparison.subject, pairing.side_key(comparison.result)

    best = {key(each): each.verdict for each in assessment.at_best_settings}
    for comparison in assessment.at_equal_settings:
        row = _comparison(assessment, comparison, best.get(key(comparison), ""))
        if software := comparison.against_software:
            row |= _estimate(software.ratio, "accelerator_ratio", "accelerator_")
        yield row


def _comparison(assessment: Assessment, comparison: Comparison, best_verdict: str = "") -> Row:
    """Return the columns that advice.csv and best.csv have in common."""
    result, reference, gain = comparison.result, comparison.reference, comparison.test.gain
    row = {
        **_point(comparison.point),
        **_estimate(comparison.ratio, "ratio", ""),
        **_estimate(comparison.cores_freed, "cores_freed", "cores_freed_"),
        **_estimate(comparison.host_cores, "host_cores", "host_cores_"),
        "nic_limit": result.limit,
        "host_limit": reference.limit,
        "nic_at_least": result.is_lower_bound,
        "host_at_least": reference.is_lower_bound,
        "goal": result.goal_name,
        "label": comparison.label,
        "advice": comparison.verdict,
        "scope": comparison.scope,
        "best_advice": best_verdict,
        "accelerator": result.accelerator,
        "accelerator_effect": comparison.accelerator_effect,
        "metric": result.metric,
        "unit": result.unit,
        "nic_mean": result.mean,
        "nic_n": result.sample.n,
        "host_mean": reference.mean,
        "host_n": reference.sample.n,
        "equivalent": comparison.equivalent,
        "margin": comparison.margin,
        "withheld": comparison.withheld.check if comparison.withheld else "",
        "method": gain.method,
        "blocks": gain.blocks,
        "p_value": comparison.adjusted_p,
        "proof": comparison.proof,
        "retired": result.retired,
        "flags": " ".join(comparison.checks),
        "note": str(NOTES.comparison(comparison, best_verdict, assessment.run.manifest.emulated)),
    }
    if (step := assessment.next_steps.get(comparison)) and step.more_blocks:
        row |= {"more_blocks": step.more_blocks, "settle_s": step.time_s, "settle": step.command}
    if flips := comparison.flips:
        axis, level = comparison.point.axis, comparison.point.axis_level
        nearest = min(flips, key=lambda flip: max(flip.low - level, level - flip.high))
        listed = (
            f"{f.was} to {f.now} between {axis} {f.low:.12g} and {f.high:.12g}" for f in flips
        )
        row |= {"flip": "; ".join(listed), "flip_low": nearest.low, "flip_high": nearest.high}
    return row


def _point(point: Result) -> Row:
    return {
        "device": point.device,
        "experiment": point.experiment,
        "placement": point.placement,
        "workload": spell(point.series_levels),
        "goal": point.goal_name,
        "axis": point.axis,
        "level": point.axis_level,
    }


def _estimate(estimate: Estimate, column: str, prefix: str) -> Row:
    return {column: estimate.value, f"{prefix}low": estimate.low, f"{prefix}high": estimate.high}


def _unjudged(assessment: Assessment) -> Iterator[Row]:
    for each in assessment.unjudged:
        yield _point(each.point) | {
            "label": each.label,
            "lacking": each.lacking,
            "reason": each.reason,
        }


def _checks(assessment: Assessment) -> Iterator[Row]:
    for caveat in assessment.caveats:
        yield vars(caveat.place) | {
            "check": caveat.check,
            "kind": caveat.kind,
            "point": spell(dict(caveat.place.levels)),
            "message": caveat.text,
            "trials": " ".join(caveat.trials[:MOST_NAMED_TRIALS]),
            "trial_count": len(caveat.trials),
            "advice_rows": len(assessment.touched_by(caveat)),
            "could_change": len(assessment.could_change(caveat)),
        }


def _claims(assessment: Assessment) -> Iterator[Row]:
    for each in assessment.claims:
        basis = "single run" if each.single_run else "repetitions"
        yield _estimate(each.estimate, "measured", "") | {
            "claim": each.claim.id,
            "published": each.part.published,
            "verdict": each.verdict,
            "note": str(NOTES.claim(each, assessment.run.manifest.emulated)),
            "device": each.device,
            "study": each.study,
            "experiment": each.part.experiment,
            "statement": each.claim.statement,
            "quantity": each.part.quantity,
            "unit": each.part.unit,
            "expected": str(NOTES.expected(each.part)),
            "reason": each.part.reason,
            "basis": basis if each.results else "",
            "flags": " ".join(each.checks),
        }


_ROWS: dict[str, Callable[[Assessment], Iterator[Row]]] = {
    "answer": _answer,
    "best": _best,
    "advice": _advice,
    "unjudged": _unjudged,
    "checks": _checks,
    "claims": _claims,
    "health": lambda assessment: health.rows(assessment.health),
    "control": lambda assessment: map(asdict, assessment.control),
    "timing": lambda assessment: map(asdict, assessment.timing),
}
