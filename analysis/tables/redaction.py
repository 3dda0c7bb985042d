"""Keeps secrets out of what is written to a run folder, and out of what is read from one."""

import functools
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from experiments.registry import evaluate
from store.errors import UserError
from store.folder import RunFolder
from store.records import Launch, Manifest, Record
from store.secrets import Secrets, variables_set_by


class RedactedFolder(RunFolder):
    """A run folder that redacts all that passes in or out. A file that holds a secret stays as is."""

    def __init__(self, path: Path | str, secrets: Secrets | None = None) -> None:
        """`secrets` are those of the run that is to write. Others are found in the stored files."""
        super().__init__(path)
        self._own_secrets = secrets or Secrets()
        self._unredacted = RunFolder(path)

    @functools.cached_property
    def secrets(self) -> Secrets:
        """The writing run's secrets, and all that the stored inventories and facts hold."""
        found = [Secrets.among(variables, public) for variables, public in self._environments]
        found += [
            Secrets.among(facts.get("environment", {}), self.public)
            for facts in self._unredacted.all_facts()
        ]
        return Secrets.joined([self._own_secrets, *found])

    def had_secrets(self) -> bool:
        """Return whether any launch had secrets. Its digests would then confirm a guess at one."""
        launches = (each for name in self.launched() for each in self.launches(name))
        return bool(self.secrets) or any(each.config.get("withheld") for each in launches)

    @functools.cached_property
    def _environments(self) -> list[tuple[Mapping[str, str], Collection[str]]]:
        """The variables of every host in every inventory here, with those that are now public."""
        stored = self._unredacted
        configs = [each.config for name in stored.launched() for each in stored.launches(name)]
        latest = stored.manifest().config if stored.exists() else {}
        now = dict(_host_entries(latest))
        return [
            (entry.get("environment", {}), now.get(name, entry).get("public", ()))
            for config in (*configs, latest)
            for name, entry in _host_entries(config)
        ]

    @functools.cached_property
    def public(self) -> set[str]:
        """The names of the variables that an inventory declares to be no secret."""
        return {name for _, public in self._environments for name in public}

    def manifest(self) -> Manifest:
        return self._redact_manifest(super().manifest())

    def write_manifest(self, manifest: Manifest) -> None:
        self._unredacted.write_manifest(self._redact_manifest(manifest))

    def record(self, trial: str) -> Record:
        record = super().record(trial)
        # An accelerator's variables stand in no inventory and no facts.
        own = [
            Secrets.among(variables_set_by(step.command), self.public)
            for step in record.steps.values()
        ]
        return _redact_record(record, Secrets.joined([self.secrets, *own]))

    def add(self, record: Record, *, sync: bool = True) -> None:
        super().add(_redact_record(record, self._own_secrets), sync=sync)

    def facts(self, name: str) -> dict[str, Any]:
        return dict(self.secrets.redact_settings(super().facts(name)))

    def add_facts(self, facts: Mapping[str, Any]) -> str:
        return super().add_facts(self._own_secrets.redact_settings(facts))

    def launches(self, experiment: str) -> list[Launch]:
        return [
            replace(launch, config=self.secrets.redact_settings(launch.config))
            for launch in super().launches(experiment)
        ]

    def add_launch(self, launch: Launch) -> None:
        config = self._own_secrets.redact_settings(launch.config)
        if self._own_secrets:
            config["withheld"] = sorted({name for name, _ in self._own_secrets.pairs})
        super().add_launch(replace(launch, config=config))

    def _redact_manifest(self, manifest: Manifest) -> Manifest:
        return replace(manifest, config=self.secrets.redact_settings(manifest.config))


def _host_entries(config: Mapping[str, Any]) -> Iterator[tuple[str, Mapping[str, Any]]]:
    """Yield the name and the entry of each host in a stored inventory."""
    inventory = config.get("inventory", {})
    for role in ("client", "server"):
        if inventory.get(role) is not None:
            yield role, inventory[role]
    for name, entry in inventory.get("nics", {}).items():
        yield name, entry or {}


def _redact_record(record: Record, secrets: Secrets) -> Record:
    """Redact as much of a record as leaves its result the same.

    A secret such as `sha256` or `1024` may also be a word that the result is read from. It is then
    spared, except where it follows its variable's name.
    """
    if not secrets:
        return record
    values = {value for _, value in secrets.pairs}
    # The tables show these whatever we do.
    shown = {str(level) for level in (record.device, *record.factors.values())}
    least_redacted = _redact_except(record, secrets, values)
    most_redacted = _redact_except(record, secrets, shown)
    if most_redacted == least_redacted:
        return most_redacted

    def meaning(copy: Record) -> tuple[str, str]:
        return result_key(copy), secrets.redact_text(_unquoted_reason(copy))

    true_meaning = meaning(least_redacted)
    if meaning(most_redacted) == true_meaning:
        return most_redacted
    redacted, spared = least_redacted, values
    for value in sorted(values - shown):
        candidate = _redact_except(record, secrets, spared - {value})
        if meaning(candidate) == true_meaning:
            redacted, spared = candidate, spared - {value}
    return redacted


def _unquoted_reason(record: Record) -> str:
    """Return the reason up to its first quotation, whose cut moves when a placeholder goes in."""
    with suppress(KeyError, ValueError, UserError):
        return re.split("[:'\"`]", evaluate(record).reason)[0]
    return ""


def _redact_except(record: Record, secrets: Secrets, spared: Collection[str]) -> Record:
    steps = {
        name: replace(
            step,
            command=secrets.redact_text(step.command, spared),
            stdout=secrets.redact_text(step.stdout, spared),
            stderr=secrets.redact_text(step.stderr, spared),
        )
        for name, step in record.steps.items()
    }
    evidence = secrets.redact_json(record.evidence, spared)
    return replace(
        record, reason=secrets.redact_message(record.reason), steps=steps, evidence=evidence
    )


def result_key(record: Record) -> str:
    """Return, as a text to compare, what the tables take from a record, but for its wording."""
    try:
        evaluation = evaluate(record)
    except (KeyError, ValueError, UserError) as error:
        return repr(error)
    rows = [asdict(replace(row, warning="")) for row in evaluation.rows]
    return repr((evaluation.status, rows, evaluation.labels))
