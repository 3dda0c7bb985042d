"""The comparisons that could not be judged, which a reader must not take for agreement."""

from collections import defaultdict
from collections.abc import Iterator

from analysis.tables import words
from analysis.verdicts import statements
from paper.document import Cell, Paragraph, Table, row
from paper.sources import Rows, Sources, rows


def total(sources: Sources) -> str:
    """A sentence to append, or nothing."""
    if sources.unjudged.empty:
        return ""
    count = words.counted(len(sources.unjudged), "comparison")
    opening = "" if sources.advice.empty else "Another "
    return f" {opening}{count} could not be judged, for want of a valid trial on one side."


def _of(sources: Sources, experiment: str) -> Rows:
    return rows(sources.unjudged[sources.unjudged["experiment"] == experiment])


def paragraphs(sources: Sources, experiment: str) -> list[Paragraph]:
    groups: dict[tuple[str, str], Rows] = defaultdict(list)
    for each in _of(sources, experiment):
        site = sources.label(each["device"], each["placement"])
        groups[site, sources.label(each["lacking"])].append(each)
    sentences = []
    for (site, lacking), own in groups.items():
        workloads = statements.some([each["label"] for each in own])
        reason, *others = dict.fromkeys(each["reason"] for each in own)
        why = "for example, " * bool(others) + words.clipped(reason, 160).rstrip(".")
        sentences.append(
            f"On {site}, there is no advice for {words.counted(len(own), 'comparison')} "
            f"({words.clipped(workloads, 200)}), as {lacking} lacks a valid result ({why})."
        )
    return [Paragraph([" ".join(sentences)], "Not judged.")] if sentences else []


def tables(sources: Sources, experiment: str) -> Iterator[Table]:
    """Each such comparison. Only the report has room for them."""
    body = [
        row(
            Cell(sources.label(each["device"], each["placement"]), each["goal"]),
            Cell(each["label"], words.point({each["axis"]: each["level"]}) if each["axis"] else ""),
            Cell(sources.label(each["lacking"]), words.clipped(each["reason"])),
        )
        for each in _of(sources, experiment)
    ]
    if body:
        caption = f"The comparisons that could not be judged ({len(body):,})"
        columns = ["Device and goal", "Workload", "No valid result on"]
        yield Table(f"unjudged-{experiment}", caption, columns, "lpp", body)
