"""The label `setup`: the conditions that no factor expresses, and on which a sheet's logs disagree.

Trials with different labels are not repetitions of one point, and get no verdict against each other.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from analysis.importers.sheet.trial import Stated
from experiments.registry import describe
from parsers.values import Range
from store.records import Record

LABEL = "setup"
#: These say what a device is or how it was tuned, and not what work it did. They must agree among
#: a point's repetitions, but may differ between two devices.
_OF_THE_DEVICE = (
    "version",
    "engine",
    "fips",
    "clock",
    "async_jobs",
    "devices",
    "number_of_queue_pairs_per_device",
    "congestion",
    "window",
)


@dataclass(frozen=True)
class Trial:
    """A record, and the conditions in its log that are not among its levels."""

    record: Record
    conditions: Mapping[str, Stated]


def labelled(trials: Sequence[Trial]) -> tuple[list[Record], list[str]]:
    """Return the trials' records in order, with their labels, and a note on each disagreement."""
    labels: dict[int, str] = {}
    notes = []
    for same_work in _grouped(trials, _workload):
        differences = _differences(same_work)
        for index, trial in enumerate(same_work):
            words = (f"{name}={texts[index]}" for name, texts in differences.items())
            labels[id(trial)] = ", ".join(words)
        if differences:
            notes.append(
                f"{same_work[0].record.experiment}: logs that differ in {', '.join(differences)} "
                f"are neither averaged nor judged against each other; see the column `{LABEL}`"
            )
    return [_with_label(trial.record, labels[id(trial)]) for trial in trials], notes


def _with_label(record: Record, label: str) -> Record:
    return replace(record, evidence={**record.evidence, LABEL: label}) if label else record


def _grouped(trials: Iterable[Trial], key: Callable[[Record], Hashable]) -> list[list[Trial]]:
    groups = defaultdict(list)
    for trial in trials:
        groups[key(trial.record)].append(trial)
    return list(groups.values())


def _workload(record: Record) -> Hashable:
    """Return what all records have in common that may be pooled or compared with this one."""
    # A public-key log gives the same rows whether or not the sheet picks one of its operations.
    has_own_levels = bool(record.source and record.source.rows[0].levels)
    ignored = [*describe(record.experiment).settings, *(["operation"] if has_own_levels else [])]
    levels = (item for item in record.factors.items() if item[1] is not None)
    return record.experiment, *(item for item in levels if item[0] not in ignored)


def _differences(trials: Sequence[Trial]) -> dict[str, list[str]]:
    """Return each condition on which one workload's trials disagree, with every trial's value."""
    points = _grouped(trials, lambda record: record.point)
    differences = {}
    for name in sorted({name for trial in trials for name in trial.conditions}):
        scopes = points if name in _OF_THE_DEVICE else [trials]
        if any(len(set(_texts(scope, name)) - {None}) > 1 for scope in scopes):
            differences[name] = [text or "unknown" for text in _texts(trials, name)]
    # Each side may use as many processes as suit it, but not against a side that had only one.
    sides = _grouped(trials, lambda record: (record.device, record.factors.get("accelerator")))
    if len({any(map(_is_multi, side)) for side in sides}) > 1:
        differences["multi"] = ["yes" if _is_multi(trial) else "no" for trial in trials]
    return differences


def _is_multi(trial: Trial) -> bool:
    return trial.record.factors.get("processes", 1) != 1


def _texts(trials: Sequence[Trial], name: str) -> list[str | None]:
    """Return each trial's value of a condition as text. Ranges that overlap get the same text."""
    values = [trial.conditions.get(name) for trial in trials]
    ranges = sorted({each for each in values if isinstance(each, Range)}, key=lambda it: it.high)
    shown_as: dict[Stated, Range] = {}
    first = None
    for each in ranges:
        if first is None or each.low > first.high:
            first = each
        shown_as[each] = first
    return [None if each is None else str(shown_as.get(each, each)) for each in values]
