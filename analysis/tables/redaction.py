"""Keeps secrets out of what is written to a run folder, and out of what is made from one.

Records never get the values under `environment`. Tables, the paper, the report and bundles read the
records through `RedactedFolder` alone, which also withholds what users wrote into their commands.
"""

import functools
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from experiments.reading import Judged
from experiments.registry import evaluate, is_shipped
from store.errors import UserError
from store.folder import RunFolder
from store.records import Launch, Manifest, Record, Step
from store.scrubber import SecretScrubber
from store.secrets import Secrets, variables_set_by
from store.user_commands import configured_commands, private_arguments

#: How the names of the steps begin that nicbench adds to a user's experiment.
_OUR_STEPS = ("energy-", "profile of ")


class RecordingFolder(RunFolder):
    """A run folder for measuring, which no secret variable enters or leaves. Old files stay as is."""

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

    @functools.cached_property
    def _configs(self) -> list[Mapping[str, Any]]:
        """The settings of every launch as they are stored, and last those of the manifest."""
        stored = self._unredacted
        configs = [each.config for name in stored.launched() for each in stored.launches(name)]
        return [*configs, stored.manifest().config if stored.exists() else {}]

    @functools.cached_property
    def _environments(self) -> list[tuple[Mapping[str, str], Collection[str]]]:
        """The variables of every host in every inventory here, with those that are now public."""
        now = dict(_host_entries(self._configs[-1]))
        return [
            (entry.get("environment", {}), now.get(name, entry).get("public", ()))
            for config in self._configs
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
        return _redact_record(record, self.secrets_of(record))

    def secrets_of(self, record: Record) -> Secrets:
        """Return all that is to be taken out of a stored record."""
        # An accelerator's variables stand in no inventory and no facts.
        own = [
            Secrets.among(variables_set_by(step.command), self.public)
            for step in record.steps.values()
        ]
        return Secrets.joined([self.secrets, *own])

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


class RedactedFolder(RecordingFolder):
    """A run folder as others may see it, whichever release wrote it. No result is altered.

    Beside the secret variables, it withholds each command of the inventory, the arguments in a
    study's own experiments, and whatever has the form of a secret.
    """

    def __init__(self, path: Path | str) -> None:
        super().__init__(path)
        #: It remembers what it has taken out of all that has been read.
        self.scrubber = SecretScrubber()

    @functools.cached_property
    def secrets(self) -> Secrets:
        """The secret variables, and the commands of the stored inventories and profiles."""
        return Secrets.joined([super().secrets, self._commands])

    @functools.cached_property
    def _commands(self) -> Secrets:
        return Secrets(frozenset(configured_commands(self._configs)))

    def had_secrets(self) -> bool:
        """Return whether any launch had secrets. Its digests would then confirm a guess at one."""
        return bool(self.secrets) or any(config.get("withheld") for config in self._configs)

    def secrets_of(self, record: Record) -> Secrets:
        found = [super().secrets_of(record)]
        levels = {str(level) for level in (*record.factors.values(), *record.parameters.values())}
        for name, step in record.steps.items():
            if not is_shipped(record.experiment) and not name.startswith(_OUR_STEPS):
                found.append(private_arguments(step.command, levels, self.public))
            found += self._echoed_arguments(step)
        return Secrets.joined(found)

    def _echoed_arguments(self, step: Step) -> Iterator[Secrets]:
        """Yield the arguments that an inventory's command has printed, as in a usage message."""
        for pair in self._commands.pairs:
            if Secrets(frozenset([pair])).redact_text(step.command) != step.command:
                arguments = private_arguments(pair[1], (), self.public).pairs
                output = step.stdout + step.stderr
                yield Secrets(frozenset(each for each in arguments if each[1] in output))

    def record(self, trial: str) -> Record:
        """Return the record. A value that a result is read from stays, as in `per token: 12`."""
        record = super().record(trial)
        scrubbed = scrub_record(record, scrubber := SecretScrubber())
        if not scrubber.found:
            return record
        if (result := result_key(record)) != result_key(scrubbed):
            needed = {
                value
                for value in scrubber.found
                if result_key(scrub_record(record, SecretScrubber(scrubber.found - {value})))
                != result
            }
            scrubbed = scrub_record(record, scrubber := SecretScrubber(needed))
        self.scrubber.found |= scrubber.found
        return scrubbed

    def evaluated(self, trial: str) -> tuple[Record, Judged]:
        """Return a record without its commands, output and evidence, and what is read from them.

        Redacting alters no result, so it is spared where the evaluation has no words of its own.
        """
        record = self._unredacted.record(trial)
        evaluation = evaluate(record)
        if evaluation.reason or evaluation.gaps or any(row.warning for row in evaluation.rows):
            evaluation = evaluate(self.record(trial))
        return replace(record, reason="", steps={}, evidence={}), evaluation

    def manifest(self) -> Manifest:
        manifest = super().manifest()
        return replace(manifest, config=self._shareable(manifest.config))

    def launches(self, experiment: str) -> list[Launch]:
        return [
            replace(launch, config=self._shareable(launch.config))
            for launch in super().launches(experiment)
        ]

    def facts(self, name: str) -> dict[str, Any]:
        return self._shareable(super().facts(name))

    def _shareable(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        return dict(self.scrubber.scrub(self._commands.redact_json(settings)))


def scrub_record(record: Record, scrubber: SecretScrubber) -> Record:
    """Return the record without what has the form of a secret."""
    steps = {
        name: replace(
            step,
            command=scrubber.scrub_text(step.command),
            stdout=scrubber.scrub_text(step.stdout),
            stderr=scrubber.scrub_text(step.stderr),
        )
        for name, step in record.steps.items()
    }
    return replace(
        record,
        reason=scrubber.scrub_text(record.reason),
        parameters=scrubber.scrub(record.parameters),
        evidence=scrubber.scrub(record.evidence),
        steps=steps,
    )


def _host_entries(config: Mapping[str, Any]) -> Iterator[tuple[str, Mapping[str, Any]]]:
    """Yield the name and the entry of each host in a stored inventory."""
    inventory = config.get("inventory", {})
    for role in ("client", "server"):
        if inventory.get(role) is not None:
            yield role, inventory[role]
    for group in ("clients", "nics"):
        for name, entry in inventory.get(group, {}).items():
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
