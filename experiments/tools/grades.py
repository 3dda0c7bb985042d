"""How well a trial proves that an accelerator did its work. Software has no grade."""

from collections.abc import Iterable

COUNTED, INFERRED, LOADED = "counted", "inferred", "loaded"
#: A counter matches the work if it is within this share of it.
SHARE = 0.1
#: Work for each CPU second is beyond software from this many times the software's.
BEYOND = 3

#: Strongest first, each with what a reader is told.
WORDS = {
    COUNTED: f"counted: its counter matches the work within {SHARE:.0%}",
    INFERRED: f"inferred: it did at least {BEYOND} times the software's work per CPU second",
    LOADED: "unproven: it was only loaded, and software may have done the work",
}


def grade(counted_share: float | None = None, gain: float | None = None) -> str:
    """`counted_share` is the counter's growth over the work done, and `gain` the work for each CPU
    second over the software's. None is unknown. A counter that falls short outweighs any gain."""
    if counted_share is not None and counted_share <= 1 + SHARE:
        return COUNTED if counted_share >= 1 - SHARE else LOADED
    return INFERRED if gain is not None and gain >= BEYOND else LOADED


def weakest(grades: Iterable[object]) -> str:
    """The grade of a mean or a ratio, from those of its parts; "" if none has one."""
    found = set(grades)
    return next((each for each in reversed(WORDS) if each in found), "")


def sentence(grade: str, accelerator: str = "the accelerator") -> str:
    return f"The use of {accelerator} is {WORDS[grade]}." if grade else ""
