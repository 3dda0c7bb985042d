"""Recognises a run of a tool that a sheet lists more than once, in one file or in copies of it."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator
from pathlib import Path

from analysis.importers.study import ToolRun
from parsers import logs


class RunIdentities:
    """Gives a run and its copies the same identity.

    A copy has the same numbers, and the same lines but for those that were put around it. Equal
    numbers alone are not enough, since two runs at a link's full rate have them too.
    """

    def __init__(self) -> None:
        #: By the numbers of a run, the sets of lines that gave them in the files read so far.
        self._texts: dict[Hashable, list[frozenset[str]]] = defaultdict(list)

    def of_file(self, path: Path, runs: Iterable[ToolRun]) -> Iterator[tuple[Hashable, ToolRun]]:
        """Yield each run of one file with its identity. No two of them have the same."""
        seen: Counter[Hashable] = Counter()
        new = []
        for run in runs:
            numbers = tuple((value.metric, value.value) for value in run.values)
            lines = frozenset(line for _, line in logs.numbered_lines(run.text))
            copied = (each for each in self._texts[numbers] if each <= lines or lines <= each)
            original = next(copied, lines)
            if original is lines:
                new.append((numbers, lines))
            # Counts with no time among them, as from radclient, are the same in any good run.
            is_timed = any(value.unit not in ("count", "ratio") for value in run.values)
            text = (numbers, original) if is_timed else path.resolve()
            seen[text] += 1
            yield (text, seen[text]), run
        for numbers, lines in dict.fromkeys(new):
            self._texts[numbers].append(lines)
