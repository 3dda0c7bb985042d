"""The import of a user's own logs, which a sheet lists.

`table` and `levels` read the sheet, and `tools` the logs. `trial` joins a log to its row, `copies`
finds the runs that are listed twice, and `setups` keeps apart the logs of unlike work.
"""

import os
import re
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from analysis.importers.sheet import levels, setups, table, tools
from analysis.importers.sheet.copies import RunIdentities
from analysis.importers.sheet.table import Entry
from analysis.importers.sheet.trial import LOG_KIND, LoggedTrial
from analysis.importers.study import Log, StudyLogs, with_repetitions
from analysis.results import SERVER
from experiments.registry import describe
from experiments.tools.grades import LOADED
from parsers import ParseError
from store.errors import UserError
from store.records import Device, Level, Manifest, Record, Row, digest

SUFFIXES = (".csv", ".tsv", ".txt")
_MAX_ERRORS_SHOWN = 10
#: Unless the log or the sheet says so, nothing was offloaded or hidden.
_PLAIN_LEVELS: dict[str, Level] = {
    "accelerator": "none",
    "offload": "none",
    "instructions": "native",
}


def read(sheet: Path) -> StudyLogs:
    """Read the logs of all the sheet's rows, or raise one error that names the bad rows."""
    builder, errors = _StudyBuilder(sheet), []
    for row in table.rows(sheet):
        try:
            builder.add(row.number, table.entry(row))
        except (UserError, ParseError) as error:
            errors.append(f"{sheet}, row {row.number}: {error}")
    if errors:
        lines = errors[:_MAX_ERRORS_SHOWN]
        if len(errors) > len(lines):
            lines.append(f"... and {len(errors) - len(lines)} more rows")
        raise UserError("\n".join([*lines, "Nothing was imported."]))
    return builder.study()


class _StudyBuilder:
    """Gathers the records of a sheet's rows, and checks each row against the earlier ones."""

    def __init__(self, sheet: Path) -> None:
        self._sheet = sheet
        self._trials: list[setups.Trial] = []
        #: Each device, with the first row that names it.
        self._devices: dict[str, tuple[Device, int]] = {}
        #: The sheet's first way to write each device's name, and each level that is text.
        self._spellings: dict[Hashable, str] = {SERVER: SERVER}
        self._facts: dict[str, dict[str, Any]] = {}
        self._runs = RunIdentities()
        #: For each number in each run, the first row that listed it and the point that it gave it.
        self._listed: dict[Hashable, tuple[int, Hashable]] = {}
        self._notes: list[str] = []
        self._warnings: list[str] = []
        #: By experiment, the factors that neither a log nor its row gave, and the levels assumed.
        self._assumed: dict[str, dict[str, Level]] = {}

    def add(self, number: int, entry: Entry) -> None:
        """Add the records of the row with this number."""
        entry = self._with_first_spellings(entry)
        self._add_device(number, entry)
        path, log = self._read_log(entry)
        for tool in tools.recognise(log.text, entry.experiment):
            for identity, run in self._runs.of_file(path, log.runs(tool.parse)):
                trials = [trial for trial in tool.trials(run, entry) if trial.rows]
                if not trials:
                    raise UserError(f"{log.name} has no number that {entry.experiment} uses")
                for index, trial in enumerate(trials):
                    given, conditions = trial.merged_with(entry)
                    factors = self._with_usual_levels(entry.experiment, given)
                    if rows := self._new_rows(number, entry, factors, trial, (identity, index)):
                        new = replace(trial, rows=rows)
                        record = self._record(entry, log, factors, new, run.excerpt)
                        self._trials.append(setups.Trial(record, conditions))

    def study(self) -> StudyLogs:
        """Return all that has been added."""
        if not self._trials:
            raise UserError(f"{self._sheet} lists no log")
        records, notes = setups.labelled(self._trials)
        devices = {name: device for name, (device, _) in self._devices.items()}
        if host := self._host_to_rename(devices):
            records = [_on_server(each) if each.device == host else each for each in records]
            devices[SERVER] = replace(devices.pop(host), title=host)
            notes.append(f"{host} is the host, which the tables call `{SERVER}`")
        hosts_first = sorted(devices, key=lambda it: (devices[it].role == "nic", it != SERVER))
        name = self._sheet.name
        manifest = Manifest(
            testbed=re.sub(r"[^\w.-]+", "-", self._sheet.stem),
            devices={device: devices[device] for device in hosts_first},
            imported={
                "study": "sheet",
                "citation": f"Logs imported from {name}, without evidence of how they were measured",
                "source": "",
                "sheet": name,
            },
        )
        for experiment, assumed in self._assumed.items():
            factors = (
                factor if level is None else f"{factor} (taken as {level})"
                for factor, level in assumed.items()
            )
            notes.append(f"{experiment}: a log and its row do not tell {', '.join(factors)}")
        notes = list(dict.fromkeys([*notes, *self._notes, *self._warnings]))
        return StudyLogs(manifest, with_repetitions(records), list(self._facts.values()), notes)

    def _host_to_rename(self, devices: Mapping[str, Device]) -> str | None:
        """Return the host that comparisons are made with, unless it has the name that they use."""
        hosts = [name for name, device in devices.items() if device.role == "server"]
        if SERVER in hosts or not hosts:
            return None
        if SERVER in devices:
            row = self._devices[SERVER][1]
            raise UserError(f"{self._sheet}, row {row}: `{SERVER}` cannot be a NIC's name")
        if len(hosts) > 1 and len(hosts) < len(devices):
            raise UserError(
                f"{self._sheet} has the hosts {', '.join(hosts)}. Give the name `{SERVER}` to the "
                "one that the NICs are to be compared with."
            )
        return hosts[0] if len(hosts) == 1 else None

    def _with_first_spellings(self, entry: Entry) -> Entry:
        """Return the entry with its device and its levels written as in the first row with them."""
        respelt = {
            name: self._spellings.setdefault((name, levels.spelling(level)), level)
            for name, level in entry.levels.items()
            if isinstance(level, str)
        }
        device = self._spellings.setdefault(entry.device.lower(), entry.device)
        return replace(entry, device=device, levels={**entry.levels, **respelt})

    def _add_device(self, number: int, entry: Entry) -> None:
        device = Device("server" if entry.placement == "host" else "nic")
        first, first_row = self._devices.setdefault(entry.device, (device, number))
        if first != device:
            here, there = ("a NIC", "a host") if device.role == "nic" else ("a host", "a NIC")
            raise UserError(f"{entry.device} is {here} here, but {there} in row {first_row}")

    def _read_log(self, entry: Entry) -> tuple[Path, Log]:
        folder = self._sheet.parent
        path = folder / os.path.relpath(folder / entry.file, folder)
        try:
            if path.is_file():
                return path, Log(folder, path)
        except OSError as error:
            raise UserError(f"cannot read {path}: {error.strerror}") from None
        if entry.file.startswith("#"):
            raise UserError(f"there is no file {path}. To leave a log out, delete its row.")
        raise UserError(f"there is no file {path}. Paths are relative to the sheet.")

    def _new_rows(
        self,
        number: int,
        entry: Entry,
        factors: Mapping[str, Level],
        trial: LoggedTrial,
        identity: Hashable,
    ) -> Sequence[Row]:
        """Return the trial's rows that no earlier row of the sheet has listed."""
        new = []
        for row in trial.rows:
            key = (identity, entry.experiment, row.metric, *row.levels.items())
            point = (entry.device, entry.placement, *{**factors, **row.levels}.items())
            first_row, first_point = self._listed.setdefault(key, (number, point))
            if first_point != point:
                raise UserError(
                    f"{entry.file} has the same run as the log in row {first_row}, which is "
                    "listed for another device or with other levels"
                )
            if first_row == number:
                new.append(row)
            else:
                self._notes.append(f"row {number} repeats a run of row {first_row}; it counts once")
        return new

    def _record(
        self, entry: Entry, log: Log, factors: Mapping[str, Level], trial: LoggedTrial, excerpt: str
    ) -> Record:
        proof = LOADED if factors.get("accelerator", "none") != "none" else ""
        version = trial.conditions.get("version")
        facts = {"versions": {"openssl": version} if version else {}}
        self._facts[digest(facts)] = facts
        if trial.note:
            self._notes.append(f"{log.name}: {trial.note}")
        self._warnings += [f"{log.name}: {row.warning}" for row in trial.rows if row.warning]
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

    def _with_usual_levels(self, experiment: str, given: Mapping[str, Level]) -> dict[str, Level]:
        """Return a level for every factor, in the order of the columns. Note those that are assumed."""
        description = describe(experiment)
        usual = dict(_PLAIN_LEVELS)
        if description.aside:
            usual.setdefault(description.aside.factor, description.aside.usual)
        for name in description.factors:
            if name not in (*given, "operation", *_PLAIN_LEVELS):
                self._assumed.setdefault(experiment, {})[name] = usual.get(name)
        factors = {name: given.get(name, usual.get(name)) for name in description.factors}
        return factors | {name: given[name] for name in ("variant", LOG_KIND) if name in given}


def _on_server(record: Record) -> Record:
    """Return a record of the host with the device's name that the analysis knows the host by."""
    return replace(
        record,
        device=SERVER,
        steps={name: replace(step, host=SERVER) for name, step in record.steps.items()},
        facts={SERVER: record.facts[record.device]},
    )
