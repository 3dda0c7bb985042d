"""Did a trial use the accelerator that its label names, and no other?"""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import Any

from experiments.reading import failed
from store.records import Record

_MODULE_FOLDER = re.compile(r"/(engines[^/]*|ossl-modules)/[^/]+$")


def problems(record: Record) -> tuple[str, ...]:
    step = record.steps.get("loaded")
    seen: dict[str, list[str]] = {"library": [], "open": [], "process": [], "hidden": []}
    for line in step.stdout.splitlines() if step else ():
        kind, _, what = line.partition(" ")
        seen.get(kind, []).append(what)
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
    before, after = (record.steps[f"counter-{when}"].stdout.strip() for when in ("before", "after"))
    if not (before.isdecimal() and after.isdecimal()):
        yield f"the counter of the accelerator {name} gave no number: {after[:60]!r}"
    elif int(after) <= int(before):
        yield f"the accelerator {name} shows no use: its counter went from {before} to {after}"
