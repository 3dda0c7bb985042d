"""What limited a rate, with the evidence for it."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

ONE_CORE, ALL_CORES, ACCELERATOR = "one core", "all cores", "accelerator"
CLIENT, LINK, OFFERED_LOAD = "client", "link", "offered load"
ROUND_TRIP, UNKNOWN = "round trip", "unknown"

#: What each limit means.
MEANINGS = {
    ONE_CORE: (
        "One core of the device was fully busy, with a worker or with the kernel’s handling of "
        "one network queue."
    ),
    ALL_CORES: "Every core of the device was busy.",
    ACCELERATOR: "The device’s cores waited for its accelerator.",
    CLIENT: "A client was fully busy, and the device was not.",
    LINK: "A link was full, or a card between the client and the device could forward no more.",
    OFFERED_LOAD: "The device served all that it was offered.",
    ROUND_TRIP: "There were too few connections to keep the client or the device busy.",
    UNKNOWN: "The counters do not show the limit, or the trial recorded no counters.",
}
#: With these limits, the device itself can do no more at this setting.
OF_THE_DEVICE = (ONE_CORE, ALL_CORES, ACCELERATOR)
#: A point has a limit if at least this share of its trials have it.
_MIN_AGREEMENT = 2 / 3


class Limit(NamedTuple):
    """What limited the rate of one trial or point. The fields are also columns of the tables."""

    limit: str = UNKNOWN
    #: What shows it and what to do about it, in whole sentences.
    limit_evidence: str = ""
    #: Whether something else held the device back, so that its own rate is at least the measured one.
    at_least: bool = False

    @property
    def observation(self) -> str:
        """What the counters showed: the first sentence of the evidence, which has no remedy."""
        first, stop, _ = self.limit_evidence.partition(". ")
        return first + stop.strip()


#: The limit of a trial that has no counters, such as an imported one.
UNKNOWN_LIMIT = Limit()


def agreed(limits: Sequence[Limit]) -> Limit:
    """Return the limit of a point from those of its trials, with a typical trial's evidence."""
    at_least = 2 * sum(each.at_least for each in limits) >= len(limits) > 0
    counts = Counter(each.limit for each in limits).most_common()
    if not counts:
        return UNKNOWN_LIMIT
    name, count = counts[0]
    if count < _MIN_AGREEMENT * len(limits):
        listed = ", ".join(f"{name} in {count}" for name, count in counts)
        return Limit(UNKNOWN, f"The trials disagree on their limit: {listed}.", at_least)
    alike = [each for each in limits if each.limit == name]
    typical = [each for each in alike if each.at_least == at_least] or alike
    return typical[len(typical) // 2]._replace(at_least=at_least)


def of_capacity(limits: Sequence[Limit]) -> Limit:
    """Return the limit of a capacity from those of its searches.

    If even one search ended early, the mean is a lower bound, and that search says why.
    """
    found = agreed(limits)
    early = [each for each in limits if each.at_least]
    if found.at_least or not early:
        return found
    count = f"In {len(early)} of {len(limits)} searches, the device did not reach its limit."
    return Limit(UNKNOWN, f"{count} {early[-1].limit_evidence}", at_least=True)
