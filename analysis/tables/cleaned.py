"""A run folder through which no secret passes, in or out. Files that hold one stay as they are."""

import functools
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from experiments.registry import judge
from store.errors import UserError
from store.folder import RunFolder
from store.records import Launch, Manifest, Record
from store.secrets import Secrets, set_by


class CleanFolder(RunFolder):
    def __init__(self, path: Path | str, secrets: Secrets | None = None) -> None:
        """`secrets` are those of the run that is to write. Earlier ones are found in the files."""
        super().__init__(path)
        self._given = secrets or Secrets()
        self._stored = RunFolder(path)

    @functools.cached_property
    def secrets(self) -> Secrets:
        found = [Secrets.among(given, public) for given, public in self._entries]
        found += [
            Secrets.among(facts.get("environment", {}), self.public)
            for facts in self._stored.all_facts()
        ]
        return Secrets.joined([self._given, *found])

    def had_secrets(self) -> bool:
        """If so, its digests cover them, and would let a reader confirm a guess at one."""
        launches = (each for name in self.launched() for each in self.launches(name))
        return bool(self.secrets) or any(each.config.get("withheld") for each in launches)

    @functools.cached_property
    def _entries(self) -> list[tuple[Mapping[str, str], Collection[str]]]:
        """The variables of every host in every inventory here, with those that are now public."""
        stored = self._stored
        configs = [each.config for name in stored.launched() for each in stored.launches(name)]
        latest = stored.manifest().config if stored.exists() else {}
        now = dict(_hosts(latest))
        return [
            (entry.get("environment", {}), now.get(name, entry).get("public", ()))
            for config in (*configs, latest)
            for name, entry in _hosts(config)
        ]

    @functools.cached_property
    def public(self) -> set[str]:
        return {name for _, public in self._entries for name in public}

    def manifest(self) -> Manifest:
        return self._manifest(super().manifest())

    def write_manifest(self, manifest: Manifest) -> None:
        self._stored.write_manifest(self._manifest(manifest))

    def record(self, trial: str) -> Record:
        record = super().record(trial)
        # An accelerator's variables stand in no inventory and no facts.
        own = [Secrets.among(set_by(step.command), self.public) for step in record.steps.values()]
        return _cleaned(record, Secrets.joined([self.secrets, *own]))

    def add(self, record: Record, *, sync: bool = True) -> None:
        super().add(_cleaned(record, self._given), sync=sync)

    def facts(self, name: str) -> dict[str, Any]:
        return dict(self.secrets.described(super().facts(name)))

    def add_facts(self, facts: Mapping[str, Any]) -> str:
        return super().add_facts(self._given.described(facts))

    def launches(self, experiment: str) -> list[Launch]:
        return [self._launch(each) for each in super().launches(experiment)]

    def add_launch(self, launch: Launch) -> None:
        config = self._given.described(launch.config)
        if self._given:
            config["withheld"] = sorted({name for name, _ in self._given.pairs})
        super().add_launch(replace(launch, config=config))

    def _launch(self, launch: Launch) -> Launch:
        return replace(launch, config=self.secrets.described(launch.config))

    def _manifest(self, manifest: Manifest) -> Manifest:
        return replace(manifest, config=self.secrets.described(manifest.config))


def _hosts(config: Mapping[str, Any]) -> Iterator[tuple[str, Mapping[str, Any]]]:
    inventory = config.get("inventory", {})
    entries = {role: inventory.get(role) for role in ("client", "server")}
    for name, entry in (entries | inventory.get("nics", {})).items():
        if entry is not None or name not in entries:
            yield name, entry or {}


def _cleaned(record: Record, secrets: Secrets) -> Record:
    """A value such as `sha256` or `1024` may also be a word that the result is read from."""
    if not secrets:
        return record
    values = {value for _, value in secrets.pairs}
    # The tables show these whatever we do.
    shown = {str(level) for level in (record.device, *record.factors.values())}
    least, most = _without(record, secrets, values), _without(record, secrets, shown)
    if most == least:
        return most

    def meaning(copy: Record) -> tuple[str, str]:
        return result(copy), secrets.text(_reason(copy))

    if meaning(most) == (true := meaning(least)):
        return most
    for value in sorted(values - shown):
        if meaning(fewer := _without(record, secrets, values - {value})) == true:
            least, values = fewer, values - {value}
    return least


def _reason(record: Record) -> str:
    """Up to its first quotation, which may be cut at a length that a placeholder changes."""
    with suppress(KeyError, ValueError, UserError):
        return re.split("[:'\"`]", judge(record).reason)[0]
    return ""


def _without(record: Record, secrets: Secrets, spared: Collection[str] = ()) -> Record:
    steps = {
        name: replace(
            step,
            command=secrets.text(step.command, spared),
            stdout=secrets.text(step.stdout, spared),
            stderr=secrets.text(step.stderr, spared),
        )
        for name, step in record.steps.items()
    }
    evidence = secrets.content(record.evidence, spared)
    return replace(record, reason=secrets.message(record.reason), steps=steps, evidence=evidence)


def result(record: Record) -> str:
    """All that the tables take from a record, but for the words of its reason and warnings."""
    try:
        judged = judge(record)
    except (KeyError, ValueError, UserError) as error:
        return repr(error)
    rows = [asdict(replace(row, warning="")) for row in judged.rows]
    return repr((judged.status, rows, judged.labels))
