"""Brings what an earlier release stored into today's form. No other module knows the older forms.

Stored files are never rewritten: `RunFolder` upgrades records and launches as it reads them. A
field that an older file merely lacks, as in every older manifest, gets its default in `records`.

A digest cannot be upgraded, since it covers things that were not stored. So the two digests, of a
launch's plan and of a record's conditions, are compared here.
"""

import json
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, fields, replace
from pathlib import Path
from typing import Any, NamedTuple

from store.conditions import Conditions, facts_differ
from store.files import CHECKSUM_LENGTH
from store.records import (
    Facts,
    Launch,
    Level,
    Manifest,
    Record,
    RecordName,
    TrialCount,
    canonical,
    digest,
)

#: The entries of a launch's `config`, beside its sweep, that decide what it is to measure.
_PLAN_KEYS = ("effort", "precision", "cap", "budget_s", "inventory", "profiles", "control")


class Gained(NamedTuple):
    """What an experiment has gained since a release, each with the level that older records had."""

    factors: Mapping[str, Level] = {}
    parameters: Mapping[str, Level] = {}
    #: The factors that only some points have, each with the levels by which such a point is known.
    only_at: Mapping[str, Mapping[str, Level]] = {}

    def factors_at(self, point: Mapping[str, Any]) -> dict[str, Level]:
        """Return the gained factors with the levels that they had at one point."""
        return {
            name: level if self.only_at.get(name, {}).items() <= point.items() else None
            for name, level in self.factors.items()
        }


_gained_by: Callable[[str], Gained] = lambda experiment: Gained()  # noqa: E731


def look_up_gains_with(lookup: Callable[[str], Gained]) -> None:
    """Set the function that says what an experiment has gained. The store knows no experiment."""
    global _gained_by
    _gained_by = lookup


@dataclass(frozen=True)
class _Additions:
    """What an upgrade put into a record."""

    factors: Mapping[str, Level]
    parameters: Mapping[str, Level]
    evidence: Mapping[str, Any]
    #: Those of the factors that were stored as parameters.
    promoted: Mapping[str, Level]


@dataclass(frozen=True, eq=False)
class _UpgradedRecord(Record):
    """An older record in today's form. It keeps the name of the stored record, and equals it."""

    additions: _Additions = field(kw_only=True, repr=False)

    @property
    def name(self) -> RecordName:
        return stored_form(self).name

    @property
    def label(self) -> str:
        return stored_form(self).label

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Record) and stored_form(self) == stored_form(other)


def upgrade_record(record: Record) -> Record:
    """Return the record with every factor, parameter and piece of evidence that today's have."""
    gained = _gained_by(record.experiment)
    factors = _lacking(gained.factors_at(record.factors), record.factors)
    parameters = _lacking(gained.parameters, record.parameters)
    evidence = _lacking(_implied_evidence(record), record.evidence)
    if not (factors or parameters or evidence):
        return record
    promoted = {name: record.parameters[name] for name in factors if name in record.parameters}
    factors |= promoted
    upgraded: dict[str, Any] = {
        "factors": {**record.factors, **factors},
        "parameters": _lacking(record.parameters, promoted) | parameters,
        "evidence": {**evidence, **record.evidence},
        "additions": _Additions(factors, parameters, evidence, promoted),
    }
    return _UpgradedRecord(**vars(record) | upgraded)


def stored_form(record: Record) -> Record:
    """Return the record without what an upgrade added, so that a copy is stored as it was."""
    if not isinstance(record, _UpgradedRecord):
        return record
    added = record.additions
    content = {each.name: getattr(record, each.name) for each in fields(Record)}
    content["factors"] = _without(record.factors, added.factors)
    content["parameters"] = {**added.promoted, **_without(record.parameters, added.parameters)}
    content["evidence"] = _without(record.evidence, added.evidence)
    return Record(**content)


def _implied_evidence(record: Record) -> dict[str, Any]:
    """Return the evidence that version 0.1.0 did not record, since it was always the same."""
    implied: dict[str, Any] = {}
    if "wrk" in record.steps:
        # It kept only wrk's own latencies, which include samples that wrk makes up.
        implied["latencies"] = "wrk-filled"
    if "iperf3" in record.steps and "duration_s" in record.parameters:
        # Its only load was one TCP flow from the client.
        implied["flow"] = {"duration_s": record.parameters["duration_s"]}
    if "cpuinfo" in record.steps:
        implied["openssl"] = ""  # The version is unknown.
    if "iperf3" in record.steps:
        implied["drain_s"] = 2  # It allowed every host the same time to empty its queues.
    if record.experiment == "vpn" and record.steps:
        implied["tunnel"] = {}  # The point's factors say all that the tunnel was asked for.
    if record.experiment == "radius" and "load" in record.steps:
        requests, rate = record.parameters.get("requests"), record.factors.get("rate")
        implied["load"] = {"requests": requests, "rate": rate}
    if "tls_asked" in record.evidence:
        # An earlier release left the cipher of a search empty, since there was only one.
        implied["connection"] = {**record.evidence["tls_asked"], "cipher": "aes-256-gcm"}
    return implied


def was_measured_under(
    conditions: Conditions, record: Record, recorded_facts: Mapping[str, Facts]
) -> bool:
    """Return whether a record's digest stands for these conditions. `recorded_facts` are its hosts'.

    An earlier release gathered fewer facts and had other parameters, and so made another digest of
    the same conditions. That digest is made again here, from what the record stored.
    """
    if record.parameters != conditions.parameters:
        return False
    as_then = replace(conditions, parameters=stored_form(record).parameters)
    if as_then.digest == record.conditions:
        return True
    same_hosts = recorded_facts.keys() == conditions.facts.keys() and not any(
        facts_differ(facts, conditions.facts[host]) for host, facts in recorded_facts.items()
    )
    return same_hosts and replace(as_then, facts=recorded_facts).digest == record.conditions


def upgrade_launches(launches: Sequence[Launch], manifest: Callable[[], Manifest]) -> list[Launch]:
    """Return one experiment's launches, each with the count of trials that 0.1.0 did not note."""
    upgraded = []
    for launch in launches:
        if "trials" not in launch.config:
            devices = sum(device.role != "client" for device in manifest().devices.values())
            repetitions = sum(point["repetitions"] for point in launch.config.get("sweep", ()))
            first = min(each.number for each in launches if each.series == launch.series)
            trials = TrialCount(0, devices * repetitions, exact=False, since_launch=first)
            launch = replace(launch, config={**launch.config, "trials": asdict(trials)})
        upgraded.append(launch)
    return upgraded


def plan_digest(experiment: str, config: Mapping[str, Any]) -> str:
    """Return a launch's `plan`: a digest of what its `config` asks to be measured.

    Unset settings, and gained factors at their older level, are left out. So the digest of a plan
    stays the same from one release to the next.
    """
    gained = _gained_by(experiment)
    points = sorted(
        canonical(_without(point, {**gained.factors_at(point), **gained.parameters}))
        for point in config["sweep"]
    )
    return digest([{key: config[key] for key in _PLAN_KEYS if config.get(key)}, points])


def has_same_plan(stored: Launch, proposed: Launch) -> bool:
    """Return whether a stored launch was to measure what the proposed one is to."""
    if "profiles" in stored.config:
        return stored.plan == proposed.plan
    # Version 0.1.0 did not keep its profiles, and its digest covers fields that have since grown.
    config = {**stored.config, "profiles": proposed.config["profiles"]}
    return plan_digest(stored.experiment, config) == proposed.plan


def listed_checksums(run: Path) -> dict[str, str]:
    """Return the checksums of the files that an earlier release built, or that a bundle came with."""
    listed = {}
    with suppress(OSError):
        for line in (run / "SHA256SUMS").read_text("utf-8", "replace").splitlines():
            checksum, _, file = line.partition("  ")
            listed[file] = checksum[:CHECKSUM_LENGTH]
    for stamp in run.glob("logs/stamps/*/[!.]*"):
        with suppress(OSError, ValueError, KeyError, TypeError):
            listed.update(json.loads(stamp.read_bytes())["files"])
    return listed


def _lacking(wanted: Mapping[str, Any], present: Mapping[str, Any]) -> dict[str, Any]:
    """Return the entries of `wanted` whose key is not in `present`."""
    return {key: value for key, value in wanted.items() if key not in present}


def _without(entries: Mapping[str, Any], unwanted: Mapping[str, Any]) -> dict[str, Any]:
    """Return the entries that `unwanted` does not have with the same value."""
    return {key: value for key, value in entries.items() if (key, value) not in unwanted.items()}
