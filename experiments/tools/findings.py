"""A finding of a host's inspection that bears on only some points of a sweep."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from experiments.definition import Finding
from store.records import Level


@dataclass(frozen=True)
class PointFinding(Finding):
    """A finding about the points that have all of these levels."""

    levels: tuple[tuple[str, Level], ...] = ()


def bears_on(finding: Finding, points: Iterable[Mapping[str, Level]]) -> bool:
    """Return whether a finding matters to a run of these points."""
    if not isinstance(finding, PointFinding):
        return True
    return any(dict(finding.levels).items() <= point.items() for point in points)
