"""The one trial loop: order, repetition, retries and resuming, for every experiment."""

import json
import math
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace

from experiments.registry import judge
from experiments.trial import Invalid, Site, Trial, Unsupported, scrubbed, scrubbed_step
from hosts import cpu
from hosts.errors import HostError, Unreachable
from hosts.host import Host
from hosts.testbed import Testbed, at_once
from nicbench.engine.plan import Plan, credit
from nicbench.engine.progress import Progress, duration
from nicbench.engine.schedule import Cell
from nicbench.readiness import examination
from nicbench.readiness.examination import Readiness
from store import standing
from store.errors import UserError
from store.folder import RunFolder
from store.records import Finish, Launch, Record, Status

MAX_ATTEMPTS = 3


class Stopped(UserError):
    """The testbed was closed under a trial, which is therefore not recorded."""


class Loop:
    def __init__(
        self, testbed: Testbed, folder: RunFolder, plan: Plan, launch: Launch, progress: Progress
    ) -> None:
        self._testbed = testbed
        self._folder = folder
        self._plan = plan
        self._launch = launch
        self._progress = progress
        self._cells: dict[Site, list[Cell]] = {}
        self._ready: dict[Site, Readiness] = {}
        #: The connections over which each site was examined. A new one may lead to a changed host.
        self._examined: dict[Site, list[Host | None]] = {}
        self._background: dict[str, float] = {}
        self._records = [
            record for record in folder.records(plan.name) if record.series == launch.series
        ]
        self._failure: BaseException | None = None

    def run(self, budget_s: float = math.inf, later_s: float = 0) -> Finish:
        """`later_s` is the time that other experiments will take after this one."""
        self._examine(self._plan.sites)
        self._background = self._background_load()
        self._folder.add_launch(replace(self._launch, started=time.time()))
        deadline = time.monotonic() + budget_s
        lanes = self._lanes()
        with ThreadPoolExecutor(max(1, len(lanes))) as pool:
            for _ in pool.map(lambda lane: self._work(lane, lanes, deadline, later_s), lanes):
                pass
        cells = [cell for cells in self._cells.values() for cell in cells]
        limit = "budget" if self._plan.policy.budgeted else "cap"
        finish = Finish(
            self._plan.name,
            self._launch.number,
            time.time(),
            left=sum(len(cell.failed) + cell.closed for cell in cells)
            if self._plan.possible
            else 0,
            records=self._folder.count(self._plan.name),
            capped={cell.key: limit for cell in cells if self._plan.policy.short(cell)},
        )
        self._folder.add_finish(finish)
        return finish

    def _lanes(self) -> list[list[Cell]]:
        """Cells that may not be measured at the same time share a lane."""
        lanes: dict[str, list[Cell]] = {}
        for site, cells in self._cells.items():
            machine = "" if self._plan.experiment.client else self._testbed.machine(site.device)
            lanes.setdefault(machine, []).extend(cells)
        return list(lanes.values())

    def _work(
        self,
        lane: list[Cell],
        lanes: list[list[Cell]],
        deadline: float,
        later_s: float,
    ) -> None:
        policy = self._plan.policy
        try:
            for cell, repetition in policy.trials(lane):
                if self._failure or time.monotonic() + cell.measuring_s > deadline:
                    return
                left_s = max(self._plan.left(each)[1] for each in lanes)
                if policy.budgeted:
                    left_s = deadline - time.monotonic()
                bound = "at least " if policy.precision and not policy.budgeted else ""
                if not self._ready[cell.site].obstacle:
                    self._progress.show(
                        f"[{bound}{duration(left_s + later_s)} left] {self._plan.name} "
                        f"repetition {repetition}: {cell}"
                    )
                self._trial(cell, repetition)
        except BaseException as error:
            self._failure = error
            raise

    def _trial(self, cell: Cell, repetition: int) -> None:
        for _ in range(MAX_ATTEMPTS):
            self._refresh(cell.site)
            if repetition in cell.done:
                return
            if obstacle := self._ready[cell.site].obstacle:
                host, finding = obstacle
                outcome: Status = "failed" if finding.effect == "failed" else "unsupported"
                self._turn_away(cell, repetition, outcome, f"{host}: {finding}")
                return
            record = self._attempt(cell, repetition)
            self._keep(record)
            result = judge(record)
            if result.status != "ok":
                self._progress.say(f"  {result.status}: {self._plan.name} {cell}: {result.reason}")
            if result.status != "failed":
                cell.done[repetition] = result
                return
        cell.failed.add(repetition)

    def _attempt(self, cell: Cell, repetition: int) -> Record:
        facts = self._ready[cell.site].facts
        trial = Trial(self._testbed, self._plan.name, cell.site, facts)
        blank = self._blank(cell, repetition)
        outcome: Status = "ok"
        reason = ""
        try:
            self._plan.experiment.measure(trial, cell.point.settings)
        except Unsupported as error:
            outcome, reason = "unsupported", str(error)
        except Invalid as error:
            outcome, reason = "invalid", str(error)
        except HostError as error:
            outcome, reason = "failed", str(error)
        load = {host: self._background[host] for host in facts if host in self._background}
        return replace(
            blank,
            outcome=outcome,
            reason=scrubbed(reason),
            steps={name: scrubbed_step(step) for name, step in trial.steps.items()},
            evidence=json.loads(scrubbed(json.dumps({**trial.evidence, "background_load": load}))),
            conditions=cell.conditions,
            ended=time.time(),
            measuring_s=trial.measuring_s,
        )

    def _turn_away(self, cell: Cell, repetition: int, outcome: Status, reason: str) -> None:
        """One record says why the point cannot run. It has no conditions, so it is not final."""
        cell.closed = True
        said = any(
            (record.point, record.repetition, record.reason) == (cell.key, repetition, reason)
            for record in standing.current(
                [each for each in self._records if each.point == cell.key]
            )
        )
        if not said:
            self._keep(replace(self._blank(cell, repetition), outcome=outcome, reason=reason))

    def _blank(self, cell: Cell, repetition: int) -> Record:
        facts = self._ready[cell.site].facts
        # After a host has changed, a repetition comes round again within one launch.
        earlier = [
            record.attempt
            for record in self._records
            if (record.launch, record.repetition) == (self._launch.number, repetition)
            and (record.device, record.factors) == (cell.site.device, cell.point.factors)
            and record.placement == cell.site.placement
        ]
        return Record(
            experiment=self._plan.name,
            placement=cell.site.placement,
            device=cell.site.device,
            factors=cell.point.factors,
            repetition=repetition,
            parameters=cell.point.parameters,
            facts={host: self._folder.add_facts(found) for host, found in facts.items() if found},
            series=self._launch.series,
            launch=self._launch.number,
            attempt=max(earlier, default=0) + 1,
            started=time.time(),
            ended=time.time(),
        )

    def _keep(self, record: Record) -> None:
        if self._testbed.closing.is_set():
            raise Stopped("stopped")
        self._folder.add(record)
        self._records.append(record)

    def _refresh(self, site: Site) -> None:
        """Wait for hosts that went away, and look at them again if they are back or given up."""
        for name in site.hosts:
            with suppress(Unreachable):
                self._testbed.host(name)
        if self._examined[site] != [self._testbed.connected(name) for name in site.hosts]:
            self._examine([site])

    def _examine(self, sites: list[Site]) -> None:
        at_once(self._claim, {name for site in sites for name in site.hosts})
        current = standing.current(list(self._records))
        told = set()
        for site, ready in examination.examine(self._testbed, self._plan.name, sites).items():
            self._ready[site] = ready
            self._examined[site] = [self._testbed.connected(name) for name in site.hosts]
            for host, finding in ready.findings:
                if (host, finding) not in told:
                    self._progress.say(f"  {finding.effect}: {self._plan.name}: {host}: {finding}")
                    told.add((host, finding))
            if site not in self._cells:
                self._cells[site] = self._plan.cells(site, ready.facts.get(site.device, {}))
            for cell in self._cells[site]:
                cell.conditions = "" if ready.obstacle else self._plan.conditions(cell, ready.facts)
                cell.done, cell.closed = {}, False
            if outdated := credit(self._cells[site], current):
                self._progress.say(
                    f"  {self._plan.name} on {site.device}: facts or parameters have changed for "
                    f"{len(outdated)} point(s). They are measured anew; the old records stay, unused."
                )

    def _claim(self, name: str) -> None:
        """Before the checks, which would otherwise trip over what a dead launch left."""
        with suppress(HostError):
            host = self._testbed.host(name)
            host.claim()
            if examination.needs(self._plan.experiment, host.spec).root:
                host.root.claim()

    def _background_load(self) -> dict[str, float]:
        def load(name: str) -> dict[str, float]:
            host = self._testbed.connected(name)
            with suppress(HostError):
                return {name: cpu.background_load(host)} if host else {}
            return {}

        names = sorted({name for site in self._plan.sites for name in site.hosts})
        return {name: busy for found in at_once(load, names) for name, busy in found.items()}
