"""The answer in whole sentences. The terminal, the report and the paper's abstract all say these."""

import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from analysis.run import Run, describe
from analysis.tables import words
from analysis.verdicts import naming
from analysis.verdicts.answers import DEPENDS, KEEP, LEADS, OFFLOAD

EQUAL, OPEN = "equivalent", "undecided"
#: A sentence names this many workloads, and counts the others.
_NAMED = 3
_PLACEMENTS = ("nic", "split", "host")
#: Rows that agree in these differ only in their level on the axis.
_SERIES = ("device", "placement", "experiment", "goal", "metric", "workload")

#: A row of `best`, with its `place` there, its workload's `name`, and its answer's `subject`.
Row = Mapping[str, Any]
Label = Callable[[str], str]


class Figure(str):
    """A result within a sentence. `key` names it for a document that sets numbers as macros."""

    key: tuple[str, ...] = ()


def figure(text: str, *key: str) -> Figure:
    made = Figure(text)
    made.key = key
    return made


@dataclass(frozen=True)
class Stretch:
    """Neighbouring levels of an axis that share a verdict."""

    kind: str
    #: Such as `from size 1 KiB up`. Empty if it holds at every level that was compared.
    where: str
    rows: Sequence[Row]

    @property
    def factors(self) -> list[float]:
        """By how much the winner is ahead."""
        ratios = (row["ratio"] for row in self.rows)
        return sorted(max(each, 1 / each) if each > 0 else math.inf for each in ratios)


@dataclass(frozen=True)
class Statement:
    """What holds for one goal, on one or several workloads of one experiment."""

    topic: str
    workloads: Sequence[str]
    stretches: Sequence[Stretch]

    @property
    def rows(self) -> list[Row]:
        return [row for stretch in self.stretches for row in stretch.rows]

    @property
    def kind(self) -> str:
        kinds = {stretch.kind for stretch in self.stretches}
        return DEPENDS if len(kinds) > 1 else kinds.pop()

    @property
    def weight(self) -> float:
        """What matters most comes first: a capacity, then a whole service, then the larger gain."""
        first = self.rows[0]
        whole: int = 100 * (first["goal"] == "capacity") + 10 * (
            not math.isnan(first["cores_freed"])
        )
        return whole + min(9, math.log(max(stretch.factors[-1] for stretch in self.stretches)))

    @property
    def subject(self) -> str:
        return f"{self.topic}, {some(self.workloads)}" if any(self.workloads) else self.topic

    @property
    def doubts(self) -> set[int]:
        """The warnings, by their place in `checks`, that could change it."""
        return {at for row in self.rows for at, weighty in row["warnings"].items() if weighty}

    @property
    def warning(self) -> str:
        """A sentence to append, or nothing."""
        causes = sorted({words.lower(cause) for row in self.rows for cause in row["causes"]})
        return f" A warning could change this: {'; '.join(causes)}." * bool(causes)

    @property
    def parts(self) -> list[str]:
        parts = [self.subject]
        for place, stretch in enumerate(self.stretches):
            if self.kind == DEPENDS:
                verb = "offload" if stretch.kind == OFFLOAD else "keep on the host"
                parts += [
                    "; " if place else ": ",
                    f"{verb} {stretch.where}, where ",
                    *gain(stretch),
                ]
            else:
                where = f" {stretch.where}" * bool(stretch.where)
                parts += [f";{where}, " if place else f"{where}: ", *gain(stretch)]
        return [*parts, "." + "".join(f" {each}" for each in _limits(self))]


@dataclass(frozen=True)
class Answer:
    """For one card in one placement, or for one of the host's own accelerators."""

    subject: str
    statements: Sequence[Statement]
    rows: Sequence[Row]

    def of(self, kind: str) -> list[Statement]:
        return [each for each in self.statements if each.kind == kind]

    def having(self, kind: str) -> list[Row]:
        return [row for row in self.rows if kind_of(row) == kind]

    def rest(self) -> Iterator[str]:
        """What has no verdict, apart and short."""
        total = words.counted(len(self.rows), "comparison")
        if equal := self.having(EQUAL):
            yield (
                f"The two are equivalent, within a factor of {equal[0]['margin']:g}, in "
                f"{len(equal):,} of {total} ({some(_topics(equal))})."
            )
        if left := self.having(OPEN):
            verb = "are" if left[1:] else "is"
            yield f"{len(left):,} of {total} {verb} undecided ({some(_topics(left))})."


def kind_of(row: Row) -> str:
    return (
        row["advice"] if row["advice"] in (OFFLOAD, KEEP) else EQUAL if row["equivalent"] else OPEN
    )


def some(names: Sequence[str]) -> str:
    named = list(dict.fromkeys(filter(None, names)))
    if len(named) > _NAMED + 1:
        named[_NAMED:] = [f"{len(named) - _NAMED} more"]
    return words.listed(named)


def context(run: Run, label: Label = str) -> list[str]:
    """What was measured, on what kind of testbed, and whether the run is complete."""
    manifest = run.manifest

    def called(name: str) -> str:
        known = naming.product(run, name)
        return f"“{label(name)}” ({known})" if known else f"“{label(name)}”"

    cards = words.listed(map(called, run.devices("nic")))
    host = called("server") if "server" in manifest.devices else ""
    measured = f"the card{'s' * (len(run.devices('nic')) > 1)} {cards}" if cards else ""
    both = " with the host ".join(filter(None, [measured, host])) if cards else f"the host {host}"
    kind = "The testbed was real hardware"
    if manifest.imported is not None:
        kind = "The numbers were imported from logs, and lack nicbench’s own evidence"
    elif manifest.emulated:
        kind = "The testbed was emulated, so it shows function, not speed"
    state = "the run is incomplete" if run.unfinished else "the run is complete"
    return [
        f"This run {'compares' if cards and host else 'measures only'} {both}.",
        f"{kind}." if manifest.imported is not None else f"{kind}, and {state}.",
    ]


def answers(run: Run, best: Sequence[Row], label: Label = str) -> list[Answer]:
    """The cards in the inventory's order, then as gateways, then the host's own accelerators."""
    named: list[Row] = []
    for experiment, group in itertools.groupby(enumerate(best), lambda each: each[1]["experiment"]):
        places, own = zip(*group, strict=True)
        topic = naming.title(run, experiment)
        for place, row, name in zip(places, own, naming.workloads(own), strict=True):
            subject = _subject(row, label)
            named.append({**row, "place": place, "name": name, "topic": topic, "subject": subject})
    order = run.devices("nic", "server")
    named.sort(key=lambda row: (_PLACEMENTS.index(row["placement"]), order.index(row["device"])))
    subjects, series = defaultdict(list), defaultdict(list)
    for row in named:
        subjects[row["subject"]].append(row)
        series[tuple(row[column] for column in _SERIES)].append(row)
    found = [_stretches(each) for each in series.values()]
    return [
        Answer(subject, _statements(each[subject] for each in found if subject in each), own)
        for subject, own in subjects.items()
    ]


def gain(stretch: Stretch) -> list[str]:
    """Such as `the card has 25% more throughput`."""
    first, factors = stretch.rows[0], stretch.factors
    sides = ("the card", "the host")
    if first["placement"] == "host":
        sides = (first["accelerator"], "software")
    winner, goal = sides[stretch.kind == KEEP], first["goal"]
    is_less = (first["ratio"] < 1) == (stretch.kind == OFFLOAD)
    if math.isinf(factors[-1]):
        return [f"{winner} wins on {goal}, as one side measured zero"]
    key = (
        "gain",
        first["device"],
        first["placement"],
        first["experiment"],
        first["name"],
        goal,
        stretch.kind,
    )
    ends = (factors[0], factors[-1])
    if is_less:
        shares = dict.fromkeys(f"{min(1 - 1 / each, 0.99):.0%}" for each in ends)
        return [f"{winner} has ", figure(" to ".join(shares), *key), f" less {goal}"]
    if factors[-1] < 2:
        shares = dict.fromkeys(f"{each - 1:.0%}" for each in ends)
        return [f"{winner} has ", figure(" to ".join(shares), *key), f" more {goal}"]
    times = dict.fromkeys(words.number(each, 2) for each in ends)
    return [f"{winner} has ", figure(" to ".join(times), *key), f" times the {goal}"]


def _subject(row: Row, label: Label) -> str:
    name = label(row["device"])
    if row["placement"] == "host":
        return f"{name} with {words.clipped(row['accelerator'])}, against its software"
    gateway = " as a gateway" if row["placement"] == "split" else ""
    return name + gateway + ", which is no longer in the inventory" * bool(row["retired"])


def _topics(rows: Sequence[Row]) -> list[str]:
    return [words.lower(row["topic"]) for row in rows]


def _statements(series: Iterable[list[Stretch]]) -> list[Statement]:
    alike: dict[object, list[list[Stretch]]] = defaultdict(list)
    for found in series:
        first = found[0].rows[0]
        # Gains that are far apart get sentences of their own.
        shape = tuple((s.kind, s.where, min(s.factors[-1], 4) // 2) for s in found)
        alike[first["experiment"], first["goal"], shape].append(found)
    statements = [
        Statement(
            group[0][0].rows[0]["topic"],
            [each[0].rows[0]["name"] for each in group],
            [
                Stretch(same[0].kind, same[0].where, [row for each in same for row in each.rows])
                for same in zip(*group, strict=True)
            ],
        )
        for group in alike.values()
    ]
    # Each experiment's weightiest comes before any one's second, so that a short list has them all.
    turns: defaultdict[tuple[str, str], Iterator[int]] = defaultdict(itertools.count)
    statements.sort(
        key=lambda each: (bool(each.doubts), each.rows[0]["basis"] == "single run", -each.weight)
    )
    return sorted(statements, key=lambda each: next(turns[each.topic, each.kind]))


def _stretches(series: Sequence[Row]) -> dict[str, list[Stretch]]:
    """By subject, since the host's best accelerator may change along the axis."""
    ordered = sorted(series, key=lambda row: 0 if math.isnan(row["level"]) else row["level"])
    found = defaultdict(list)
    for (of, kind), group in itertools.groupby(ordered, lambda row: (row["subject"], kind_of(row))):
        run = list(group)
        if kind in (OFFLOAD, KEEP):
            found[of].append(Stretch(kind, _where(run, ordered), run))
    return found


def _where(run: Sequence[Row], series: Sequence[Row]) -> str:
    axis = run[0]["axis"]
    if not axis or (len(run) == len(series) and series[1:]):
        return ""
    first, last = (
        naming.on_axis(row["experiment"], axis, row["level"]) for row in (run[0], run[-1])
    )
    if first == last:
        return f"at {first}"
    if run[0] is series[0]:
        return f"up to {last}"
    end = "up" if run[-1] is series[-1] else f"to {last}"
    return f"from {first} {end}"


def _limits(statement: Statement) -> Iterator[str]:
    rows = statement.rows
    modes = describe(rows[0]["experiment"]).modes
    chosen = {
        called: {
            naming.setting(row["experiment"], row[f"{side}_levels"])
            for row in rows
            if row["placement"] != "host" and (row[f"{side}_tried"] > 1 or modes)
        }
        for side, called in (("nic", "The card"), ("host", "The host"))
    }
    card, host = chosen.values()
    if len(card) > 1 or len(host) > 1:
        yield "Each side is at its best setting."
    elif card != host:
        for called, each in chosen.items():
            yield from (f"{called} is at its best setting ({best})." for best in each if best)
    freed = [row["cores_freed"] for row in rows if row["cores_freed_low"] > 0]
    if freed and statement.kind == OFFLOAD:
        yield f"That frees {words.cores(freed)} host cores."
    for proof, accelerator in sorted({(row["proof"], row["accelerator"]) for row in rows})[:1]:
        if proof and accelerator:
            yield words.proof(proof, accelerator)
    if any(all(row["equivalent"] for row in each.rows) for each in statement.stretches):
        yield f"A gain within a factor of {rows[0]['margin']:g} counts as small."
    if any(row["basis"] == "single run" for row in rows):
        yield "This rests on a single run."


def table(run: Run, best: Sequence[Row], label: Label = str) -> Iterator[dict[str, object]]:
    """The rows of answer.csv: a sentence each, in the order to read them."""
    for sentence in context(run, label):
        yield {"sentence": sentence}
    for answer in answers(run, best, label):
        for kind in LEADS:
            for each in answer.of(kind):
                sentence = "".join(each.parts) + each.warning
                yield {"subject": answer.subject, "advice": kind, "sentence": sentence}
        for sentence in answer.rest():
            yield {"subject": answer.subject, "sentence": sentence}


COLUMNS: dict[str, type] = dict.fromkeys(["subject", "advice", "sentence"], str)
