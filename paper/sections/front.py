"""The title block, the abstract and the introduction."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from analysis.tables import words
from analysis.verdicts import answers
from analysis.verdicts.answers import KEEP, OFFLOAD, UNCLEAR
from paper.cases import DEPENDS, Case
from paper.document import Paragraph, Section
from paper.sections import advice, claims, unjudged
from paper.sources import Sources

_ANSWERS = {
    (OFFLOAD, False): "offloading wins",
    (OFFLOAD, True): "offloading wins, where the difference is clear,",
    (KEEP, False): "the host wins",
    (KEEP, True): "the host wins, where the difference is clear,",
    (DEPENDS, False): "the answer depends on the workload",
    (UNCLEAR, False): "there is no clear difference",
}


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
        " ".join(_abstract(sources, cases)),
        " ".join(origin),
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


def _abstract(sources: Sources, cases: Sequence[Case]) -> Iterator[str]:
    manifest = sources.manifest
    nics = words.listed(map(sources.label, sources.devices("nic")))
    total, valid = sources.count(), sources.count("ok")
    trials = words.counted(total, "trial") + f" ({valid:,} valid)" * (valid < total)
    verb = "reports" if manifest.imported is None else "reanalyses"
    yield "Should a security workload run on the host or on a SmartNIC?"
    yield (
        f"This study {verb} {trials} in {words.counted(len(sources.run.experiments), 'experiment')}"
        + (f", comparing a host with {nics}" if nics else ", on one host")
        + (
            "."
            if manifest.imported is None or sources.run.from_sheet
            else f". The authors of {sources.authors} made the measurements."
        )
    )
    if manifest.emulated:
        yield "The testbed is emulated, so no result carries over to a real card."
    if not cases:
        yield advice.why_none(sources)
    for subject in dict.fromkeys(case.subject for case in cases):
        own = [case for case in cases if case.subject == subject]
        yield f"On {subject}, {'; '.join(_answers(sources, own))}."
    if any(case.points[0]["placement"] == "host" for case in cases):
        yield "On a host, offloading means using the mode named in place of software."
    if single := sum(answers.single_runs(case.points) for case in cases):
        total = sum(len(case.points) for case in cases)
        share = (
            "every comparison" if single == total else f"{single:,} of the {total:,} comparisons"
        )
        yield f"A single run is behind {share}, and gives only a direction."
    if lacking := unjudged.total(sources):
        yield lacking.strip()
    for group in claims.groups(sources):
        yield claims.tally(sources, *group)
    if kinds := words.listed(sorted(set(sources.checks["check"]))):
        warnings = words.counted(len(sources.checks), "warning")
        yield f"Checks of the data raised {warnings} ({kinds})."


def _answers(sources: Sources, cases: Sequence[Case]) -> Iterator[str]:
    for (answer, partly), verb in _ANSWERS.items():
        goals: dict[str, list[str]] = {}
        for case in cases:
            if (case.answer, case.partly) == (answer, partly):
                goals.setdefault(sources.topic(case.experiment), []).append(case.goal)
        if named := [f"{topic} ({', '.join(own)})" for topic, own in goals.items()]:
            yield f"{verb} for {' and '.join(filter(None, [', '.join(named[:-1]), named[-1]]))}"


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
