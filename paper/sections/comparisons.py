"""What lies behind the answer: single comparisons, the accelerators' effects, and what was not compared."""

from collections.abc import Iterator, Sequence

from analysis import answer, naming, words
from analysis.comparisons import Comparison
from analysis.pairing import grouped
from analysis.results import Result
from analysis.unjudged import Unjudged
from figures.kit.ratios import reading_order
from paper import anchors, document, files
from paper.document import Block, Table, TableCell, TableRow, row
from paper.sources import Sources

SAY = files.prose("comparisons")


def blocks(sources: Sources, experiment: str) -> list[Block]:
    """Return what the entries of an experiment do not say."""
    # On a host, the accelerator's effect is the verdict itself.
    tested = [
        each.against_software
        for each in _at_equal_settings(sources, experiment)
        if each.against_software and each.result.placement != "host"
    ]
    effects = grouped(
        zip(tested, _workloads([each.result for each in tested]), strict=True),
        lambda it: (
            it[0].result.site,
            it[0].result.accelerator,
            it[0].result.goal_name,
            it[0].verdict,
        ),
    )
    lacking = grouped(
        _unjudged(sources, experiment),
        lambda it: (_site(sources, it[0].point), sources.label(it[0].lacking)),
    )
    return [
        *document.paragraphs(
            ("Accelerators.", SAY.accelerator_effects(list(effects.values()), naming)),
            ("Not compared.", SAY.unjudged(lacking)),
        )
    ]


def table(sources: Sources, name: str, caption: str, own: Sequence[Comparison]) -> Table:
    """Return a row for each of some comparisons of one experiment. Only the report has room for it."""
    own = sorted(own, key=lambda it: (it.result.site, it.result.goal_name, reading_order(it.point)))
    named = zip(own, _workloads([each.result for each in own]), strict=True)
    by_site = grouped(named, lambda it: _site(sources, it[0].result))
    body = []
    for site, found in by_site.items():
        heading = f"On {site}" if len(by_site) > 1 else ""
        body += document.under(heading, (_row(sources, *each) for each in found))
    columns = ["Workload", "With offloading", "Without", "Ratio", "Verdict"]
    return Table(name, caption, columns, "ppppp", body, [SAY.notes()], wide=True)


def full_lists(sources: Sources, experiment: str) -> Iterator[Table]:
    """Yield a table of the comparisons at every setting, and one of those that could not be made."""
    if own := _at_equal_settings(sources, experiment):
        caption = f"Every setting, not only the best: {words.counted(len(own), 'comparison')}"
        yield table(sources, f"points-{experiment}", caption, own)
    if unjudged := _unjudged(sources, experiment):
        body = [
            row(
                TableCell(workload, _axis_level(each.point)),
                TableCell(_site(sources, each.point), each.point.goal_name),
                TableCell(sources.label(each.lacking), words.clipped(each.reason)),
            )
            for each, workload in unjudged
        ]
        caption = f"{words.counted(len(body), 'comparison')} that could not be made"
        columns = ["Workload", "Device", "No valid trial on"]
        yield Table(f"unjudged-{experiment}", caption, columns, "ppp", body)


def _at_equal_settings(sources: Sources, experiment: str) -> list[Comparison]:
    return [it for it in sources.assessment.at_equal_settings if it.result.experiment == experiment]


def _unjudged(sources: Sources, experiment: str) -> list[tuple[Unjudged, str]]:
    """Return the comparisons that could not be made, each with its workload and setting in words."""
    own = [each for each in sources.assessment.unjudged if each.point.experiment == experiment]
    return list(zip(own, naming.workloads([it.point for it in own]), strict=True)) if own else []


def _workloads(results: Sequence[Result]) -> list[str]:
    return naming.workloads([each.without_setting() for each in results]) if results else []


def _site(sources: Sources, result: Result) -> str:
    return sources.label(result.device, result.placement)


def _axis_level(point: Result) -> str:
    return naming.axis_level(point) if point.axis else ""


def _side(sources: Sources, result: Result) -> TableCell:
    setting = naming.point(result.experiment, result.setting)
    detail = SAY.side(result, setting, sources.assessment.costs.get(result))
    limit = str(SAY.limit(result, answer.SAY)), result.load_limit.limit_evidence
    return TableCell(SAY.mean(result), detail, folded=limit)


def _row(sources: Sources, comparison: Comparison, workload: str) -> TableRow:
    places = anchors.of(sources.assessment)
    sides = comparison.result, comparison.reference
    about = _axis_level(comparison.point), sides[0].goal_name
    links = places.warning_links(*comparison.obstacles, *comparison.caveats)
    # A warning explains itself at the other end of its link.
    obstacle = comparison.withheld if comparison.withheld not in places.warning else None
    return row(
        TableCell(workload or sources.title(sides[0].experiment), ", ".join(filter(None, about))),
        *(_side(sources, each) for each in sides),
        TableCell(SAY.ratio(comparison), SAY.in_host_cores(comparison, answer.SAY)),
        TableCell(
            SAY.verdict(comparison), obstacle.message if obstacle else "", comparison.outcome, links
        ),
        trials=[trial for side in sides for trial in side.trials],
        anchor=places.comparison[comparison],
    )
