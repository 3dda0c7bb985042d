"""A run keeps the rules of its workloads, so that it alone is enough to rebuild their tables.

Like a record, a file is never changed. A correction gets the next number, and the last one holds.
"""

from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path

from experiments.sources import check_name
from experiments.workload.rules import Rules
from store import files
from store.folder import RunFolder


def latest(run: RunFolder) -> dict[str, Rules]:
    paths = {path.name.partition(".")[0]: path for path in _paths(run)}
    for name, path in paths.items():
        check_name(path, name, ())
    return {name: _read(path) for name, path in paths.items()}


def add(run: RunFolder, name: str, rules: Rules) -> None:
    earlier = _paths(run, name)
    if not earlier or _read(earlier[-1]) != rules:
        number = int(earlier[-1].name.split(".")[2]) + 1 if earlier else 1
        files.write(run.raw / f"{name}.workload.{number:04}.json", asdict(rules))


def copy(source: RunFolder, target: RunFolder, scrub: Callable[[str], str]) -> None:
    for name, rules in latest(source).items():
        add(target, name, rules.reworded(scrub))


def _paths(run: RunFolder, name: str = "[!.]*") -> list[Path]:
    return sorted(run.raw.glob(f"{name}.workload.{'[0-9]' * 4}.json"))


def _read(path: Path) -> Rules:
    try:
        return Rules.from_json(files.read(path))
    except (KeyError, TypeError) as error:
        raise files.Damaged(path, f"it holds no workload's rules ({error})") from None
