"""Copy a run's raw files with something taken out, and prove that no result has changed."""

from collections.abc import Collection, Mapping
from dataclasses import asdict, replace
from typing import Any

from analysis.bundle.blind import Blind
from analysis.bundle.secrets import Secrets
from analysis.tables.cleaned import CleanFolder, result
from experiments.workload import kept
from store.errors import UserError
from store.folder import RunFolder
from store.records import Device, Launch, Manifest, Record, Step, canonical, digest


class Copier:
    def __init__(self, source: RunFolder, blind: Blind | None) -> None:
        self.secrets = Secrets()
        self.spared: set[str] = set()
        self._source = source = CleanFolder(source.path)
        self.secrets.found |= {value for _, value in source.secrets.pairs}
        self._hides_digests = bool(blind) or source.had_secrets()
        self._blind = blind
        self._facts: dict[str, str] = {}
        self._digests: dict[str, str] = {}

    def copy_to(self, target: RunFolder) -> int:
        """Returns the number of records."""
        manifest = self._scrub(asdict(self._source.manifest()))
        devices = {name: Device(**device) for name, device in manifest["devices"].items()}
        target.write_manifest(Manifest(**{**manifest, "devices": devices}))
        kept.copy(self._source, target, self._scrub)
        count = 0
        for experiment in sorted({*self._source.launched(), *self._source.experiments()}):
            points = {}
            for record in self._source.records(experiment):
                copy = replace(self._record(record), facts=self._copy_facts(record, target))
                target.add(copy, sync=False)
                points[record.point] = copy.point
                count += 1
            self._copy_launches(experiment, points, target)
        return count

    def _scrub(self, content: Any, spared: Collection[str] = ()) -> Any:
        content = self.secrets.scrub(content)
        return self._blind.scrub(content, spared) if self._blind else content

    def _unguessable(self, name: str) -> str:
        """A digest of an inventory would let a reader confirm a guess at a host or a secret."""
        if not self._hides_digests or not name:
            return name
        return self._digests.setdefault(name, digest(len(self._digests)))

    def _copy_facts(self, record: Record, target: RunFolder) -> dict[str, str]:
        for name in record.facts.values():
            if name not in self._facts:
                self._facts[name] = target.add_facts(self._scrub(self._source.facts(name)))
        hosts = self._blind.devices if self._blind else {}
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
                    points[point]: self._scrub(reason)
                    for point, reason in finish.capped.items()
                    if point in points
                }
                target.add_finish(replace(finish, capped=capped))

    def _record(self, record: Record) -> Record:
        copy = self._scrubbed(record)
        if copy == record or result(copy) == result(record):
            return copy
        if self._blind:
            # A user called `receiver` must not take the word out of iperf3's last line.
            words, text = self._blind.words, canonical(asdict(record)).lower()
            needed = {
                word
                for word in words
                if word in text and result(self._scrubbed(record, words - {word})) != result(record)
            }
            copy = self._scrubbed(record, needed)
            if result(copy) == result(record):
                self.spared |= needed
                return copy
        raise UserError(
            f"raw/{record.trial}.json holds something private that cannot be taken out without "
            "changing its result. No bundle was written."
        )

    def _scrubbed(self, record: Record, spared: Collection[str] = ()) -> Record:
        free = {
            "device": record.device,
            "reason": record.reason,
            "parameters": record.parameters,
            "evidence": record.evidence,
            "steps": {name: vars(step) for name, step in record.steps.items()},
        }
        scrubbed = self._scrub(free, spared)
        scrubbed["steps"] = {name: Step(**step) for name, step in scrubbed["steps"].items()}
        source = record.source and replace(record.source, file=self._scrub(record.source.file))
        conditions = self._unguessable(record.conditions)
        return replace(record, **scrubbed, source=source, conditions=conditions)
