"""An experiment's earlier records, as a launch builds on them."""

import functools
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

from experiments.registry import judge, upgraded
from hosts.facts import Facts
from nicbench.engine.plan import Plan
from nicbench.engine.schedule import Cell
from store import standing
from store.folder import RunFolder
from store.records import Launch, Record
from store.upgrade import as_stored


class History:
    """It holds no tool's output. A record is read again when its result is wanted."""

    def __init__(self, folder: RunFolder, plan: Plan, launch: Launch) -> None:
        self._folder, self._plan, self._launch = folder, plan, launch
        self._facts = functools.cache(folder.facts)
        records = [
            upgraded(replace(record, steps={}, evidence={})) for record in folder.records(plan.name)
        ]
        self._standing = standing.standings(records, folder) if records else {}
        self._points: dict[str, list[Record]] = defaultdict(list)
        for record in sorted(records, key=lambda record: (record.launch, record.started)):
            self._points[record.point].append(record)

    def series(self, key: str) -> int:
        """A redo begins a new one. Any other launch goes on with the point's last."""
        last = max((record.series for record in self._points.get(key, ())), default=1)
        return self._launch.series if self._launch.redo else last

    def standing(self, key: str, series: int | None = None) -> list[Record]:
        """The records of a point that a launch need not make again, if its conditions hold."""
        series = series or self.series(key)
        return [
            record
            for record in self._points.get(key, ())
            if record.series == series and self._standing[record.trial] in ("current", "waiting")
        ]

    def credit(
        self, cell: Cell, facts: Mapping[str, Facts] | None, series: int | None = None
    ) -> bool:
        """Give a cell its conditions, and the results that still hold. False if some do not.

        Without `facts`, the hosts are taken to be unchanged.
        """
        cell.conditions = self._conditions(cell, facts) if facts else ""
        found = [
            record
            for record in self.standing(cell.key, series)
            if record.outcome != "failed" and record.conditions
        ]
        holding = [
            record
            for record in found
            if record.parameters == cell.point.parameters
            and cell.conditions in ("", record.conditions)
        ]
        cell.done = {each.repetition: judge(self._folder.record(each.trial)) for each in holding}
        return len(holding) == len(found) and not self._is_outdated(cell)

    def _is_outdated(self, cell: Cell) -> bool:
        last = self._points.get(cell.key, ())[-1:]
        return any(self._standing[record.trial] == "superseded" for record in last)

    def _conditions(self, cell: Cell, facts: Mapping[str, Facts]) -> str:
        """An earlier release had fewer facts and other parameters, and so another digest for them."""
        own = self._points.get(cell.key, [])
        last = next((record.conditions for record in reversed(own) if record.conditions), "")
        first = next((record for record in own if last and record.conditions == last), None)
        if first and first.parameters == cell.point.parameters:
            then = {host: self._facts(name) for host, name in first.facts.items()}
            same = then.keys() == facts.keys() and not any(
                standing.differ(then[host], facts[host]) for host in facts
            )
            parameters = as_stored(first).parameters
            seen = (facts, then) if same else (facts,)
            if any(self._plan.conditions(cell, each, parameters) == last for each in seen):
                return last
        return self._plan.conditions(cell, facts)
