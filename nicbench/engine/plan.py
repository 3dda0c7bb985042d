"""What one experiment is to measure on one testbed: its sites, and the treatments at each."""

import functools
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from experiments import registry
from experiments.definition import Experiment
from experiments.registry import evaluate
from experiments.trial import Placement, Site
from hosts.config.inventory import Inventory
from hosts.shares import usable_cores
from nicbench.engine.request import Request
from nicbench.engine.schedule import TrialSchedule
from nicbench.engine.sweep import Point
from nicbench.engine.treatment import Treatment
from nicbench.readiness import site_checks
from store.conditions import Conditions
from store.ledger import History
from store.placements import host_of_workers
from store.records import Facts, digest

#: The control measures one point in this many, and at least two.
_CONTROL_EVERY = 5


class RemainingWork(NamedTuple):
    """The trials that are sure to come, and about how long they will take."""

    trials: int
    seconds: float


@dataclass(frozen=True)
class Plan:
    """One experiment's sweep, laid out over the devices of an inventory."""

    name: str
    request: Request
    inventory: Inventory
    points: list[Point]
    schedule: TrialSchedule
    #: By host, the facts that the run folder has kept of it. They serve until it is examined.
    known_facts: Mapping[str, Facts]

    @functools.cached_property
    def experiment(self) -> Experiment[Any]:
        return registry.load(self.name)

    @functools.cached_property
    def all_sites(self) -> list[Site]:
        """Every site at which the sweep has a point, whatever `only` says."""
        placements = {each for point in self.points for each in self._placements(point)}
        experiment = replace(self.experiment, placements=tuple(placements))
        return site_checks.sites(self.inventory, experiment)

    @functools.cached_property
    def sites(self) -> list[Site]:
        """The sites at which `only` leaves something to measure."""
        if not self.request.only:
            return self.all_sites
        return [site for site in self.all_sites if self.treatments(site)]

    @property
    def possible(self) -> bool:
        """False if only a change to the inventory could make it run."""
        return not self.experiment.client or bool(self.inventory.clients)

    @property
    def sweep(self) -> list[dict[str, Any]]:
        """The points, as a launch stores them."""
        sweep = []
        for point in self.points:
            entry: dict[str, Any] = point.factors | point.parameters
            entry["repetitions"] = point.repetitions
            if point.placements:
                entry["placements"] = list(point.placements)
            sweep.append(entry)
        return sweep

    def treatments(self, site: Site, facts: Facts | None = None) -> list[Treatment]:
        """Return those of `all_treatments` that `only` selects."""
        treatments = self.all_treatments(site, facts)
        return [each for each in treatments if self.request.selects(each.levels)]

    def all_treatments(self, site: Site, facts: Facts | None = None) -> list[Treatment]:
        """Return a site's treatments, given its device's facts or else those that are known."""
        points = [point for point in self.points if site.placement in self._placements(point)]
        if expand := self.experiment.expand:
            spec = self.inventory.hosts[site.device]
            facts = self._presumed_facts(site) if facts is None else facts
            points = [
                replace(point, settings=settings)
                for point in points
                for settings in expand(point.settings, spec, facts)
            ]
        if self.request.control and site.placement == "host":
            points += _controls(points)
        # On a device with one core, a point for the whole device repeats an earlier one.
        distinct: dict[str, Treatment] = {}
        for point in points:
            treatment = Treatment(site, point, point.measuring_s)
            distinct.setdefault(treatment.key, treatment)
        return list(distinct.values())

    def resume(
        self,
        treatment: Treatment,
        history: History,
        facts: Mapping[str, Facts],
        series: int | None = None,
    ) -> bool:
        """Give a treatment its conditions, and the earlier results that hold under them.

        `facts` are those of its hosts. If there are none, the hosts are taken to be unchanged.
        Return whether some of its records are outdated.
        """
        reusable = history.reusable(treatment.key, self._conditions(treatment, facts), series)
        treatment.conditions = reusable.conditions
        treatment.done = {record.repetition: evaluate(record) for record in reusable.records}
        return reusable.outdated

    def estimate(self, history: History | None = None) -> RemainingWork:
        """Return the work that is left after `history`, or else the whole work. No host is asked."""
        if not self.possible:
            return RemainingWork(0, 0.0)
        treatments = [treatment for site in self.sites for treatment in self.treatments(site)]
        if history:
            for treatment in treatments:
                self.resume(treatment, history, facts={})
        return self.remaining(treatments)

    def remaining(self, treatments: Iterable[Treatment]) -> RemainingWork:
        """Return the work that these treatments still need."""
        trials, seconds = 0, 0.0
        for treatment in treatments:
            if treatment.measurable:
                count = max(0, self.schedule.min_repetitions(treatment) - treatment.tried)
                setup_s = treatment.point.steps * self.experiment.setup_s
                trials += count
                seconds += count * (treatment.measuring_s + setup_s)
        return RemainingWork(trials, seconds)

    def _presumed_facts(self, site: Site) -> Facts:
        """Return what is known, before any host is asked, of the facts that a point's levels follow."""
        clients = [each.name for each in self.inventory.clients if each.name in site.hosts]
        client_cores = sum(usable_cores(self.known_facts.get(name, {})) for name in clients)
        workers_host = host_of_workers(site.placement, site.device)
        return {**self.known_facts.get(workers_host, {}), "client_cores": client_cores}

    def _conditions(self, treatment: Treatment, facts: Mapping[str, Facts]) -> Conditions:
        hosts = self.inventory.hosts
        accelerators = hosts[treatment.site.device].profile.accelerators
        accelerator = accelerators.get(str(treatment.point.factors.get("accelerator")))
        return Conditions(
            treatment.point.parameters,
            facts,
            options={host: hosts[host].entry.options.get(self.name) for host in facts},
            accelerator=accelerator.model_dump() if accelerator else None,
        )

    def _placements(self, point: Point) -> tuple[Placement, ...]:
        return point.placements or self.experiment.placements


def _controls(points: list[Point]) -> list[Point]:
    """Return copies of some of the server's points, by which it is measured against itself."""
    candidates = [point for point in points if not point.search]
    # By digest, so that a changed sweep changes few of them.
    candidates.sort(key=lambda point: digest(point.factors))
    chosen = candidates[: max(2, len(candidates) // _CONTROL_EVERY)]
    return [replace(point, marks={"variant": "control"}) for point in chosen]
