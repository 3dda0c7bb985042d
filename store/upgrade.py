"""Brings what an earlier release stored into today's form. No other module knows the older forms.

Stored files are never rewritten: the upgrade happens in memory, each time they are read.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from store.records import Level, Record


@dataclass(frozen=True)
class UpgradedRecord(Record):
    """A record in today's form, which keeps the name of the file that it was read from."""

    stored: Record = field(kw_only=True)

    @property
    def trial(self) -> str:
        return self.stored.trial


def upgrade_record(stored: Record, factors: Collection[str], added: Mapping[str, Level]) -> Record:
    """Return the record with every factor, parameter and piece of evidence that today's have.

    `factors` are the experiment's factors today. `added` gives, for each factor or parameter that
    the experiment has gained, the level that records without it ran with.
    """
    levels, parameters = dict(stored.factors), dict(stored.parameters)
    for name, level in added.items():
        if name in factors:
            levels.setdefault(name, parameters.pop(name, level))
        else:
            parameters.setdefault(name, level)
    evidence = {**_implied_evidence(stored), **stored.evidence}
    if (levels, parameters, evidence) == (stored.factors, stored.parameters, stored.evidence):
        return stored
    changes: dict[str, Any] = {"factors": levels, "parameters": parameters, "evidence": evidence}
    changes["stored"] = as_stored(stored)
    return UpgradedRecord(**vars(stored) | changes)


def as_stored(record: Record) -> Record:
    """Return the record as its file has it."""
    return record.stored if isinstance(record, UpgradedRecord) else record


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
    return implied
