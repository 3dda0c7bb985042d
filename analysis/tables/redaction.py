"""Keeps secrets out of what is written to a run folder, and out of what is made from one.

Records never get the values under `environment`. Tables, the paper, the report and bundles read the
records through `RedactedFolder` alone, which also withholds what users wrote into their commands.
"""

import functools
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from experiments.reading import Judged
from experiments.registry import evaluate, is_shipped
from store.conditions import DEFINITION
from store.errors import UserError
from store.folder import RunFolder
from store.records import Launch, Manifest, Record, Step
from store.scrubber import SecretScrubber
from store.secrets import Secrets, variables_set_by
from store.user_commands import (
    PROFILE_COMMANDS,
    configured_commands,
    private_arguments,
    profile_commands_in,
    secret_levels,
)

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

    Beside the secret variables, it withholds each command of the inventory, the arguments and secret
    levels in a study's own experiments, and whatever has the form of a secret.
    """

    def __init__(self, path: Path | str) -> None:
        super().__init__(path)
        #: It remembers what it has taken out of all that has been read.
        self.scrubber = SecretScrubber()

    @functools.cached_property
    def secrets(self) -> Secrets:
        """The secret variables and levels, and the commands of the stored inventories and profiles."""
        return Secrets.joined([super().secrets, self._commands, self.secret_levels])

    @functools.cached_property
    def _commands(self) -> Secrets:
        return Secrets(frozenset(configured_commands(self._configs)))

    @functools.cached_property
    def secret_levels(self) -> Secrets:
        """What is withheld of the levels of the study's own experiments."""
        own = sorted(name for name in self.launched() if not is_shipped(name))
        launches = [launch for name in own for launch in self._unredacted.launches(name)]
        return secret_levels([point for each in launches for point in each.config.get("sweep", ())])

    def had_secrets(self) -> bool:
        """Return whether any launch may have had secrets. Its digests would confirm a guess at one."""
        has_own = not all(map(is_shipped, self.launched()))
        return has_own or bool(self.secrets) or any(each.get("withheld") for each in self._configs)

    def secrets_of(self, record: Record) -> Secrets:
        commands = set(self._commands.pairs)
        if not all(PROFILE_COMMANDS in config for config in self._configs):
            commands.update(profile_commands_in(record))
        found = [super().secrets_of(record), Secrets(frozenset(commands))]
        levels = {str(level) for level in (*record.factors.values(), *record.parameters.values())}
        for name, step in record.steps.items():
            if not is_shipped(record.experiment) and not name.startswith(_OUR_STEPS):
                found.append(private_arguments(step.command, levels, self.public))
            found += self._echoed_arguments(step, commands)
        return Secrets.joined(found)

    def _echoed_arguments(self, step: Step, commands: set[tuple[str, str]]) -> Iterator[Secrets]:
        """Yield the arguments that one of the commands has printed, as in a usage message."""
        for pair in commands:
            if Secrets(frozenset([pair])).redact_text(step.command) != step.command:
                arguments = private_arguments(pair[1], (), self.public).pairs
                output = step.stdout + step.stderr
                yield Secrets(frozenset(each for each in arguments if each[1] in output))

    def record(self, trial: str) -> Record:
        """Return the record. A value that a result is read from stays, as in `per token: 12`."""
        record = self._without_secret_levels(trial)
        record = _redact_record(record, self.secrets_of(record))
        scrub_record(record, scrubber := SecretScrubber())
        spared = _needed_values(
            scrubber.found, lambda kept: result_key(scrub_record(record, SecretScrubber(kept)))
        )
        self.scrubber.found |= scrubber.found - spared
        return scrub_record(record, SecretScrubber(spared)) if scrubber.found else record

    def evaluated(self, trial: str) -> tuple[Record, Judged]:
        """Return a record without its commands, output and evidence, and what is read from them.

        Redacting alters no result, so it is spared where the evaluation has no words of its own.
        """
        record = self._without_secret_levels(trial)
        evaluation = evaluate(record)
        if evaluation.reason or evaluation.gaps or any(row.warning for row in evaluation.rows):
            evaluation = evaluate(self.record(trial))
        return replace(record, reason="", steps={}, evidence={}), evaluation

    def _without_secret_levels(self, trial: str) -> Record:
        """Return the stored record. A level is replaced in its output too, where a reader seeks it."""
        record, levels = self._unredacted.record(trial), self.secret_levels
        if not levels or is_shipped(record.experiment):
            return record
        factors, parameters = levels.redact_json([record.factors, record.parameters])
        return replace(_redact_except(record, levels, ()), factors=factors, parameters=parameters)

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
        withheld = Secrets.joined([self._commands, self.secret_levels])
        return dict(self.scrubber.scrub(withheld.redact_json(without_definitions(settings))))


def without_definitions(settings: Any) -> Any:
    """Leave out the digests of workloads' commands, which would confirm a guess at an argument."""
    if isinstance(settings, Mapping):
        return {key: without_definitions(settings[key]) for key in settings if key != DEFINITION}
    return list(map(without_definitions, settings)) if isinstance(settings, list) else settings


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
    # The tables show these whatever we do.
    shown = {str(level) for level in (record.device, *record.factors.values())}
    values = {value for _, value in secrets.pairs} - shown
    redacted = _redact_except(record, secrets, shown)
    if redacted == _redact_except(record, secrets, shown | values):
        return redacted

    def meaning(spared: set[str]) -> tuple[str, str]:
        copy = _redact_except(record, secrets, shown | spared)
        return result_key(copy), secrets.redact_text(_unquoted_reason(copy))

    needed = _needed_values(values, meaning)
    return _redact_except(record, secrets, shown | needed) if needed else redacted


def _needed_values(values: set[str], meaning: Callable[[set[str]], object]) -> set[str]:
    """Return the values that must stay. `meaning` gives a record's when only some of them do."""
    if not values or meaning(set()) == (true_meaning := meaning(values)):
        return set()
    needed = values
    for value in sorted(values):
        if meaning(needed - {value}) == true_meaning:
            needed = needed - {value}
    return needed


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
    rows = [vars(row) | {"warning": ""} for row in evaluation.rows]
    return repr((evaluation.status, rows, evaluation.labels))
