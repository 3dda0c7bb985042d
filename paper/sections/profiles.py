"""The report's section on where the CPU time of the profiled trials went."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from analysis import naming, words
from analysis.tables import csvfile, profiles
from analysis.tables.profiles import CATEGORIES, MIN_SAMPLES, Profile
from analysis.text import Ref
from paper import document, files, flame_graph
from paper.document import Block, FlameGraph, Paragraph, Section, Table, TableCell, TableRow, row
from paper.sources import Sources

SAY = files.prose("profiles")
#: Each takes about 100 kB of the report.
MOST_GRAPHS = 60
#: A cell names its largest function or file if that has at least this share of all samples.
_NAMED_SHARE = 0.1
_TABLE = "profile-shares"


def section(sources: Sources) -> Section:
    """Return the section. It has no blocks if the run has no profiled trial."""
    run = sources.run
    found = [it for name in run.experiments for it in profiles.load(run.folder, run.trials(name))]
    blocks: list[Block] = [
        Paragraph(SAY.missing(*each)) for each in _reasons_for_none(sources, found)
    ]
    if found:
        program = flame_graph.program()
        enough = [each for each in found if each.sampled.samples >= MIN_SAMPLES]
        graphs = [_graph(sources, each, program) for each in enough[:MOST_GRAPHS] if program]
        graphs[:2] = [replace(graph, unfolded=True) for graph in graphs[:2]]
        blocks = [
            Paragraph(SAY.introduction(Ref(_TABLE))),
            *blocks,
            _table(sources, found, {graph.name for graph in graphs}),
            Paragraph(SAY.graphs(len(graphs), len(enough), flame_graph.PACKAGE)),
            *graphs,
        ]
    return Section("profiles", "Where the cycles went", blocks)


def _reasons_for_none(sources: Sources, found: Sequence[Profile]) -> list[tuple[str, str]]:
    """Return each device with a profiled trial that gave no profile, and the reason."""
    profiled = {each.trial for each in found}
    reasons = {
        (sources.label(trial["device"], trial["placement"]), words.clipped(trial["reason"]))
        for trials in map(sources.run.trials, sources.run.experiments)
        for trial in csvfile.records(trials[trials["standing"] == profiles.STANDING])
        if trial["trial"] not in profiled
    }
    return sorted(reasons)


def _table(sources: Sources, found: Sequence[Profile], drawn: set[str]) -> Table:
    by_point: dict[str, list[TableRow]] = {}
    for profile in found:
        by_point.setdefault(_point(sources, profile), []).append(_row(sources, profile, drawn))
    contained = any(each.sampled.contained for each in found)
    return Table(
        _TABLE,
        "The shares of each device’s busy CPU time, in one profiled trial.",
        ["Device", "CPU time", *map(words.capital, CATEGORIES)],
        "l" + "r" * (1 + len(CATEGORIES)),
        [each for point, rows in by_point.items() for each in document.under(point, rows)],
        [SAY.categories(), SAY.precision(MIN_SAMPLES, contained)],
    )


def _row(sources: Sources, profile: Profile, drawn: set[str]) -> TableRow:
    sampled, name = profile.sampled, _name(profile)
    links = [Ref(name, "Flame graph")] if name in drawn else []
    return row(
        TableCell(_host(sources, profile), links=links),
        TableCell(words.amount(sampled.cpu_s, "s"), words.counted(sampled.samples, "sample")),
        *(_share(each, sampled.samples) for each in sampled.by_category().values()),
        trials=[profile.trial],
    )


def _share(functions: Counter[str], samples: int) -> TableCell:
    if samples < MIN_SAMPLES:
        return TableCell(words.MISSING)
    named = [
        f"{words.clipped(name, 16)} {count / samples:.0%}"
        for name, count in functions.most_common(1)
        if count >= _NAMED_SHARE * samples
    ]
    return TableCell(f"{functions.total() / samples:.0%}", "".join(named))


def _graph(sources: Sources, profile: Profile, program: str) -> FlameGraph:
    folded = profile.sampled.folded
    svg = flame_graph.draw(program, folded)
    caption = SAY.caption(_host(sources, profile), _point(sources, profile))
    return FlameGraph(
        _name(profile), caption, 0, 0, boxes=flame_graph.boxes(svg), svg=svg, folded=folded
    )


def _name(profile: Profile) -> str:
    return f"flame-{profile.trial.replace('/', '-')}-{profile.sampled.host}"


def _host(sources: Sources, profile: Profile) -> str:
    """Return the name of the sampled host. In the split placement, that is the card or the server."""
    if profile.sampled.host == profile.device:
        return sources.label(profile.device, profile.placement)
    return f"{sources.label(profile.sampled.host)} (behind {sources.label(profile.device)})"


def _point(sources: Sources, profile: Profile) -> str:
    return ": ".join(
        filter(
            None,
            [sources.title(profile.experiment), naming.point(profile.experiment, profile.levels)],
        )
    )
