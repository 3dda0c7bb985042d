"""The advice table's points, grouped as the documents speak of them."""

import itertools
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from analysis import advice_terminal, verdicts, words
from analysis.advice import KEEP, OFFLOAD, UNCLEAR
from analysis.advice_terminal import Line
from paper.sources import Rows, Sources, rows

DEPENDS = "depends"


@dataclass(frozen=True)
class Case:
    """One goal of one experiment on one device."""

    subject: str
    experiment: str
    goal: str
    points: Rows
    lines: Sequence[Line]

    @property
    def counts(self) -> Counter[str]:
        return Counter(point["advice"] for point in self.points)

    @property
    def answer(self) -> str:
        """The one clear answer that its points get, if there is only one."""
        clear = [advice for advice in (OFFLOAD, KEEP) if self.counts[advice]]
        return DEPENDS if clear[1:] else clear[0] if clear else UNCLEAR

    @property
    def partly(self) -> bool:
        """Whether some points do not show that answer clearly."""
        return self.answer in (OFFLOAD, KEEP) and UNCLEAR in self.counts

    @property
    def single(self) -> int:
        return sum(point["basis"] == "single run" for point in self.points)

    @property
    def flags(self) -> list[str]:
        return sorted({flag for point in self.points for flag in point["flags"].split()})


def cases(sources: Sources) -> list[Case]:
    as_text = advice_terminal.read(verdicts.path(sources.run, "advice"))
    order = {name: place for place, name in enumerate(sources.devices("nic", "server"))}

    def key(pair: tuple[dict[str, str], object]) -> tuple[str, int, str, int, str]:
        point = pair[0]
        place = sources.run.experiments.index(point["experiment"])
        device = order.get(point["device"], len(order))
        # A host's modes are kept apart, since one may use a card and another only the kernel.
        mode = point["accelerator"] if point["placement"] == "host" else ""
        return mode, device, point["placement"], place, point["goal"]

    found = []
    pairs = sorted(zip(rows(sources.advice), as_text, strict=True), key=key)
    for _, group in itertools.groupby(pairs, key):
        points, texts = zip(*group, strict=True)
        first = points[0]
        subject = sources.label(first["device"], first["placement"])
        if first["placement"] == "host":
            subject = f"{subject} with {words.clipped(first['accelerator'])}"
        lines = advice_terminal.condense(texts)
        found.append(Case(subject, first["experiment"], first["goal"], list(points), lines))
    return found
