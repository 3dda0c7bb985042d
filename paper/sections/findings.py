"""The paper's results: for each experiment the finding, then its cause, and then the figures."""

import re
from collections.abc import Iterator, Sequence

from analysis import naming, words
from analysis.answer import Answer
from analysis.comparisons import Comparison
from analysis.entries import Entry
from analysis.pairing import grouped
from analysis.statements import SAY as ANSWER
from analysis.text import Ref, Text
from analysis.verdicts import ALL_SERVED
from paper import document, files
from paper.document import Block, Figure, Paragraph, Section, Table, TableCell, TableRow, row
from paper.sections import answer, comparisons, results
from paper.sources import Sources

SAY = files.prose("findings")


def section(sources: Sources, experiment: str) -> Section:
    answers, title = sources.assessment.answers, sources.title(experiment)
    found = [(each, it) for each in answers for it in each.entries if it.topic == title]
    found.sort(key=lambda both: (answers.index(both[0]), not both[1].findings))
    entries = [entry for _, entry in found]
    blocks: list[Block] = [
        Paragraph(
            SAY.finding(entry, ANSWER),
            str(SAY.heading(entry, _on(sources, each), ANSWER)),
        )
        for each, entry in found
    ]
    unmeasured = naming.unmeasured(sources.run, experiment)
    blocks += document.paragraphs(
        ("", Text() if found else _without_findings(sources, experiment)),
        ("Limits.", SAY.causes(_by_limits(sources, found), entries, ANSWER)),
        ("Why a verdict is missing.", SAY.reasons(entries)),
        ("Not measured.", SAY.unmeasured(unmeasured)),
    )
    blocks += comparisons.blocks(sources, experiment)
    tables, floats = list(_ratios(sources, experiment)), _floats(sources, experiment)
    blocks += [*document.paragraphs(("", _pointers(title, tables, floats))), *tables, *floats]
    return Section(f"results-{experiment}", title, blocks)


def conclusion(sources: Sources, overview: Section) -> Section:
    """`overview` is the report's section on the answer, which has the picture of all ratios."""
    assessment = sources.assessment
    pictures = [it for it in overview.blocks if isinstance(it, Figure)]
    texts = [
        *(answer.SAY.conclusion(it, assessment.answers, ANSWER) for it in assessment.answers),
        answer.gaps(sources),
        answer.SAY.control(assessment.control, sources),
        SAY.overview([Ref(picture.name) for picture in pictures]),
    ]
    return Section("advice", "Conclusion", [*map(Paragraph, filter(None, texts)), *pictures])


def appendix(sources: Sources) -> Section:
    blocks: list[Block] = []
    for experiment in sources.run.experiments:
        if further := _floats(sources, experiment, further=True):
            text = SAY.further([Ref(figure.name) for figure in further])
            blocks += [Paragraph(text, f"{sources.title(experiment)}."), *further]
    return Section("further", "Further figures", blocks)


def _on(sources: Sources, found: Answer) -> str:
    """Return an answer's subject, unless it goes without saying."""
    result = found.comparisons[0].result
    is_plain = result.placement == "nic" and not result.retired
    return "" if is_plain and len(sources.assessment.answers) == 1 else found.subject


def _without_findings(sources: Sources, experiment: str) -> Text:
    """Return where the experiment's comparisons are discussed, or else the range of its results."""
    elsewhere = [
        entry.topic
        for each in sources.assessment.answers
        for entry in each.entries
        if any(it.result.experiment == experiment for it in entry.comparisons)
    ]
    goals = grouped(
        (result for result in sources.assessment.results[experiment] if result.goal),
        lambda it: (sources.label(it.device, it.placement), it.goal_name, it.unit),
    )
    return SAY.without_findings(elsewhere, goals, sources.count("ok", experiments=[experiment]))


def _by_limits(
    sources: Sources, found: Sequence[tuple[Answer, Entry]]
) -> dict[tuple[str, ...], list[tuple[Comparison, str]]]:
    """Group the entries' comparisons of rates, with their workloads, by card and by both limits."""
    groups: dict[tuple[str, ...], list[tuple[Comparison, str]]] = {}
    for each, entry in found:
        names = {it: series.workload for series in each.series for it in series.comparisons}
        # An import has no counters, and an entry says itself that both sides served all.
        if sources.manifest.imported is None and entry.advice != ALL_SERVED:
            for it in entry.yardsticks:
                limits = (str(ANSWER.limit(side)) for side in (it.result, it.reference))
                groups.setdefault((_on(sources, each), *limits), []).append((it, names[it]))
    return groups


def _ratios(sources: Sources, experiment: str) -> Iterator[Table]:
    """Yield the table of each workload's results, if the experiment has comparisons."""
    rows: list[TableRow] = []
    shown: list[Comparison] = []
    for each in sources.assessment.answers:
        own = [it for it in each.series if it.comparisons[0].result.experiment == experiment]
        for goal, alike in grouped(own, lambda series: series.goal).items():
            heading = str(SAY.goal_heading(goal, _on(sources, each)))
            rows += document.under(heading, (_row(it.workload, it.comparisons[-1]) for it in alike))
            shown += [series.comparisons[-1] for series in alike]
    if shown:
        on_cards = all(each.result.placement != "host" for each in shown)
        sides = ["Card", "Host"] if on_cards else ["Tested", "Reference"]
        caption = SAY.table_caption(sources.title(experiment), shown)
        notes = [SAY.ratio_note(), SAY.limit_note(shown)]
        columns = ["Workload", *sides, "Ratio"]
        yield Table(f"advice-{experiment}", caption, columns, "prrr", rows, [*filter(None, notes)])


def _row(workload: str, comparison: Comparison) -> TableRow:
    level = naming.axis_level(comparison.point) if comparison.point.axis else ""
    unit = "%" if comparison.result.unit == "ratio" else comparison.result.unit
    sides = [
        TableCell(words.amount(it.mean, unit), "" if it.limit == "unknown" else it.limit)
        for it in (comparison.result, comparison.reference)
    ]
    ratio = comparison.ratio
    verdict = comparison.verdict if comparison.decided else str(SAY.no_winner(comparison))
    return row(
        TableCell(words.capital(workload) or level, level if workload else ""),
        *sides,
        TableCell(words.estimate(ratio.value, ratio.low, ratio.high), verdict),
    )


def _floats(sources: Sources, experiment: str, *, further: bool = False) -> list[Figure | Table]:
    """Return the floats that have something to show.

    Where an experiment repeats a publication, the plots that it has no figure of are `further`.
    """
    items = [item for item in sources.figure_index(experiment) if not item["empty"]]
    has_original = any(item["paper_item"] and item["kind"] != "drawing" for item in items)
    return [
        results.as_float(sources, item, experiment)
        for item in items
        if further == (has_original and not item["paper_item"] and item["kind"] == "plot")
    ]


def _pointers(title: str, tables: Sequence[Table], floats: Sequence[Figure | Table]) -> Text:
    """Return a sentence on each float of the experiment with this title, from its caption."""

    def subject(caption: str) -> str:
        opening = re.split(
            r"[.:] |\.$|,? (?:and )?on (?:a )?log scale", caption.removeprefix(f"{title}: ")
        )[0]
        return words.lower(opening).removeprefix("the ")

    subjects = [(Ref(it.name), subject(str(it.caption))) for it in floats]
    return SAY.pointers([Ref(table.name) for table in tables], subjects)
