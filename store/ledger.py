"""Which trials of a run are done, which count, and which are left."""

from collections.abc import Sequence

from store import standing, tally
from store.folder import RunFolder
from store.records import Record
from store.standing import Standing
from store.tally import Tally


class Ledger:
    def __init__(self, folder: RunFolder) -> None:
        self._folder = folder

    def progress(self) -> dict[str, Tally]:
        """Return, for each experiment, how many of its planned trials are done."""
        return tally.of(self._folder)

    def standings(self, records: Sequence[Record]) -> dict[str, Standing]:
        """Return, by trial, whether each of one experiment's records counts, and if not, why."""
        return standing.standings(records, self._folder)
