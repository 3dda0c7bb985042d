"""The answer: the comparisons of best.csv, as an entry for each workload.

templates/answer.j2 puts them into sentences, which the terminal, the report and the paper all use.
"""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from analysis import advice, entries, naming, statements
from analysis.advice import NextStep
from analysis.algorithms import ACCELERATORS
from analysis.comparisons import DEVICE, Comparison
from analysis.entries import Entry
from analysis.pairing import grouped
from analysis.results import SERVER, Label, Result
from analysis.run import Run
from analysis.statements import SAY as SAY
from analysis.statements import Series, Statement
from analysis.text import Text
from analysis.verdicts import ALL_SERVED, EQUIVALENT
from experiments.reading import CoreCount, Primitives
from store.placements import IN_FRONT

_PLACEMENTS = ("nic", *IN_FRONT, "host")


@dataclass(frozen=True)
class Answer:
    """The answer for one card in one placement, or for one of the host's own accelerators."""

    subject: str
    #: Whether the run is an import, which cannot be measured again.
    imported: bool
    series: Sequence[Series]
    #: The most important first.
    entries: Sequence[Entry]
    #: For each entry that lacks a verdict, the command that may give it one.
    commands: Mapping[Entry, str]

    @property
    def comparisons(self) -> list[Comparison]:
        return [each for series in self.series for each in series.comparisons]

    @property
    def statements(self) -> list[Statement]:
        """Every verdict, in the order of the entries."""
        return [statement for entry in self.entries for statement in entry.statements]

    @property
    def whole_card(self) -> list[Comparison]:
        """The comparisons that give the whole card's work in host cores, from the least to the most."""
        found = (each for entry in self.entries if entry.is_whole for each in entry.in_host_cores)
        return sorted(found, key=lambda each: each.host_cores.value)

    def workload_of(self, comparison: Comparison) -> str:
        """Return a comparison's experiment and workload in words."""
        series = next(each for each in self.series if comparison in each.comparisons)
        return str(SAY.topic_in_sentence(series.topic, series.workload))


def context(run: Run, label: Label = str) -> list[Text]:
    """Return the answer's first sentences: what was measured, and on what kind of testbed."""

    def named(host: str) -> Text:
        return SAY.device(label(host), naming.product(run, host))

    cards = [named(card) for card in run.devices("nic")]
    host = named(SERVER) if SERVER in run.manifest.devices else ""
    topics = [naming.title(run, experiment) for experiment in run.experiments]
    of_server = [run.facts(experiment).get(SERVER, {}) for experiment in run.experiments]
    lab_cores = next((facts["cores"] for facts in of_server if "lab_cpus" in facts), 0)
    return [SAY.devices(cards, host, topics), SAY.testbed(run, lab_cores)]


def accelerators(results: Mapping[str, Sequence[Result]]) -> list[Text]:
    """Return a sentence on each accelerator in these results: what it is, and which devices used it."""
    in_hardware = (each for own in results.values() for each in own if each.in_hardware)
    return [
        SAY.accelerator(
            naming.level(own[0].experiment, "accelerator", name),
            ACCELERATORS.get(name, ""),
            list(dict.fromkeys(each.device_label for each in own)),
        )
        for name, own in grouped(in_hardware, lambda each: each.accelerator).items()
    ]


def answers(
    run: Run, best: Sequence[Comparison], steps: Mapping[Comparison, NextStep]
) -> list[Answer]:
    """Return an answer for each card, then for each as a gateway, then for the host's accelerators."""
    devices = run.devices("nic", "server")

    def order(series: Series) -> tuple[int, int]:
        result = series.comparisons[0].result
        return _PLACEMENTS.index(result.placement), devices.index(result.device)

    def subject_of(series: Series) -> str:
        return str(SAY.subject(series.comparisons[0].result))

    found = []
    all_series = sorted(statements.all_series(run, best), key=order)
    for subject, own in grouped(all_series, subject_of).items():
        ordered = _by_importance(entries.merged(map(_entry, _by_workload(own))))
        commands = {each: _command(run, each, steps) for each in ordered}
        found.append(Answer(subject, run.manifest.imported is not None, own, ordered, commands))
    return found


def _by_workload(all_series: Sequence[Series]) -> list[list[Series]]:
    """Group the series of each workload.

    Series with the same name are one workload, such as the rate and the latency of handshakes.
    An algorithm that was timed on one core joins the experiment that timed it on all of them.
    """

    def workload(series: Series) -> Hashable:
        return series.comparisons[0].point.experiment, series.workload

    def algorithm(own: Sequence[Series]) -> Hashable:
        point = own[0].comparisons[0].point
        return (
            point.metric,
            point.unit,
            frozenset(point.without("size", point.axis, *point.implied)),
        )

    def declares(own: Sequence[Series], kind: type) -> bool:
        return own[0].comparisons[0].result.description.declared(kind) is not None

    def is_whole(own: Sequence[Series]) -> bool:
        return any(each.scope == DEVICE for series in own for each in series.comparisons)

    groups = list(grouped(all_series, workload).values())
    wholes = {algorithm(own): own for own in groups if declares(own, CoreCount) and is_whole(own)}
    for own in list(groups):
        if declares(own, Primitives) and not is_whole(own) and algorithm(own) in wholes:
            groups.remove(own)
            wholes[algorithm(own)].extend(own)
    return groups


def _entry(own: Sequence[Series]) -> Entry:
    found = [each for series in own for each in statements.of_series(series)]
    found.sort(key=lambda each: (each.scope != DEVICE, -each.comparisons[0].result.sign))
    comparisons = [each for series in own for each in series.comparisons]
    return Entry(own[0].topic, [own[0].workload], comparisons, found)


def _command(run: Run, entry: Entry, steps: Mapping[Comparison, NextStep]) -> str:
    """Return the command that may settle what an entry leaves open, or "" if nothing is open."""
    unsettled = [
        each
        for each in entry.deciding
        if not each.decided and each.outcome != EQUIVALENT and not each.result.retired
        if not (each.withheld and each.withheld.check == ALL_SERVED)
    ]
    return advice.command_for(run, unsettled, steps) if unsettled else ""


def _by_importance(found: Iterable[Entry]) -> list[Entry]:
    """Each experiment's first entry comes before any one's second, so a short list has them all."""
    turns: dict[Entry, int] = {}
    heard: Counter[str] = Counter()
    for entry in sorted(found, key=lambda each: each.importance, reverse=True):
        turns[entry] = heard[entry.topic]
        heard[entry.topic] += 1
    return sorted(turns, key=turns.__getitem__)
