"""The title block, the abstract and the introduction."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from analysis.tables import words
from analysis.verdicts.statements import figure
from paper.cases import Case
from paper.document import Paragraph, Section
from paper.sections import answer, claims
from paper.sources import Sources


@dataclass(frozen=True)
class Front:
    title: str
    subtitle: str
    byline: str
    #: What a reader must know before any number: that the run is incomplete, emulated, or someone else's.
    notices: Sequence[str]
    abstract: str
    #: The same in a few words, for each page and for each table that may be copied out.
    origin: str
    #: The abstract, with its figures apart.
    parts: Sequence[str] = ()


def front(sources: Sources, cases: Sequence[Case]) -> Front:
    manifest = sources.manifest
    testbed = words.clipped(manifest.testbed, 60)
    subtitle = f"Measurements on the {'emulated ' * manifest.emulated}testbed {testbed}"
    notices, origin = [], []
    if sources.run.unfinished:
        origin.append("Incomplete run.")
        notices.append(sources.run.unfinished)
    if manifest.emulated:
        origin.append("Emulated testbed: not a measurement of a real SmartNIC.")
        notices.append(
            f"{origin[-1]} Nothing here tells how a real card performs. "
            "It shows function, not speed."
        )
    if sources.run.from_sheet:
        subtitle = f"An analysis of imported logs of {testbed}"
        origin.append("Data: imported logs.")
        notices.append(sources.run.from_sheet)
    elif manifest.imported is not None:
        cited = words.clipped(manifest.imported.get("citation", "imported logs")).rstrip(".")
        subtitle = f"A reanalysis of the published logs of {testbed}"
        origin.append(f"Data: {cited}.")
        notices.append(
            f"The measurements are from {cited} {sources.authors}. This is not their paper: "
            "the analysis, the advice and the words are nicbench’s."
        )
    return Front(
        "Host or SmartNIC? Where Security Workloads Belong",
        subtitle,
        _byline(sources),
        notices,
        "".join(parts := list(_abstract(sources))),
        " ".join(origin),
        parts,
    )


def _byline(sources: Sources) -> str:
    toolkit = sources.manifest.toolkit
    version, commit = (toolkit.get(name, "unknown") for name in ("version", "commit"))
    commit = commit[:12] + ", modified" * commit.endswith("-dirty")
    made = (
        "nicbench" + f" {version}" * (version != "unknown") + f" ({commit})" * (commit != "unknown")
    )
    if sources.manifest.imported is not None:
        return words.clipped(f"Imported with {made}")
    times = [t for e in sources.run.experiments for t in sources.trials(e)["started"] if t > 0]
    ends = [min(times), max(times)] if times else []
    days = dict.fromkeys(datetime.fromtimestamp(end, UTC).date().isoformat() for end in ends)
    return words.clipped(f"Measured with {made}" + f", {' to '.join(days)}" * bool(days))


def _abstract(sources: Sources) -> Iterator[str]:
    yield "Should a security workload run on the host or on a SmartNIC? "
    yield from answer.sentences(sources)
    yield " The study has "
    yield figure(f"{sources.count():,}", "run", "trials")
    yield " trials, " if sources.count() != 1 else " trial, "
    yield figure(f"{sources.count('ok'):,}", "run", "valid")
    yield " of them valid."
    if sources.manifest.imported is not None:
        yield f" The authors of {sources.authors} made the measurements."
    yield from (f" {claims.tally(sources, *group)}" for group in claims.groups(sources))


def introduction(sources: Sources) -> Section:
    titles = words.listed(map(sources.topic, sources.run.experiments))
    question = (
        "Moving a service onto a SmartNIC can shorten the path of its packets and free the host’s "
        "cores. It also trades the host’s processor for the card’s. Which effect prevails depends "
        "on the workload, on its size or rate, and on whether latency or throughput matters, so "
        "it has to be measured."
    )
    plan = (
        f"This study covers {titles or 'no experiment yet'}. It gives the advice first, then the "
        "testbed and the method, each experiment’s results, the published claims that they bear "
        "on, and the threats to validity. It was generated from the run’s records, as was every "
        "result in it; the report that comes with it leads from each plotted point to the output "
        "behind it."
    )
    return Section("introduction", "Introduction", [Paragraph([question]), Paragraph([plan])])
