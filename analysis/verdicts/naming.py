"""What a reader is told that a card, an experiment, a workload and a warning are called."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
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
    return words.clipped(next(filter(None, processors), ""), 80)


def title(run: Run, experiment: str) -> str:
    """An experiment on modes is named after the one that it is about, which may not have run."""
    description = describe(experiment)
    if modes := description.modes:
        summary = run.summary(experiment)
        if set(summary[summary["n"] > 0][modes.factor]) == {modes.software[0]}:
            return f"{words.capital(modes.software[0])} mode only ({description.title} was not measured)"
    return description.title


def unmeasured(run: Run, experiment: str) -> list[str]:
    """The levels that were tried, and that have no valid trial on any device."""
    tidy = run.tidy(experiment).query("variant == ''")
    valid = tidy[tidy["status"] == "ok"]
    return [
        words.point({name: level})
        for name, kind in describe(experiment).factors.items()
        if kind is str and name != "operation" and len(valid)
        for level in sorted(set(tidy[name]) - set(valid[name]) - {"", SOFTWARE})
    ]


def workloads(rows: Sequence[Mapping[str, Any]]) -> list[str]:
    """For each row of one experiment, the levels that tell it from the others, in words."""
    description = describe(rows[0]["experiment"])
    own = [
        {
            name: at
            for name, at in row["levels"].items()
            if name in description.factors and name != row["axis"]
        }
        for row in rows
    ]
    seen = defaultdict(set)
    for name, level in (item for levels in own for item in levels.items()):
        seen[name].add(level)
    return [
        " ".join(
            filter(
                None,
                (
                    _word(rows[0]["experiment"], name, level)
                    for place, (name, level) in enumerate(levels.items())
                    if (not place or len(seen[name]) > 1 or name == "operation")
                    and level != SOFTWARE
                ),
            )
        )
        for levels in own
    ]


def _word(experiment: str, name: str, level: Any) -> str:
    known = names.OPERATIONS if name == "operation" else names.NAMES
    phrases = describe(experiment).phrases
    if name in phrases or f"{name}={level}" in phrases or isinstance(level, str):
        return phrase(experiment, name, known.get(level, level))
    return f"at {words.point({name: level})}"


def setting(experiment: str, levels: Mapping[str, Any]) -> str:
    """Such as `pka, workers 16`. A level that asks for nothing, such as one process, is left out."""
    return ", ".join(
        phrase(experiment, name, level) if isinstance(level, str) else words.point({name: level})
        for name, level in levels.items()
        if level not in (SOFTWARE, 1)
    )
