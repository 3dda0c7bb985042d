"""When trials keep failing for one cause: which points it touches, so that a run can skip them."""

from collections import defaultdict
from collections.abc import Mapping

from store.errors import gist
from store.records import Level

Levels = Mapping[str, Level]
#: A cause is given up on when this many trials have ended with it.
ENOUGH = 3


class Causes:
    """The points that a cause touches have the levels that all its trials have in common."""

    def __init__(self) -> None:
        self._failed: dict[tuple[Level, str], list[Levels]] = defaultdict(list)
        self._worked: dict[str, Levels] = {}

    def worked(self, key: str, levels: Levels) -> None:
        self._worked[key] = levels

    def known(self, levels: Levels, reason: str) -> bool:
        """Whether another try has been seen not to help."""
        return self._cause(levels, reason) in self._failed

    def failed(self, levels: Levels, reason: str) -> Levels | None:
        """The levels of the points to give up on, once that is due."""
        trials = self._failed[self._cause(levels, reason)]
        trials.append(levels)
        if len(trials) < ENOUGH:
            return None
        shared = {name: at for name, at in levels.items() if all(t.get(name) == at for t in trials)}
        if any(shared.items() <= each.items() for each in self._worked.values()):
            return None
        return shared

    @staticmethod
    def _cause(levels: Levels, reason: str) -> tuple[Level, str]:
        return levels["device"], gist(reason)
