"""What a reader is told that a card, an experiment, a workload and a setting are called."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml

from analysis import algorithms, words
from analysis.results import SOFTWARE, Result
from analysis.run import Run
from experiments.registry import describe
from store.records import Level

_PROFILES = Path(__file__).resolve().parents[1] / "hosts" / "profiles"


def product(run: Run, host: str) -> str:
    """Return the title of a host's profile, or else its processor, or "" if neither is known."""
    device = run.manifest.devices[host]
    if device.title:
        return words.clipped(device.title, 80)
    for path in _PROFILES.glob("*.yaml"):
        if path.stem == device.profile != "generic":
            return words.clipped(yaml.safe_load(path.read_bytes())["title"], 80)
    if device.emulated and device.role == "nic":
        return "emulated"
    processors = (run.facts(each).get(host, {}).get("cpu") for each in run.experiments)
    return words.clipped(next(filter(None, processors), ""), 80)


def title(run: Run, experiment: str) -> str:
    """Return an experiment's title, which names no mode that has not run."""
    description = describe(experiment)
    if modes := description.modes:
        summary = run.summary(experiment)
        if set(summary[summary["n"] > 0][modes.factor]) == {modes.software[0]}:
            return modes.plain_title or f"{description.title}, {modes.software[0]} only"
    return description.title


def unmeasured(run: Run, experiment: str) -> list[str]:
    """Return the levels that were tried, and that have no valid trial on any device."""
    tidy = run.tidy(experiment).query("variant == ''")
    valid = tidy[tidy["status"] == "ok"]
    return [
        words.point({name: level})
        for name, kind in describe(experiment).factors.items()
        if kind is str and name != "operation" and len(valid)
        for level in sorted(set(tidy[name]) - set(valid[name]) - {"", SOFTWARE})
    ]


def labeller(results: Sequence[Result]) -> Callable[[Result], str]:
    """Return a function that gives a table's `label` for any of one experiment's results.

    A label has the first level, and those that tell these results apart.
    """
    seen: dict[tuple[str, Hashable], set[Level]] = defaultdict(set)
    for result in results:
        levels = result.without(result.axis)
        for name, level in levels:
            seen[name, None].add(level)
        # How a trial ran is named only where the factors do not tell the workloads apart.
        for name, level in result.labels.items():
            seen[name, (result.device, levels)].add(level)
    varied = {name for (name, _), levels in seen.items() if len(levels) > 1}

    def label(result: Result) -> str:
        phrases = [
            _phrase(result.experiment, name, level)
            for position, (name, level) in enumerate(result.series_levels.items())
            if (position == 0 or name in varied) and level != SOFTWARE
        ]
        return " ".join(phrases) or result.experiment

    return label


def workloads(results: Sequence[Result]) -> list[str]:
    """Return each of one experiment's results in the words of a sentence, such as `RSA 2048 signing`.

    They name the first level, those that tell the results apart, and those that the experiment has
    a phrase for, such as resumed sessions.
    """
    experiment, phrases = results[0].experiment, results[0].description.phrases
    points = [result.without(result.axis, *result.implied) for result in results]
    usual = results[0].description.earlier
    seen = defaultdict(set)
    for point in points:
        for name, level in point:
            seen[name].add(level)

    def is_telling(name: str, level: Level) -> bool:
        always = name == "operation" or (name == "size" and not results[0].axis)
        is_unusual = name in usual and any(name in result.implied for result in results)
        return always or is_unusual or len(seen[name]) > 1 or f"{name}={level}" in phrases

    def in_words(point: Sequence[tuple[str, Level]]) -> str:
        found = (
            _level_in_words(experiment, name, level)
            for position, (name, level) in enumerate(point)
            if (position == 0 or is_telling(name, level)) and level != SOFTWARE
        )
        return " ".join(filter(None, found))

    return [in_words(point) for point in points]


def axis_level(result: Result) -> str:
    """Return a result's level on its axis in words, such as `9,500 requests a second`."""
    phrase = result.description.phrases.get(result.axis, "")
    if phrase.startswith("{}"):
        return phrase.format(words.level(result.axis, result.axis_level))
    return _quantity(result.axis, result.axis_level)


def setting(result: Result) -> str:
    """Return a result's setting in words, such as `pka, 16 workers`. Plain levels are left out."""
    levels: Mapping[str, Any] = result.setting
    return ", ".join(
        _phrase(result.experiment, name, at) if isinstance(at, str) else _quantity(name, at)
        for name, at in levels.items()
        if at not in (SOFTWARE, 1)
    )


def _phrase(experiment: str, name: str, level: Level) -> str:
    """Return the experiment's phrase for a level. Without one, a number keeps its factor's name."""
    phrases = describe(experiment).phrases
    bare = "{}" if str(level)[0].isalpha() else f"{name}={{}}"
    return phrases.get(f"{name}={level}", phrases.get(name, bare)).format(level)


def _level_in_words(experiment: str, name: str, level: Any) -> str:
    known = algorithms.OPERATIONS if name == "operation" else algorithms.NAMES
    phrases = describe(experiment).phrases
    if name in phrases or f"{name}={level}" in phrases or isinstance(level, str):
        return _phrase(experiment, name, known.get(level, level))
    return f"with {_quantity(name, level)}"


def _quantity(name: str, level: float) -> str:
    """Return a numeric level in words, such as `1 KiB`, `8 connections` or `a rate of 1,500`."""
    amount, noun = words.level(name, level), words.setting(name)
    if name == "size":
        return amount
    if not noun.endswith("s"):
        return f"a {noun} of {amount}"
    if level != 1:
        return f"{amount} {noun}"
    return f"one {noun.removesuffix('es' if noun.endswith('sses') else 's')}"
