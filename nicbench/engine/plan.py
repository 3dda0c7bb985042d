"""What one experiment is to measure on one testbed, and how much of that a run folder holds."""

import functools
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from experiments import registry
from experiments.definition import Experiment
from experiments.registry import judge
from experiments.trial import Placement, Site
from hosts.config.inventory import Inventory
from hosts.facts import Facts
from nicbench.engine import narrowing
from nicbench.engine.narrowing import Only
from nicbench.engine.schedule import Cell, Policy
from nicbench.engine.sweep import Point
from nicbench.readiness import examination
from store import standing
from store.records import Level, Record, digest

#: The control measures one point in this many, and at least two.
_CONTROL_EVERY = 5


@dataclass(frozen=True)
class Plan:
    name: str
    inventory: Inventory
    points: list[Point]
    policy: Policy
    only: Only = field(default_factory=dict)
    control: bool = False
    #: By host, what it was when last seen.
    known: Mapping[str, Facts] = field(default_factory=dict)

    @functools.cached_property
    def experiment(self) -> Experiment[Any]:
        return registry.load(self.name)

    @functools.cached_property
    def all_sites(self) -> list[Site]:
        asked = {each for point in self.points for each in self._placements(point)}
        return examination.sites(self.inventory, replace(self.experiment, placements=tuple(asked)))

    @functools.cached_property
    def sites(self) -> list[Site]:
        """Those that `only` leaves a point at."""
        return [
            site for site in self.all_sites if not self.only or self.cells(site, self.guess(site))
        ]

    def guess(self, site: Site) -> Facts:
        """The device's facts, as far as they are known without asking it."""
        return self.known.get(site.device, {})

    @property
    def possible(self) -> bool:
        """False if only a change to the inventory could make it run."""
        return not self.experiment.client or "client" in self.inventory.hosts

    @property
    def sweep(self) -> list[dict[str, Any]]:
        return [
            point.factors
            | point.parameters
            | {"repetitions": point.repetitions}
            | ({"placements": list(point.placements)} if point.placements else {})
            for point in self.points
        ]

    def cells(self, site: Site, facts: Facts) -> list[Cell]:
        found = self.all_cells(site, facts)
        return [cell for cell in found if narrowing.matches(self.only, levels(cell))]

    def all_cells(self, site: Site, facts: Facts) -> list[Cell]:
        expand, spec = self.experiment.expand, self.inventory.hosts[site.device]
        points = [
            replace(point, settings=settings)
            for point in self.points
            if site.placement in self._placements(point)
            for settings in (expand(point.settings, spec, facts) if expand else [point.settings])
        ]
        if self.control and site.placement == "host":
            # By digest, so that a changed sweep changes few of them.
            plain = sorted(
                (each for each in points if not each.search), key=lambda e: digest(e.factors)
            )
            chosen = plain[: max(2, len(plain) // _CONTROL_EVERY)]
            points += [replace(point, marks={"variant": "control"}) for point in chosen]
        cells = (Cell(site, point, point.measuring_s) for point in points)
        return list({cell.key: cell for cell in cells}.values())

    def conditions(
        self, cell: Cell, facts: Mapping[str, Facts], parameters: Mapping[str, Level] | None = None
    ) -> str:
        """A digest of everything, beside its factors, that shapes a point's result."""
        hosts = self.inventory.hosts
        steady = {
            host: {name: fact for name, fact in found.items() if name not in standing.UNSTEADY}
            for host, found in facts.items()
        }
        options = {host: hosts[host].entry.options.get(self.name) for host in facts}
        accelerators = hosts[cell.site.device].profile.accelerators
        accelerator = accelerators.get(str(cell.point.factors.get("accelerator")))
        parameters = cell.point.parameters if parameters is None else parameters
        return digest([parameters, steady, options, accelerator and accelerator.model_dump()])

    def left(self, cells: Iterable[Cell]) -> tuple[int, float]:
        """The trials that are sure to come, and about how long they will take."""
        trials, seconds = 0, 0.0
        for cell in cells:
            if cell.open:
                count = max(0, self.policy.least(cell) - len(cell.done) - len(cell.failed))
                steps = cell.point.search[1].steps if cell.point.search else 1
                trials += count
                seconds += count * (cell.measuring_s + steps * self.experiment.setup_s)
        return trials, seconds

    def estimate(self, records: list[Record]) -> tuple[int, float]:
        """`left`, with no host asked: it takes the facts to be unchanged."""
        if not self.possible:
            return 0, 0.0
        cells = [cell for site in self.sites for cell in self.cells(site, self.guess(site))]
        credit(cells, records)
        return self.left(cells)

    def _placements(self, point: Point) -> tuple[Placement, ...]:
        return point.placements or self.experiment.placements


def levels(cell: Cell) -> dict[str, Level]:
    """All that tells a cell from the others."""
    return {"device": cell.site.device, "placement": cell.site.placement, **cell.point.factors}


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
