"""Grades how well a trial proves that an accelerator did its work. Software has no grade."""

from collections.abc import Iterable

from store.records import Record

COUNTED, INFERRED, LOADED = "counted", "inferred", "loaded"
#: A counter matches the work if it is within this share of it.
SHARE = 0.1
#: Work for each CPU second is beyond software from this many times the software's.
BEYOND = 3

#: The grades, strongest first, each with what a reader is told.
WORDS = {
    COUNTED: f"counted: its counter matches the work within {SHARE:.0%}",
    INFERRED: f"inferred: it did at least {BEYOND} times the software's work per CPU second",
    LOADED: "unproven: it was only loaded, and software may have done the work",
}


def grade(counted_share: float | None = None, gain: float | None = None) -> str:
    """Return the grade of a trial. A counter that falls short outweighs any gain.

    `counted_share` is the counter's growth over the work done, and `gain` the work for each CPU
    second over the software's. Either is None where it is unknown.
    """
    if counted_share is not None and counted_share <= 1 + SHARE:
        return LOADED if falls_short(counted_share) else COUNTED
    return INFERRED if gain is not None and gain >= BEYOND else LOADED


def falls_short(counted_share: float) -> bool:
    """Return whether a counter shows too little of the work to match it."""
    return counted_share < 1 - SHARE


def weakest(grades: Iterable[object]) -> str:
    """Return the grade of a mean or a ratio from those of its parts, or "" if none has one."""
    found = set(grades)
    return next((each for each in reversed(WORDS) if each in found), "")


def sentence(grade: str, accelerator: str = "the accelerator") -> str:
    """Return the sentence that tells a reader the grade, or "" if there is none."""
    return f"The use of {accelerator} is {WORDS[grade]}." if grade else ""


def counter_readings(record: Record, name: str) -> tuple[str, str]:
    """Return what the steps `<name>-before` and `<name>-after` printed, or "" for a missing one."""
    steps = (record.steps.get(f"{name}-{when}") for when in ("before", "after"))
    before, after = (step.stdout.strip() if step else "" for step in steps)
    return before, after


def growth(before: str, after: str) -> int | None:
    """Return the difference of two readings of a counter, or None if either is no number."""
    return int(after) - int(before) if before.isdecimal() and after.isdecimal() else None


def counter_growth(record: Record, name: str) -> int | None:
    """Return how much a counter grew over the load, or None if that is unknown."""
    return growth(*counter_readings(record, name))
