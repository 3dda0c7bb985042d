"""The places in the report that links lead to: each entry, comparison and warning."""

import functools

from analysis import answer, caveats
from analysis.assessment import Assessment
from analysis.caveats import CaveatIndex
from analysis.text import Ref
from paper import files
from store.caveat import Caveat


class Anchors:
    def __init__(self, assessment: Assessment) -> None:
        entries = [entry for each in assessment.answers for entry in each.entries]
        comparisons = [*assessment.at_best_settings, *assessment.at_equal_settings]
        self.entry = {it: f"entry-{n}" for n, it in enumerate(entries, 1)}
        self.comparison = {it: f"comparison-{n}" for n, it in enumerate(comparisons, 1)}
        self.warning = {it: f"warning-{n}" for n, it in enumerate(assessment.caveats, 1)}
        #: For each comparison of best.csv, a link to the entry that speaks of it.
        self.entry_link = {
            comparison: link
            for entry, anchor in self.entry.items()
            for link in [Ref("", str(files.prose("answer").topic(entry, answer.SAY)), anchor)]
            for comparison in entry.comparisons
        }
        self.caveats = CaveatIndex(assessment.caveats)

    def warning_links(self, *touching: Caveat) -> list[Ref]:
        """Return a link to the first warning of each kind. Not every obstacle is a warning."""
        first: dict[str, str] = {}
        for caveat in filter(self.warning.__contains__, touching):
            first.setdefault(caveat.check, self.warning[caveat])
        return [Ref("", f"Warning: {caveats.title(it)}", anchor) for it, anchor in first.items()]


#: Returns the anchors of a run. All sections of a document ask for the same.
of = functools.lru_cache(maxsize=1)(Anchors)
