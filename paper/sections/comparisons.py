"""One experiment's comparisons of host and NIC at equal settings, and those that could not be made."""

import itertools
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass

from analysis import words
from analysis.comparisons import Comparison
from analysis.pairing import grouped
from analysis.results import Result, spell
from analysis.statements import along_axis
from analysis.text import Ref, Text
from analysis.unjudged import Unjudged
from analysis.verdicts import KEEP, OFFLOAD
from paper import document, files
from paper.document import Block, Paragraph, Table, TableCell, TableRow, row
from paper.sources import Sources

SAY = files.prose("comparisons")


@dataclass(frozen=True)
class GoalGroup:
    """The comparisons of one goal of one experiment on one device."""

    subject: str
    goal: str
    #: What sets them apart from the study's own points, such as `with more workers`, or "".
    aside: str
    comparisons: Sequence[Comparison]

    @property
    def title(self) -> str:
        return f"{self.goal} {self.aside}".rstrip() + f" on {self.subject}"

    @property
    def reversals(self) -> list[Comparison]:
        """One comparison of each workload whose verdict reverses along the axis."""
        found = {
            each.label: each
            for turn in ((KEEP, OFFLOAD), (OFFLOAD, KEEP))
            for each in self.comparisons
            if any((flip.was, flip.now) == turn for flip in each.flips)
        }
        return list(found.values())

    @property
    def accelerator_effects(self) -> dict[str, list[tuple[str, int]]]:
        """For each of a NIC's accelerators, how many points show each effect, the commonest first."""
        # On a host, the verdict is itself the accelerator's effect.
        tested = [
            it for it in self.comparisons if it.result.placement != "host" and it.against_software
        ]
        return {
            accelerator: Counter(each.accelerator_effect for each in own).most_common()
            for accelerator, own in grouped(tested, lambda each: each.result.accelerator).items()
        }


def goal_groups(sources: Sources, experiment: str) -> list[GoalGroup]:
    order = sources.devices("nic", "server")

    def key(comparison: Comparison) -> tuple[str, int, str, str, str]:
        result = comparison.result
        # A host's modes are kept apart, since one may use a card and another only the kernel.
        mode = result.accelerator if result.placement == "host" else ""
        position = order.index(result.device) if result.device in order else len(order)
        return mode, position, result.placement, _aside(result), result.goal_name

    own = [it for it in sources.assessment.at_equal_settings if it.result.experiment == experiment]
    groups = []
    for (mode, _, placement, aside, goal), found in grouped(sorted(own, key=key), key).items():
        subject = sources.label(found[0].result.device, placement)
        if placement == "host":
            subject += f" with {words.clipped(mode)}"
        groups.append(GoalGroup(subject, goal, aside, found))
    return groups


def blocks(sources: Sources, experiment: str) -> list[Block]:
    """Return what an experiment's section says of its comparisons."""
    lacking = grouped(
        _unjudged(sources, experiment),
        lambda each: (
            sources.label(each.point.device, each.point.placement),
            sources.label(each.lacking),
        ),
    )
    not_judged = document.paragraphs(("Not judged.", SAY.unjudged(lacking)))
    groups = goal_groups(sources, experiment)
    if not groups:
        return [*not_judged]
    everything = [each for group in groups for each in group.comparisons]
    table = Table(
        f"advice-{experiment}",
        f"{sources.title(experiment)}: host and NIC at equal settings.",
        ["Workload", "Advice", "NIC/host"],
        "plr",
        [it for group in groups for it in document.under(words.capital(group.title), _rows(group))],
        [SAY.notes(everything)],
    )
    by_subject = grouped(groups, lambda group: group.subject)
    summary = SAY.summary(groups, by_subject, everything, Ref(table.name))
    return [Paragraph(summary, "At equal settings."), table, *not_judged]


def full_lists(sources: Sources, experiment: str) -> Iterator[Table]:
    """Yield a table of every ratio, and one of all unjudged points. Only the report has room for them."""
    if groups := goal_groups(sources, experiment):
        body = []
        for group in groups:
            body += document.under(words.capital(group.title), map(_point_row, group.comparisons))
        yield Table(
            f"points-{experiment}",
            f"The advice at each point, with intervals ({len(body):,})",
            ["Workload", "Advice", "NIC/host", "NIC", "Host"],
            "plrrr",
            body,
            [SAY.notes([each for group in groups for each in group.comparisons])],
        )
    if unjudged := _unjudged(sources, experiment):
        yield Table(
            f"unjudged-{experiment}",
            f"The comparisons that could not be judged ({len(unjudged):,})",
            ["Device and goal", "Workload", "No valid result on"],
            "lpp",
            [_unjudged_row(sources, each) for each in unjudged],
        )


def _aside(result: Result) -> str:
    aside = result.description.aside
    return (
        aside.phrase
        if aside and result.levels.get(aside.factor, aside.usual) != aside.usual
        else ""
    )


def _unjudged(sources: Sources, experiment: str) -> list[Unjudged]:
    return [each for each in sources.assessment.unjudged if each.point.experiment == experiment]


def _rows(group: GoalGroup) -> Iterator[TableRow]:
    """Workloads with the same verdicts share their rows: one for each range of levels."""

    def pattern(ranges: Sequence[Sequence[Comparison]]) -> Hashable:
        verdicts = [(own[0].verdict, _levels(own) if ranges[1:] else "") for own in ranges]
        return _accelerator([each for own in ranges for each in own]), *verdicts

    series = grouped(group.comparisons, lambda it: (spell(it.point.series_levels), it.point.metric))
    ranged = [
        [list(own) for _, own in itertools.groupby(along_axis(each), lambda it: it.verdict)]
        for each in series.values()
    ]
    for alike in grouped(ranged, pattern).values():
        names = "; ".join(ranges[0][0].label for ranges in alike)
        accelerator = _accelerator([each for own in alike[0] for each in own])
        merged = [[each for own in same for each in own] for same in zip(*alike, strict=True)]
        if len(merged) == 1:
            yield row(TableCell(names, SAY.detail(accelerator, merged[0])), *_verdict(merged[0]))
            continue
        yield row(TableCell(names, accelerator), "", "")
        for first, own in zip(alike[0], merged, strict=True):
            yield row(TableCell("", SAY.detail(_levels(first), own)), *_verdict(own))


def _levels(neighbours: Sequence[Comparison]) -> str:
    """Return a range of levels, such as `size 16 B to 256 B`."""
    axis = neighbours[0].point.axis
    ends = (words.level(axis, each.point.axis_level) for each in (neighbours[0], neighbours[-1]))
    return f"{words.setting(axis)} {' to '.join(dict.fromkeys(ends))}"


def _accelerator(series: Sequence[Comparison]) -> Text:
    """Return what the accelerator does along one series, such as `pka helps`."""
    result = series[0].result
    effects = sorted({each.accelerator_effect for each in series} - {""})
    # On the host, the effect is the verdict itself.
    if not effects or (result.placement == "host" and result.accelerator in series[0].label):
        return Text()
    return SAY.accelerator(result.accelerator, effects)


def _verdict(own: Sequence[Comparison]) -> tuple[TableCell, Text]:
    return TableCell(own[0].verdict, SAY.weaknesses(own), own[0].verdict), SAY.ratios(own)


def _axis_level(point: Result) -> str:
    return words.point({point.axis: point.axis_level}) if point.axis else ""


def _point_row(comparison: Comparison) -> TableRow:
    means = [
        TableCell(words.amount(result.mean, result.unit), f"n = {result.sample.n}")
        for result in (comparison.result, comparison.reference)
    ]
    detail = SAY.point_detail(comparison, _axis_level(comparison.point))
    return row(TableCell(comparison.label, detail), *_verdict([comparison]), *means)


def _unjudged_row(sources: Sources, unjudged: Unjudged) -> TableRow:
    point = unjudged.point
    return row(
        TableCell(sources.label(point.device, point.placement), point.goal_name),
        TableCell(unjudged.label, _axis_level(point)),
        TableCell(sources.label(unjudged.lacking), words.clipped(unjudged.reason)),
    )
