"""What one experiment is to measure on one testbed, and how much of that a run folder holds."""

import functools
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

from experiments import registry
from experiments.definition import Experiment
from experiments.registry import judge
from experiments.trial import Site
from hosts.config.inventory import Inventory
from hosts.facts import Facts
from nicbench.engine.schedule import Cell, Policy
from nicbench.engine.sweep import Point
from nicbench.readiness import examination
from store.records import Record, digest

#: Varies a little from boot to boot, with no bearing on a result.
_UNSTEADY_FACTS = {"memory_bytes"}


@dataclass(frozen=True)
class Plan:
    name: str
    inventory: Inventory
    points: list[Point]
    policy: Policy

    @functools.cached_property
    def experiment(self) -> Experiment[Any]:
        return registry.load(self.name)

    @functools.cached_property
    def sites(self) -> list[Site]:
        return examination.sites(self.inventory, self.experiment)

    @property
    def possible(self) -> bool:
        """False if only a change to the inventory could make it run."""
        return not self.experiment.client or "client" in self.inventory.hosts

    @property
    def sweep(self) -> list[dict[str, Any]]:
        return [
            point.factors | point.parameters | {"repetitions": point.repetitions}
            for point in self.points
        ]

    def cells(self, site: Site, facts: Facts) -> list[Cell]:
        expand, spec = self.experiment.expand, self.inventory.hosts[site.device]
        cells = [
            Cell(site, replace(point, settings=settings), self.experiment.measuring_s(settings))
            for point in self.points
            for settings in (expand(point.settings, spec, facts) if expand else [point.settings])
        ]
        return list({cell.key: cell for cell in cells}.values())

    def conditions(self, cell: Cell, facts: dict[str, Facts]) -> str:
        """A digest of everything, beside its factors, that shapes a point's result."""
        hosts = self.inventory.hosts
        steady = {
            host: {name: fact for name, fact in found.items() if name not in _UNSTEADY_FACTS}
            for host, found in facts.items()
        }
        options = {host: hosts[host].entry.options.get(self.name) for host in facts}
        accelerators = hosts[cell.site.device].profile.accelerators
        accelerator = accelerators.get(str(cell.point.factors.get("accelerator")))
        return digest(
            [cell.point.parameters, steady, options, accelerator and accelerator.model_dump()]
        )

    def left(self, cells: Iterable[Cell]) -> tuple[int, float]:
        """The trials that are sure to come, and about how long they will take."""
        counts = [
            (max(0, self.policy.least(cell) - len(cell.done) - len(cell.failed)), cell)
            for cell in cells
            if cell.open
        ]
        setup_s = self.experiment.setup_s
        return (
            sum(count for count, _ in counts),
            sum(count * (cell.measuring_s + setup_s) for count, cell in counts),
        )

    def estimate(self, records: list[Record]) -> tuple[int, float]:
        """`left`, with no host asked: it takes the facts to be unchanged."""
        if not self.possible:
            return 0, 0.0
        cells = [cell for site in self.sites for cell in self.cells(site, {})]
        credit(cells, records)
        return self.left(cells)


def credit(cells: Iterable[Cell], current: Iterable[Record]) -> set[str]:
    """Count the records that still hold towards their cells. Gives the keys of cells where some don't."""
    by_key = {cell.key: cell for cell in cells}
    outdated = set()
    for record in current:
        cell = by_key.get(record.point)
        if cell is None or record.outcome == "failed" or not record.conditions:
            continue
        if record.parameters == cell.point.parameters and cell.conditions in (
            "",
            record.conditions,
        ):
            cell.done[record.repetition] = judge(record)
        else:
            outdated.add(record.point)
    return outdated
