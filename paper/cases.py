"""The advice table's points, grouped as the documents speak of them."""

import itertools
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from analysis.tables import words
from analysis.verdicts import answers
from analysis.verdicts.answers import DEPENDS, KEEP, OFFLOAD, UNCLEAR, Line, Point
from paper.sources import Rows, Sources, rows


@dataclass(frozen=True)
class Case:
    """One goal of one experiment on one device."""

    subject: str
    experiment: str
    #: With a sweep beside the study's own points named, as in `latency with more workers`.
    goal: str
    points: Rows
    lines: Sequence[Line]

    @property
    def aside(self) -> bool:
        return bool(self.points[0]["aside"])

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


def cases(sources: Sources) -> list[Case]:
    order = {name: place for place, name in enumerate(sources.devices("nic", "server"))}

    def key(point: Point) -> tuple[str, int, str, int, str, str]:
        place = sources.run.experiments.index(point["experiment"])
        device = order.get(point["device"], len(order))
        # A host's modes are kept apart, since one may use a card and another only the kernel.
        mode = point["accelerator"] if point["placement"] == "host" else ""
        return mode, device, point["placement"], place, point["aside"], point["goal"]

    found = []
    for _, group in itertools.groupby(sorted(rows(sources.advice), key=key), key):
        first, *_ = points = list(group)
        subject = sources.label(first["device"], first["placement"])
        if first["placement"] == "host":
            subject = f"{subject} with {words.clipped(first['accelerator'])}"
        goal = f"{first['goal']} {first['aside']}".rstrip()
        found.append(Case(subject, first["experiment"], goal, points, answers.condense(points)))
    return found
