"""What a reader is told that a card, an experiment, a workload and a warning are called."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml

from analysis.run import Run, describe
from analysis.tables import names, words
from analysis.verdicts.cells import SOFTWARE
from analysis.verdicts.workloads import phrase

_PROFILES = Path(__file__).resolve().parents[2] / "hosts" / "profiles"
_CAUSES = {
    "signing-rate": "More connections than the device can sign for",
    "link-rate": "More traffic than the link carries",
    "cipher-speed": "More traffic than the cipher can encrypt",
    "timeout": "Slow replies were cut off",
    "client-limit": "The client may have been the limit",
    "equal-shortfall": "Both sides fell short alike",
    "gcm-version": "The two sides timed different work",
    "unlike-setup": "The two sides were set up differently",
    "no-scaling": "More workers did not help one side",
    "accelerator-share": "An accelerator did only part of the work",
    "offload": "The card counted only part of the traffic",
    "software": "An accelerator may have done the work of software",
    "limit": "The generator or the link was the limit",
    "pacing": "The load came in bursts",
    "littles-law": "Latency and rate do not agree",
    "doubtful-log": "A tool’s output shows trouble",
    "drift": "Results drifted during the run",
    "outlier": "Some repetitions lie far from the others",
    "busy-host": "Other work was running",
    "at-least": "A capacity is only a lower bound",
    "short-steps": "A search’s steps were short",
}


def cause(check: str) -> str:
    """What a check doubts."""
    return _CAUSES.get(check, words.capital(words.clipped(check, 60).replace("-", " ")))


def product(run: Run, name: str) -> str:
    """Its profile's title, or failing that its processor. Empty if the run knows neither."""
    device = run.manifest.devices[name]
    shipped = {path.stem: path for path in _PROFILES.glob("*.yaml") if path.stem != "generic"}
    if device.title or device.profile in shipped:
        return words.clipped(
            device.title or yaml.safe_load(shipped[device.profile].read_bytes())["title"], 80
        )
    processors = (run.facts(each).get(name, {}).get("cpu") for each in run.experiments)
    processor = words.clipped(next(filter(None, processors), ""), 80)
    return "emulated" if device.emulated and device.role == "nic" else processor


def title(run: Run, experiment: str) -> str:
    """An experiment on modes is named after the one that it is about, which may not have run."""
    description = describe(experiment)
    if modes := description.modes:
        summary = run.summary(experiment)
        if set(summary[summary["n"] > 0][modes.factor]) == {modes.software[0]}:
            return modes.plain_title or f"{description.title}, {modes.software[0]} only"
    return description.title


def unmeasured(run: Run, experiment: str) -> list[str]:
    """The levels that were tried, and that have no valid trial on any device."""
    tidy = run.tidy(experiment).query("variant == ''")
    valid = tidy[tidy["status"] == "ok"]
    return [
        words.point({name: at})
        for name, kind in describe(experiment).factors.items()
        if kind is str and name != "operation" and len(valid)
        for at in sorted(set(tidy[name]) - set(valid[name]) - {"", SOFTWARE})
    ]


def workloads(rows: Sequence[Mapping[str, Any]]) -> list[str]:
    """For each row of one experiment, in words: its first level, those that tell it from the others,
    and those that the experiment has a phrase of their own for, such as resumed sessions."""
    experiment = rows[0]["experiment"]
    description = describe(experiment)
    factors = description.factors
    own = [
        {name: at for name, at in row["levels"].items() if name in factors and name != row["axis"]}
        for row in rows
    ]
    seen = defaultdict(set)
    for name, at in (item for levels in own for item in levels.items()):
        seen[name].add(at)

    def said(levels: Mapping[str, Any]) -> Iterator[str]:
        for place, (name, at) in enumerate(levels.items()):
            telling = len(seen[name]) > 1 or f"{name}={at}" in description.phrases
            if (not place or telling or name == "operation") and at != SOFTWARE:
                yield _word(experiment, name, at)

    return [" ".join(filter(None, said(levels))) for levels in own]


def _word(experiment: str, name: str, at: Any) -> str:
    known = names.OPERATIONS if name == "operation" else names.NAMES
    phrases = describe(experiment).phrases
    if name in phrases or f"{name}={at}" in phrases or isinstance(at, str):
        return phrase(experiment, name, known.get(at, at))
    return f"with {level(name, at)}"


def level(name: str, at: float) -> str:
    """Such as `1 KiB`, `8 connections` or `a rate of 1,500`."""
    said, called = words.level(name, at), words.setting(name)
    if name == "size":
        return said
    if called.endswith("s"):
        return f"{said} {called}" if at != 1 else f"one {re.sub('(?<=ss)es$|s$', '', called)}"
    return f"a {called} of {said}"


def on_axis(experiment: str, name: str, at: float) -> str:
    """With the unit, where the experiment's phrase for the factor puts one after the number."""
    own = describe(experiment).phrases.get(name, "")
    return own.format(words.level(name, at)) if own.startswith("{}") else level(name, at)


def setting(experiment: str, levels: Mapping[str, Any]) -> str:
    """Such as `pka, 16 workers`. A level that asks for nothing, such as one process, is left out."""
    return ", ".join(
        phrase(experiment, name, at) if isinstance(at, str) else level(name, at)
        for name, at in levels.items()
        if at not in (SOFTWARE, 1)
    )
