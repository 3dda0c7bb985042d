"""One's own logs, listed in a sheet."""

import os
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from analysis.importers.logs import Log, Study, repeated
from analysis.importers.sheet import table, tools
from analysis.importers.sheet.table import Entry
from analysis.importers.sheet.tools import Run, Tool, Trial
from experiments.registry import describe
from experiments.tools.grades import LOADED
from parsers import ParseError, Value, cautions
from store.errors import UserError
from store.records import Device, Level, Manifest, Record, digest

SUFFIXES = (".csv", ".tsv", ".txt")
_MOST_NAMED = 10
#: With no word of it, nothing was offloaded or hidden.
_PLAIN: dict[str, Level] = {"accelerator": "none", "offload": "none", "instructions": "native"}
_OPENSSL = re.compile(r"^(?:version: |OpenSSL )(\d\S*)", re.M)


def read(sheet: Path) -> Study:
    """All of its rows, or an error that names the bad ones."""
    made, bad = _Import(sheet), []
    for number, cells in table.rows(sheet):
        try:
            made.add(number, table.entry(cells))
        except (UserError, ParseError) as error:
            bad.append(f"{sheet}, row {number}: {error}")
    if bad:
        more = f"\n... and {len(bad) - _MOST_NAMED} more rows" * (len(bad) > _MOST_NAMED)
        raise UserError("\n".join(bad[:_MOST_NAMED]) + f"{more}\nNothing was imported.")
    if not made.records:
        raise UserError(f"{sheet} lists no log")
    return made.study()


class _Import:
    def __init__(self, sheet: Path) -> None:
        self.records: list[Record] = []
        self._sheet = sheet
        self._devices: dict[str, Device] = {}
        self._facts: dict[str, dict[str, Any]] = {}
        #: What a row was the first to say, with its number.
        self._first: dict[tuple[object, ...], tuple[int, Any]] = {}
        self._notes: dict[str, None] = {}
        self._untold: dict[str, dict[str, Level]] = {}

    def study(self) -> Study:
        name = self._sheet.name
        manifest = Manifest(
            testbed=re.sub(r"[^\w.-]+", "-", self._sheet.stem),
            devices=dict(
                sorted(
                    self._devices.items(), key=lambda it: (it[1].role == "nic", it[0] != "server")
                )
            ),
            imported={
                "study": "sheet",
                "citation": f"Logs imported from {name}, without evidence of how they were measured",
                "source": "",
                "sheet": name,
            },
        )
        notes = []
        for experiment, untold in self._untold.items():
            names = (n if at is None else f"{n} (taken as {at})" for n, at in untold.items())
            notes.append(f"{experiment}: a log and its row do not tell {', '.join(names)}")
        return Study(
            manifest, repeated(self.records), list(self._facts.values()), [*notes, *self._notes]
        )

    def add(self, number: int, entry: Entry) -> None:
        entry = replace(entry, device=self._device(number, entry))
        log = self._log(number, entry)
        for tool in tools.wrote(log.text, entry.experiment):
            for run, first, last in _runs(log, tool, entry):
                trials = [trial for trial in tool.trials(run) if trial.rows]
                if not trials:
                    raise UserError(f"{log.name} has no number that {entry.experiment} uses")
                for trial in trials:
                    for what, level in trial.same.items():
                        self._agree(
                            number,
                            f"the {what}",
                            level,
                            entry.experiment,
                            entry.levels.get("variant"),
                        )
                    self.records.append(self._record(entry, log, trial, log.excerpt(first, last)))

    def _agree(self, number: int, what: str, level: object, *about: object) -> None:
        earlier, then = self._first.setdefault((what, *about), (number, level))
        if then != level:
            raise UserError(f"{what} is {level} here, but {then} in row {earlier}")

    def _device(self, number: int, entry: Entry) -> str:
        """Its name as the sheet first spells it."""
        key = entry.device.lower()
        spelt = "server" if key == "server" else entry.device
        name: str = self._first.setdefault(("name", key), (number, spelt))[1]
        device = Device("server" if entry.placement == "host" else "nic")
        self._agree(number, name, "a NIC" if device.role == "nic" else "a host")
        self._devices[name] = device
        return name

    def _log(self, number: int, entry: Entry) -> Log:
        folder = self._sheet.parent
        path = folder / os.path.relpath(folder / entry.file, folder)
        try:
            if not path.is_file():
                raise UserError(f"there is no file {path}. Paths are relative to the sheet.")
            log = Log(folder, path)
        except OSError as error:
            raise UserError(f"cannot read {path}: {error.strerror}") from None
        listed = (
            path.resolve(),
            entry.experiment,
            entry.device,
            entry.placement,
            repr(entry.levels),
        )
        if (earlier := self._first.setdefault(listed, (number, None))[0]) != number:
            raise UserError(f"{log.name} is listed in row {earlier} too, and would count twice")
        if (
            earlier := self._first.setdefault(("text", digest(log.text)), (number, None))[0]
        ) != number:
            self._notes[f"the logs of rows {earlier} and {number} have the same text"] = None
        return log

    def _record(self, entry: Entry, log: Log, trial: Trial, shown: str) -> Record:
        factors = self._factors(entry, trial)
        proof = LOADED if factors.get("accelerator", "none") != "none" else ""
        version = _OPENSSL.search(log.text)
        facts = {"versions": {"openssl": version[1]} if version else {}}
        self._facts[digest(facts)] = facts
        for row in trial.rows:
            if row.warning:
                self._notes[f"{log.name}: {row.warning}"] = None
        return log.record(
            entry.experiment,
            entry.device,
            factors,
            [replace(row, proof=proof) for row in trial.rows],
            line=trial.line,
            shown=shown,
            host=entry.device,
            placement=entry.placement,
            facts={entry.device: digest(facts)},
            evidence=trial.labels,
            outcome="invalid" if trial.problem else "ok",
            reason=trial.problem,
        )

    def _factors(self, entry: Entry, trial: Trial) -> dict[str, Level]:
        description = describe(entry.experiment)
        told = {name: level for name, level in trial.told.items() if level is not None}
        for name in told.keys() & entry.levels.keys():
            if told[name] != entry.levels[name]:
                raise UserError(
                    f"the sheet says {name} {entry.levels[name]}, but the log says {told[name]}"
                )
        known = {**trial.usual, **entry.levels, **told}
        aside = {description.aside.factor: description.aside.usual} if description.aside else {}
        usual = aside | _PLAIN
        # A log that has no such level, as a signature has no size, leaves nothing untold.
        for name in description.factors:
            if name not in known:
                known[name] = usual.get(name)
                if name not in (*trial.told, "operation", *_PLAIN):
                    self._untold.setdefault(entry.experiment, {})[name] = known[name]
        return {
            name: known[name] for name in (*description.factors, "variant", "log") if name in known
        }


def _runs(log: Log, tool: Tool, entry: Entry) -> Iterator[tuple[Run, int, int]]:
    with log.blamed():
        values = cautions.attach(tool.parse(log.text))
    runs: dict[object, list[Value]] = {}
    for value in values:
        runs.setdefault(value.labels.get("run"), []).append(value)
    first = 1
    for number, run in enumerate(runs.values(), 1):
        last = len(log.lines) if number == len(runs) else max(value.line for value in run)
        text = "\n".join(log.lines[first - 1 : last])
        yield Run(run, text, entry.experiment, entry.levels), first, last
        first = last + 1
