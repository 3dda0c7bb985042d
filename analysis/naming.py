"""What a reader is told that a card, an experiment, a workload and a setting are called.

Shipped factors, levels and metrics get their proper names. A user's own stay as they were written.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml

from analysis import algorithms, words
from analysis.results import SOFTWARE, Result
from analysis.run import Run
from experiments.registry import describe, is_shipped
from store.records import Level

_PROFILES = Path(__file__).resolve().parents[1] / "hosts" / "profiles"


def factor(experiment: str, name: str) -> str:
    """Return the name of a factor or a label, such as `TLS version`."""
    known = algorithms.FACTORS if is_shipped(experiment) else {}
    return known.get(name, words.setting(name))


def metric(experiment: str, name: str) -> str:
    """Return the name of a metric, such as `99th-percentile latency`."""
    known = algorithms.METRICS if is_shipped(experiment) else {}
    return known.get(name, name.replace("_", " "))


def level(experiment: str, name: str, value: Any) -> str:
    """Return a level as it stands beside its factor's name, such as `SHA-256`, `1.3` or `1 KiB`."""
    if name == "packet_size" and isinstance(value, str) and value.isdecimal():
        value = int(value)  # A column that also holds `imix` is text.
    return known_levels(experiment, name).get(str(value)) or words.level(name, value)


def known_levels(experiment: str, name: str) -> Mapping[str, str]:
    """Return the names of a shipped factor's levels, in the order in which to show them."""
    return algorithms.LEVELS.get(name, {}) if is_shipped(experiment) else {}


def phrase(experiment: str, name: str, value: Any) -> str:
    """Return a level so that it can stand alone, such as `SHA-256`, `TLS 1.3` or `4 workers`."""
    text, noun = level(experiment, name, value), factor(experiment, name)
    known = algorithms.PHRASES if is_shipped(experiment) else {}
    if template := known.get(f"{name}={text.lower()}", known.get(name)):
        return template.format(text)
    if name == "size" or not words.is_bare(text):
        return text
    if is_shipped(experiment) and noun.endswith("s"):
        return f"{text} {_singular(noun) if value == 1 else noun}"
    return f"{noun} {text}"


def point(experiment: str, levels: Mapping[str, Any]) -> str:
    """Return a point's levels in words, such as `SHA-256, hashing, 1 KiB`."""
    if not is_shipped(experiment):
        return words.point(levels)
    named = {name: at for name, at in levels.items() if at not in (None, "", SOFTWARE)}
    return ", ".join(phrase(experiment, name, at) for name, at in named.items())


def heading(experiment: str, text: str) -> str:
    """Return a name for the start of a line. Only a plain word of ours gets a capital."""
    first = text.partition(" ")[0].rstrip(",")
    is_plain_word = first.islower() and first.replace("-", "").isalpha() and first != "wrk"
    return words.capital(text) if is_shipped(experiment) and is_plain_word else text


def explanation(accelerator: str) -> str:
    """Return the sentence that says what a shipped accelerator is, or "" for any other."""
    name = algorithms.LEVELS["accelerator"].get(accelerator, accelerator)
    meaning = algorithms.ACCELERATORS.get(accelerator)
    return f"{name.partition(' ')[0]} is {meaning}." if meaning else ""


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
        is_unusual = usual.get(name) is not None or any(name in it.implied for it in results)
        return always or is_unusual or len(seen[name]) > 1 or f"{name}={level}" in phrases

    def in_words(point: Sequence[tuple[str, Level]]) -> str:
        found = (
            (_level_in_words if position else _first_level_in_words)(experiment, name, level)
            for position, (name, level) in enumerate(point)
            if (position == 0 or is_telling(name, level)) and level != SOFTWARE
        )
        return " ".join(filter(None, found))

    return [in_words(point) for point in points]


def axis_level(result: Result) -> str:
    """Return a result's level on its axis in words, such as `9,500 requests a second`."""
    phrases = result.description.phrases
    if phrases.get(result.axis, "").startswith("{}"):
        phrase = phrases.get(f"{result.axis}={result.axis_level}", phrases[result.axis])
        return phrase.format(words.level(result.axis, result.axis_level))
    return _quantity(result.axis, result.axis_level)


def setting(result: Result) -> str:
    """Return a result's setting in words, such as `PKA, 16 workers`. Plain levels are left out."""
    levels: Mapping[str, Any] = result.setting
    return ", ".join(
        phrase(result.experiment, name, at) if isinstance(at, str) else _quantity(name, at)
        for name, at in levels.items()
        if at not in (SOFTWARE, 1)
    )


def _phrase(experiment: str, name: str, level: Level) -> str:
    """Return the experiment's phrase for a level. Without one, a number keeps its factor's name."""
    phrases = describe(experiment).phrases
    bare = "{}" if str(level)[0].isalpha() else f"{name}={{}}"
    return phrases.get(f"{name}={level}", phrases.get(name, bare)).format(level)


def _first_level_in_words(experiment: str, name: str, value: Any) -> str:
    """A workload begins with a noun, such as `bare metal`, where the level has one."""
    has_noun = is_shipped(experiment) and f"{name}={value}" in algorithms.PHRASES
    return (phrase if has_noun else _level_in_words)(experiment, name, value)


def _level_in_words(experiment: str, name: str, value: Any) -> str:
    phrases, text = describe(experiment).phrases, level(experiment, name, value)
    if (template := phrases.get(f"{name}={value}", phrases.get(name))) is not None:
        # A size brings its own unit.
        return template.replace("{} B", "{}" if text.endswith("B") else "{} B").format(text)
    if isinstance(value, str):
        return phrase(experiment, name, value)
    if name == "size":
        return f"at {text}"
    is_worded = is_shipped(experiment) and name in algorithms.PHRASES
    return f"with {phrase(experiment, name, value) if is_worded else _quantity(name, value)}"


def _quantity(name: str, level: float) -> str:
    """Return a numeric level in words, such as `1 KiB`, `8 connections` or `a rate of 1,500`."""
    amount, noun = words.level(name, level), words.setting(name)
    if name == "size":
        return amount
    if not noun.endswith("s"):
        return f"a {noun} of {amount}"
    if level != 1:
        return f"{amount} {noun}"
    return f"one {_singular(noun)}"


def _singular(noun: str) -> str:
    return noun.removesuffix("es" if noun.endswith("sses") else "s")
