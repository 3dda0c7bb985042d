"""Did a trial use the accelerator that its label names, and no other? And how well is that proven?"""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import Any

from experiments.reading import Doubt, Reading, failed
from experiments.tools import grades
from experiments.tools.openssl import instructions
from store.records import Record, Row

#: CPU time is rounded down to this.
_TICK_S = 0.01
_MODULE_FOLDER = re.compile(r"/(engines[^/]*|ossl-modules)/[^/]+$")


def problems(record: Record) -> tuple[str, ...]:
    masked = record.evidence.get("masked_by_profile")
    return _load_problems(record) + (instructions.problems(record, "masked") if masked else ())


def looked(record: Record) -> defaultdict[str, list[str]]:
    """What look.sh printed, by each line's first word."""
    step = record.steps.get("loaded")
    seen = defaultdict(list)
    for line in step.stdout.splitlines() if step else ():
        kind, _, what = line.partition(" ")
        seen[kind].append(what)
    return seen


def graded(record: Record, reading: Reading, operations: float) -> Reading:
    """A server's reading with the grade of its accelerator, which had `operations` to sign."""
    role = "server" if record.placement == "host" else "nic"
    busy_s = record.evidence.get("cpu", {}).get(role, {}).get("busy_s")
    counted = growth(counter(record, "before"), counter(record, "after"))
    rows = (
        grade(record, row, share(counted, operations), gain(record, "sign", operations, busy_s))
        for row in reading.rows
    )
    return replace(reading, rows=tuple(rows))


def grade(record: Record, row: Row, counted_share: float | None, gained: float | None) -> Row:
    name = record.evidence.get("accelerators", {}).get("asked", "none")
    if name == "none":
        return row
    row = replace(row, proof=grades.grade(counted_share, gained))
    if counted_share is None or counted_share >= 1 - grades.SHARE:
        return row
    # No figure, so that a point's repetitions all say the same.
    part = "only part" if counted_share > grades.SHARE else "next to none"
    said = f"The counter of {name} shows {part} of this work; software may have done the rest."
    return Doubt("accelerator-share", said).marked(row)


def counter(record: Record, when: str) -> str:
    step = record.steps.get(f"counter-{when}")
    return step.stdout.strip() if step else ""


def growth(before: str, after: str) -> int | None:
    return int(after) - int(before) if before.isdecimal() and after.isdecimal() else None


def share(counted: int | None, operations: float) -> float | None:
    return counted / operations if counted is not None and operations > 0 else None


def gain(record: Record, metric: str, work: float, cpu_s: float | None) -> float | None:
    """The work for each CPU second, over what `software.note` found for software."""
    software = record.evidence.get("software_per_cpu_s", {}).get(metric)
    if not software or cpu_s is None:
        return None
    return float(work / (cpu_s + _TICK_S) / software)


def _load_problems(record: Record) -> tuple[str, ...]:
    seen = looked(record)
    if not seen["process"]:
        return ("the program was not seen running, so what it had loaded is unproven",)
    if seen["hidden"]:
        return ("the program's memory map could not be read, so what it had loaded is unproven",)

    asked = record.evidence["accelerators"]["asked"]
    offered = record.evidence["accelerators"]["offered"]
    wanted = offered.get(asked)
    unasked = [
        path
        for path in seen["library"]
        if (_is_plugin(path) or any(_is(path, each) for each in offered.values()))
        and not (wanted and _is(path, wanted))
    ]
    if wanted is None:
        patterns = [pattern for each in offered.values() for pattern in each["open_files"]]
        unasked += _matching(seen["open"], patterns)
        return failed((not unasked, f"a software trial had {', '.join(unasked)} loaded"))
    if not any(_is(path, wanted) for path in seen["library"]):
        hint = f" (if it is a link to {unasked[0]}, give that as its `library`)" if unasked else ""
        absent = f"{wanted['library']} was not in the process"
        return (f"the accelerator {asked} did not load: {absent}{hint}",)
    return failed(
        (not unasked, f"{', '.join(unasked)} was loaded beside the accelerator {asked}"),
        (
            not wanted["open_files"] or _matching(seen["open"], wanted["open_files"]),
            f"the accelerator {asked} shows no use: {' or '.join(wanted['open_files'])} was not open",
        ),
    ) + tuple(_counter_problems(record, asked) if wanted["counter"] else ())


def _is(path: str, accelerator: dict[str, Any]) -> bool:
    """`x.so` is often a link to a file such as `libx.so.1.0`, which is what the kernel shows."""
    names = filter(None, [accelerator["library"], accelerator.get("linked_to")])
    return _stem(path) in map(_stem, names)


def _stem(path: str) -> str:
    return path.rpartition("/")[2].partition(".so")[0].removeprefix("lib")


def _is_plugin(path: str) -> bool:
    """Libraries that a program links are called lib*; what else is mapped was loaded by name."""
    by_name = not path.rpartition("/")[2].startswith(("lib", "ld")) and "/gconv/" not in path
    return by_name or bool(_MODULE_FOLDER.search(path))


def _matching(paths: list[str], patterns: list[str]) -> list[str]:
    return [path for path in paths if any(fnmatchcase(path, pattern) for pattern in patterns)]


def _counter_problems(record: Record, name: str) -> Iterator[str]:
    before, after = counter(record, "before"), counter(record, "after")
    if not (before.isdecimal() and after.isdecimal()):
        yield f"the counter of the accelerator {name} gave no number: {after[:60]!r}"
    elif int(after) <= int(before):
        yield f"the accelerator {name} shows no use: its counter went from {before} to {after}"
