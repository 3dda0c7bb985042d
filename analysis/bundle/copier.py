"""A copy of a run's raw files without secrets, and the proof that no result has changed."""

import re
from collections.abc import Collection, Mapping
from dataclasses import asdict, replace
from typing import Any

from analysis.bundle.anonymizer import Anonymizer
from analysis.tables.redaction import RedactedFolder, result_key
from experiments.workload.rules import store_rules, stored_rules
from store.errors import UserError
from store.folder import RunFolder
from store.records import Device, Launch, Manifest, Record, Step, canonical, digest

REMOVED = "[removed]"
_SECRET_WORD = (
    r"(?:secret|passw(?:or)?d|passphrase|token|psk|(?:private|preshared|api|access)[ _-]?key)"
)
_VALUE = r"""(?P<secret>"[^"\n]+"|'[^'\n]+'|[^\s,;'"]+)"""
#: What stands in a record where the trial loop, or an earlier bundle, took a secret out.
_PLACEHOLDER = re.compile(r"""["']?(?:<[\w-]+>|\[removed\])["']?""")
#: `notify` is a command, often with a token.
_SECRET_KEY = re.compile(rf"{_SECRET_WORD}s?$|^notify$", re.I)
_SECRET_PATTERNS = [
    re.compile(pattern, re.I)
    for pattern in (
        # A key whose end is cut off goes too.
        r"(?P<secret>-----BEGIN [A-Z ]{0,30}PRIVATE KEY(?s:.*?)(?:-----END [A-Z ]{0,40}-----|\Z))",
        rf"""{_SECRET_WORD}["']?[ \t]{{0,20}}(?::=|[=:])[ \t]{{0,20}}{_VALUE}""",
        rf"--{_SECRET_WORD}[ \t]{{1,20}}(?!-){_VALUE}",
        r"://[^\s/:@]{0,100}:(?P<secret>[^\s/@]{1,200})@",
        r"authorization: (?:basic|bearer) (?P<secret>[\w.+/=-]+)",
        # As `ip xfrm state` prints the keys of a tunnel.
        r"\b(?:aead|enc|auth|auth-trunc) \S{1,60} (?P<secret>0x[0-9a-f]{16,})",
        r"\b(?P<secret>(?:gh[pousr]_|github_pat_|glpat-|xox[abprs]-|(?-i:AKIA))[\w-]{16,})",
    )
]


class SecretScrubber:
    """Takes out whatever looks like a secret, and remembers the values in `found`."""

    def __init__(self) -> None:
        self.found: set[str] = set()

    def scrub(self, content: Any, key: str = "", parent: str = "") -> Any:
        """Return a copy of JSON content without secrets. The content stands under `parent.key`."""
        if isinstance(content, dict):
            return {name: self.scrub(value, name, key) for name, value in content.items()}
        if isinstance(content, list | tuple):
            return [self.scrub(value, key, parent) for value in content]
        if not isinstance(content, str) or not content or _PLACEHOLDER.fullmatch(content):
            return content
        # What is secret under `environment` has gone as the folder was read.
        if parent != "environment" and _SECRET_KEY.search(key):
            self.found.add(content)
            return REMOVED
        return self.scrub_text(content)

    def scrub_text(self, text: str) -> str:
        for pattern in _SECRET_PATTERNS:
            text = pattern.sub(self._remove, text)
        return text

    def _remove(self, match: re.Match[str]) -> str:
        if _PLACEHOLDER.fullmatch(match["secret"]):
            return match[0]
        self.found.add(match["secret"])
        start, end = (at - match.start() for at in match.span("secret"))
        quote = match["secret"][0] if match["secret"][0] in "\"'" else ""
        return f"{match[0][:start]}{quote}{REMOVED}{quote}{match[0][end:]}"


class Copier:
    """Copies one run's raw files without secrets, and with an anonymizer also without names."""

    def __init__(self, source: RunFolder, anonymizer: Anonymizer | None) -> None:
        self.secrets = SecretScrubber()
        #: Names left in places where replacing them would have changed a result.
        self.spared: set[str] = set()
        self._source = source = RedactedFolder(source.path)
        self.secrets.found |= {value for _, value in source.secrets.pairs}
        self._hides_digests = bool(anonymizer) or source.had_secrets()
        self._anonymizer = anonymizer
        self._facts: dict[str, str] = {}
        self._digests: dict[str, str] = {}

    def copy_to(self, target: RunFolder) -> int:
        """Write the copy, and return the number of its records."""
        manifest = self._scrub(asdict(self._source.manifest()))
        devices = {name: Device(**device) for name, device in manifest["devices"].items()}
        target.write_manifest(Manifest(**{**manifest, "devices": devices}))
        for name, rules in stored_rules(self._source).items():
            store_rules(target, name, rules.reworded(self._scrub))
        count = 0
        for experiment in sorted({*self._source.launched(), *self._source.experiments()}):
            points = {}
            for record in self._source.records(experiment):
                copy = replace(self._checked_copy(record), facts=self._copy_facts(record, target))
                target.add(copy, sync=False)
                points[record.name.point] = copy.name.point
                count += 1
            self._copy_launches(experiment, points, target)
        return count

    def _scrub(self, content: Any, spared: Collection[str] = ()) -> Any:
        content = self.secrets.scrub(content)
        return self._anonymizer.scrub(content, spared) if self._anonymizer else content

    def _unguessable(self, name: str) -> str:
        """Replace a digest that would let a reader confirm a guess at a host or a secret."""
        if not self._hides_digests or not name:
            return name
        return self._digests.setdefault(name, digest(len(self._digests)))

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
                    points[point]: self._scrub(reason)
                    for point, reason in finish.capped.items()
                    if point in points
                }
                target.add_finish(replace(finish, capped=capped))

    def _checked_copy(self, record: Record) -> Record:
        """Return a scrubbed record that gives the same result, or refuse to make the bundle."""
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
        raise UserError(
            f"raw/{record.trial}.json holds something private that cannot be taken out without "
            "changing its result. No bundle was written."
        )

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
            source = replace(source, file=self._scrub(source.file))
        conditions = self._unguessable(record.conditions)
        return replace(record, **scrubbed, source=source, conditions=conditions)
