"""A copy of a run's raw files without secrets, and the proof that no result has changed."""

import re
from collections.abc import Collection, Mapping
from dataclasses import asdict, replace
from typing import Any

from analysis.bundle.anonymizer import Anonymizer
from analysis.tables.redaction import RedactedFolder, result_key, scrub_record
from experiments.workload.rules import store_rules, stored_rules
from store.conditions import DEFINITION
from store.errors import UserError
from store.folder import RunFolder
from store.records import Device, Launch, Manifest, Record, Step, canonical, digest
from store.scrubber import SecretScrubber


class Copier:
    """Copies one run's raw files without secrets, and with an anonymizer also without names."""

    def __init__(self, source: RunFolder, anonymizer: Anonymizer | None) -> None:
        #: Names left in places where replacing them would have changed a result.
        self.spared: set[str] = set()
        self._source = source = RedactedFolder(source.path)
        self.secrets = source.scrubber
        self.secrets.found |= {value for _, value in source.secrets.pairs}
        self._hides_digests = bool(anonymizer) or source.had_secrets()
        self._anonymizer = anonymizer
        self._facts: dict[str, str] = {}
        self._digests: dict[str, str] = {}

    def copy_to(self, target: RunFolder) -> int:
        """Write the copy, and return the number of its records."""
        manifest = self._scrub(asdict(self._source.manifest()))
        # A bundle is unpacked elsewhere, and its paths are no business of a reader's.
        manifest["config"].pop("paths", None)
        devices = {name: Device(**device) for name, device in manifest["devices"].items()}
        target.write_manifest(Manifest(**{**manifest, "devices": devices}))
        for name, rules in stored_rules(self._source).items():
            baseline = self._source.secret_levels.redact_json(rules.baseline)
            shared = replace(rules, commands=self._unguessable(rules.commands), baseline=baseline)
            store_rules(target, name, shared.reworded(self._scrub_prose))
        count = 0
        for experiment in sorted({*self._source.launched(), *self._source.experiments()}):
            points = {}
            for name in self._source.names(experiment):
                record = self._source.record(f"{experiment}/{name}")
                copy = replace(self._checked_copy(record), facts=self._copy_facts(record, target))
                if definition := copy.parameters.get(DEFINITION):
                    hidden = {DEFINITION: self._unguessable(str(definition))}
                    copy = replace(copy, parameters={**copy.parameters, **hidden})
                target.add(copy, sync=False)
                points[name.partition("-")[0]] = copy.name.point
                count += 1
            self._copy_launches(experiment, points, target)
        return count

    def _scrub(self, content: Any, spared: Collection[str] = ()) -> Any:
        return self._anonymizer.scrub(content, spared) if self._anonymizer else content

    def _scrub_prose(self, text: str) -> str:
        """Scrub a text that the folder has not redacted as it was read."""
        return str(self._scrub(self.secrets.scrub_text(self._source.secrets.redact_text(text))))

    def _unguessable(self, name: str) -> str:
        """Replace a digest that would let a reader confirm a guess at a host or a secret."""
        if not self._hides_digests or not name:
            return name
        # Twelve hexadecimal digits would pass for a MAC address, should the bundle be made blind.
        return self._digests.setdefault(name, digest(len(self._digests), 10))

    def _copy_facts(self, record: Record, target: RunFolder) -> dict[str, str]:
        for name in record.facts.values():
            if name not in self._facts:
                self._facts[name] = target.add_facts(self._scrub(self._source.facts(name)))
        hosts = self._anonymizer.devices if self._anonymizer else {}
        return {hosts.get(host, host): self._facts[name] for host, name in record.facts.items()}

    def _copy_launches(self, experiment: str, points: Mapping[str, str], target: RunFolder) -> None:
        for launch in self._source.launches(experiment):
            copy = Launch(**self._scrub(asdict(launch)))
            config = dict(copy.config)
            if "profiles" in config:
                config["profiles"] = self._unguessable(launch.config["profiles"])
            target.add_launch(replace(copy, plan=self._unguessable(launch.plan), config=config))
            if finish := self._source.finish(launch):
                if finish.records > (count := self._source.count(experiment)):
                    raise UserError(
                        f"raw/{experiment} held {finish.records} records, and now holds {count}. "
                        "Restore the others from a copy: a bundle must not leave trials out."
                    )
                capped = {
                    points[point]: self._scrub_prose(reason)
                    for point, reason in finish.capped.items()
                    if point in points
                }
                target.add_finish(replace(finish, capped=capped))

    def _checked_copy(self, record: Record) -> Record:
        """Return a scrubbed record that gives the same result, or refuse to make the bundle."""
        # The folder has spared whatever a result is read from, which is no secret if it is a number.
        scrub_record(record, left := SecretScrubber())
        if not all(re.match(r"[-+]?\d[\d.]*\D*$", value) for value in left.found):
            raise _inseparable(record)
        copy = self._scrubbed_copy(record)
        if copy == record or result_key(copy) == result_key(record):
            return copy
        if self._anonymizer:
            # A user called `receiver` must not take the word out of iperf3's last line.
            words, text = self._anonymizer.words, canonical(asdict(record)).lower()
            needed = {
                word
                for word in words
                if word in text
                and result_key(self._scrubbed_copy(record, words - {word})) != result_key(record)
            }
            copy = self._scrubbed_copy(record, needed)
            if result_key(copy) == result_key(record):
                self.spared |= needed
                return copy
        raise _inseparable(record)

    def _scrubbed_copy(self, record: Record, spared: Collection[str] = ()) -> Record:
        private = {
            "device": record.device,
            "reason": record.reason,
            "parameters": record.parameters,
            "evidence": record.evidence,
            "steps": {name: vars(step) for name, step in record.steps.items()},
        }
        scrubbed = self._scrub(private, spared)
        scrubbed["steps"] = {name: Step(**step) for name, step in scrubbed["steps"].items()}
        source = record.source
        if source:
            source = replace(source, file=self._scrub_prose(source.file))
        conditions = self._unguessable(record.conditions)
        return replace(record, **scrubbed, source=source, conditions=conditions)


def _inseparable(record: Record) -> UserError:
    return UserError(
        f"raw/{record.trial}.json holds something private that cannot be taken out without "
        "changing its result. No bundle was written."
    )
