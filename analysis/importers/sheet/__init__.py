"""The import of a user's own logs, which a sheet lists."""

import os
import re
from collections.abc import Hashable
from dataclasses import replace
from pathlib import Path
from typing import Any

from analysis.importers.sheet import table, tools
from analysis.importers.sheet.table import Entry
from analysis.importers.sheet.tools import LoggedTrial
from analysis.importers.study import Log, StudyLogs, with_repetitions
from experiments.registry import describe
from experiments.tools.grades import LOADED
from parsers import ParseError
from store.errors import UserError
from store.records import Device, Level, Manifest, Record, digest

SUFFIXES = (".csv", ".tsv", ".txt")
_MAX_ERRORS_SHOWN = 10
#: Unless the log or the sheet says so, nothing was offloaded or hidden.
_PLAIN_LEVELS: dict[str, Level] = {
    "accelerator": "none",
    "offload": "none",
    "instructions": "native",
}
_OPENSSL_VERSION = re.compile(r"^(?:version: |OpenSSL )(\d\S*)", re.M)


def read(sheet: Path) -> StudyLogs:
    """Read the logs of all the sheet's rows, or raise one error that names the bad rows."""
    builder, errors = _StudyBuilder(sheet), []
    for number, cells in table.rows(sheet):
        try:
            builder.add(number, table.entry(cells))
        except (UserError, ParseError) as error:
            errors.append(f"{sheet}, row {number}: {error}")
    if errors:
        lines = errors[:_MAX_ERRORS_SHOWN]
        if len(errors) > len(lines):
            lines.append(f"... and {len(errors) - len(lines)} more rows")
        raise UserError("\n".join([*lines, "Nothing was imported."]))
    if not builder.records:
        raise UserError(f"{sheet} lists no log")
    return builder.study()


class _StudyBuilder:
    """Gathers the records of a sheet's rows, and checks each row against the earlier ones."""

    def __init__(self, sheet: Path) -> None:
        self.records: list[Record] = []
        self._sheet = sheet
        self._devices: dict[str, Device] = {}
        #: For each device's name in lower case, the sheet's first spelling of it.
        self._spellings = {"server": "server"}
        self._facts: dict[str, dict[str, Any]] = {}
        #: For each thing on which rows must agree, the first row that gave it and what it gave.
        self._agreed: dict[Hashable, tuple[int, object]] = {}
        self._row_of_listing: dict[Hashable, int] = {}
        self._row_of_text: dict[str, int] = {}
        self._notes: list[str] = []
        #: By experiment, the factors that neither a log nor its row gave, and the levels assumed.
        self._assumed: dict[str, dict[str, Level]] = {}

    def add(self, number: int, entry: Entry) -> None:
        """Add the records of the row with this number."""
        entry = replace(entry, device=self._add_device(number, entry))
        log = self._read_log(number, entry)
        scope = (entry.experiment, entry.levels.get("variant"))
        for tool in tools.recognise(log.text, entry.experiment):
            for run in log.runs(tool.parse):
                trials = [trial for trial in tool.trials(run, entry) if trial.rows]
                if not trials:
                    raise UserError(f"{log.name} has no number that {entry.experiment} uses")
                for trial in trials:
                    for condition, level in trial.conditions.items():
                        self._require_agreement(number, f"the {condition}", level, scope)
                    self.records.append(self._record(entry, log, trial, run.excerpt))

    def study(self) -> StudyLogs:
        """Return all that has been added."""
        name = self._sheet.name
        hosts_first = sorted(
            self._devices,
            key=lambda device: (self._devices[device].role == "nic", device != "server"),
        )
        manifest = Manifest(
            testbed=re.sub(r"[^\w.-]+", "-", self._sheet.stem),
            devices={device: self._devices[device] for device in hosts_first},
            imported={
                "study": "sheet",
                "citation": f"Logs imported from {name}, without evidence of how they were measured",
                "source": "",
                "sheet": name,
            },
        )
        notes = []
        for experiment, assumed in self._assumed.items():
            factors = (
                factor if level is None else f"{factor} (taken as {level})"
                for factor, level in assumed.items()
            )
            notes.append(f"{experiment}: a log and its row do not tell {', '.join(factors)}")
        notes += dict.fromkeys(self._notes)
        return StudyLogs(
            manifest, with_repetitions(self.records), list(self._facts.values()), notes
        )

    def _require_agreement(
        self, number: int, subject: str, value: object, scope: Hashable = None
    ) -> None:
        """Refuse a row that gives `subject` another value than an earlier row of its scope did."""
        first_row, first_value = self._agreed.setdefault((subject, scope), (number, value))
        if first_value != value:
            raise UserError(f"{subject} is {value} here, but {first_value} in row {first_row}")

    def _add_device(self, number: int, entry: Entry) -> str:
        """Note the row's device, and return its name as the sheet first spells it."""
        name = self._spellings.setdefault(entry.device.lower(), entry.device)
        is_host = entry.placement == "host"
        self._require_agreement(number, name, "a host" if is_host else "a NIC")
        self._devices[name] = Device("server" if is_host else "nic")
        return name

    def _read_log(self, number: int, entry: Entry) -> Log:
        folder = self._sheet.parent
        path = folder / os.path.relpath(folder / entry.file, folder)
        try:
            if not path.is_file():
                raise UserError(f"there is no file {path}. Paths are relative to the sheet.")
            log = Log(folder, path)
        except OSError as error:
            raise UserError(f"cannot read {path}: {error.strerror}") from None
        point = (entry.experiment, entry.device, entry.placement, *entry.levels.items())
        first_row = self._row_of_listing.setdefault((path.resolve(), point), number)
        if first_row != number:
            raise UserError(f"{log.name} is listed in row {first_row} too, and would count twice")
        first_row = self._row_of_text.setdefault(digest(log.text), number)
        if first_row != number:
            self._notes.append(f"the logs of rows {first_row} and {number} have the same text")
        return log

    def _record(self, entry: Entry, log: Log, trial: LoggedTrial, excerpt: str) -> Record:
        factors = self._factors(entry, trial)
        proof = LOADED if factors.get("accelerator", "none") != "none" else ""
        version = _OPENSSL_VERSION.search(log.text)
        facts = {"versions": {"openssl": version[1]} if version else {}}
        self._facts[digest(facts)] = facts
        self._notes += [f"{log.name}: {row.warning}" for row in trial.rows if row.warning]
        return log.record(
            entry.experiment,
            entry.device,
            factors,
            [replace(row, proof=proof) for row in trial.rows],
            line=trial.line,
            excerpt=excerpt,
            host=entry.device,
            placement=entry.placement,
            problem=trial.problem,
            facts={entry.device: digest(facts)},
            evidence=trial.labels,
        )

    def _factors(self, entry: Entry, trial: LoggedTrial) -> dict[str, Level]:
        """Return a trial's levels: the log's, or else the sheet's, or else the defaults."""
        description = describe(entry.experiment)
        logged = {name: level for name, level in trial.levels.items() if level is not None}
        for name, level in entry.levels.items():
            if logged.get(name, level) != level:
                raise UserError(f"the sheet says {name} {level}, but the log says {logged[name]}")
        levels = {**trial.defaults, **entry.levels, **logged}
        usual = dict(_PLAIN_LEVELS)
        if description.aside:
            usual.setdefault(description.aside.factor, description.aside.usual)
        for name in description.factors:
            if name not in levels:
                levels[name] = usual.get(name)
                # Nothing is assumed where a log has no such level, as a signature has no size.
                if name not in (*trial.levels, "operation", *_PLAIN_LEVELS):
                    self._assumed.setdefault(entry.experiment, {})[name] = levels[name]
        ordered = (*description.factors, "variant", "log")
        return {name: levels[name] for name in ordered if name in levels}
