"""The title block, the abstract and the introduction."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from analysis import words
from analysis.text import Text
from paper import files
from paper.document import Paragraph, Section
from paper.sections import answer, claims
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
    tallies = [claims.SAY.tally(study) for study in claims.tested_studies(sources)]
    return Front(
        title="Host or SmartNIC? Where Security Workloads Belong",
        subtitle=str(SAY.subtitle(sources)),
        byline=words.clipped(SAY.byline(sources.manifest, _first_and_last_day(sources))),
        notices=[notice for notice in notices if notice],
        origin=str(SAY.origin(sources)),
        abstract=SAY.abstract(sources, answer.abstract(sources), tallies),
    )


def introduction(sources: Sources) -> Section:
    topics = [sources.topic(experiment) for experiment in sources.run.experiments]
    blocks = [Paragraph(SAY.question()), Paragraph(SAY.plan(topics))]
    return Section("introduction", "Introduction", blocks)


def _first_and_last_day(sources: Sources) -> list[str]:
    starts = [
        t for name in sources.run.experiments for t in sources.trials(name)["started"] if t > 0
    ]
    ends = [min(starts), max(starts)] if starts else []
    return sorted({datetime.fromtimestamp(end, UTC).date().isoformat() for end in ends})
