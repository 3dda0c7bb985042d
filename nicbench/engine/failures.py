"""Notices when trials keep failing for one cause, so that a run can skip the points it touches."""

from collections import defaultdict
from collections.abc import Mapping

from nicbench.engine.treatment import Treatment
from store.errors import reason_key
from store.records import Level

#: A cause is given up on when this many trials have ended with it.
GIVE_UP_AFTER = 3


class FailureLog:
    """The trials of one launch that failed, by device and cause, and the points that worked."""

    def __init__(self) -> None:
        self._failed: dict[tuple[str, str], list[Mapping[str, Level]]] = defaultdict(list)
        self._worked: dict[str, Mapping[str, Level]] = {}

    def add_success(self, treatment: Treatment) -> None:
        self._worked[treatment.key] = treatment.levels

    def has_cause(self, treatment: Treatment, reason: str) -> bool:
        """Return whether a trial on this device has ended for this cause, despite its attempts."""
        return (treatment.site.device, reason_key(reason)) in self._failed

    def add_failure(self, treatment: Treatment, reason: str) -> Mapping[str, Level] | None:
        """Note a failed trial. Once it is time to give up, return the levels of the points to skip.

        Those are the levels that all trials with this cause share, unless a point with them worked.
        """
        failed = self._failed[treatment.site.device, reason_key(reason)]
        failed.append(treatment.levels)
        if len(failed) < GIVE_UP_AFTER:
            return None
        shared = {
            factor: level
            for factor, level in treatment.levels.items()
            if all(levels.get(factor) == level for levels in failed)
        }
        if any(shared.items() <= levels.items() for levels in self._worked.values()):
            return None
        return shared
