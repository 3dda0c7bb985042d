"""The title block, the abstract and the introduction."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from analysis import words
from analysis.text import Text
from paper import files
from paper.document import Paragraph, Section
from paper.sections import answer
from paper.sources import Sources

SAY = files.prose("front")


@dataclass(frozen=True)
class Front:
    title: str
    subtitle: str
    byline: str
    #: What a reader must know before any number: that the run is incomplete, emulated, or someone else's.
    notices: Sequence[Text]
    #: The same in a few words, for each page and for each table that may be copied out.
    origin: str
    abstract: Text


def front(sources: Sources) -> Front:
    notices = [Text.of(sources.run.unfinished), SAY.emulated(sources), SAY.imported(sources)]
    return Front(
        title=sources.style.title or str(SAY.title(_alternative(sources), _topics(sources))),
        subtitle=str(SAY.subtitle(sources)),
        byline=words.clipped(SAY.byline(sources.manifest, _first_and_last_day(sources))),
        notices=[notice for notice in notices if notice],
        origin=str(SAY.origin(sources)),
        abstract=answer.abstract(sources),
    )


def introduction(sources: Sources) -> Section:
    """It states no finding, so that a user's edit of it outlasts a rerun."""
    alternative = _alternative(sources)
    texts = SAY.question(alternative), SAY.plan(sources, alternative, _topics(sources))
    return Section("introduction", "Introduction", [Paragraph(text) for text in texts if text])


def _topics(sources: Sources) -> list[str]:
    return [sources.topic(experiment) for experiment in sources.run.experiments]


def _alternative(sources: Sources) -> str:
    """Return what the host's software is held against: a `card`, an `accelerator`, or nothing."""
    placements = {each.result.placement for each in sources.assessment.at_best_settings}
    if placements == {"host"}:
        return "accelerator"
    return "card" if placements else ""


def _first_and_last_day(sources: Sources) -> list[str]:
    starts = [
        t for name in sources.run.experiments for t in sources.trials(name)["started"] if t > 0
    ]
    ends = [min(starts), max(starts)] if starts else []
    return sorted({datetime.fromtimestamp(end, UTC).date().isoformat() for end in ends})
