"""The one trial loop: order, repetition, retries and resuming, for every experiment."""

import json
import math
import time
from collections import Counter
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import asdict, replace

from experiments.reading import Judged
from experiments.registry import judge
from experiments.trial import Invalid, Trial, Unsupported, scrubbed, scrubbed_step
from hosts.errors import HostError
from hosts.testbed import Testbed
from nicbench.engine import search
from nicbench.engine.causes import ENOUGH, Causes
from nicbench.engine.plan import Plan, levels
from nicbench.engine.progress import Progress
from nicbench.engine.schedule import Cell
from nicbench.engine.sites import Sites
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
        self._sites = Sites(testbed, folder, plan, launch, progress)
        self._background: dict[str, float] = {}
        self._causes = Causes()
        self._turned_away: dict[str, Status] = {}
        #: By point and repetition. After a host has changed, one comes round again in a launch.
        self._attempts: Counter[tuple[str, int]] = Counter()
        self._failure: BaseException | None = None

    def run(self, budget_s: float = math.inf, later_s: float = 0) -> Finish:
        """`later_s` is the time that other experiments will take after this one."""
        self._sites.examine(self._plan.sites)
        self._background = self._sites.background_load()
        lanes, policy = self._lanes(), self._plan.policy
        cells = [cell for lane in lanes for cell in lane]
        self._begin(cells)
        deadline = time.monotonic() + budget_s
        with ExitStack() as stack, ThreadPoolExecutor(max(1, len(lanes))) as pool:
            stack.callback(self._sites.kept.end)

            def work(shares: Iterable[Iterable[tuple[Cell, int]]]) -> None:
                list(pool.map(lambda own: self._work(own, lanes, deadline, later_s), shares))

            work(policy.planned(lane) for lane in lanes)
            sites = [{cell.site for cell in lane} for lane in lanes]
            for block in policy.further(cells):
                shares = [[trial for trial in block if trial[0].site in own] for own in sites]
                block_s = max(sum(cell.measuring_s for cell, _ in share) for share in shares)
                if time.monotonic() + block_s > deadline:
                    break
                work(shares)
        limit = "budget" if policy.budgeted else "cap"
        unready = [cell for cell in cells if cell.closed] if self._plan.possible else []
        failed = sum(len(cell.failed) for cell in cells)
        finish = Finish(
            self._plan.name,
            self._launch.number,
            time.time(),
            left=failed + len(unready),
            records=self._folder.count(self._plan.name),
            capped={cell.key: limit for cell in cells if policy.short(cell)},
            failed=failed + sum(self._turned_away.get(cell.key) == "failed" for cell in unready),
        )
        self._folder.add_finish(finish)
        return finish

    def _begin(self, cells: list[Cell]) -> None:
        done = sum(len(cell.done) for cell in cells)
        devices = self._folder.manifest().devices
        config = {
            **self._launch.config,
            "trials": {
                "done": done,
                "planned": done + self._plan.left(cells)[0],
                "searching": any(cell.point.search for cell in cells),
            },
            "devices": {
                name: device.identity for name, device in devices.items() if device.identity
            },
        }
        self._folder.add_launch(replace(self._launch, config=config, started=time.time()))

    def _lanes(self) -> list[list[Cell]]:
        """Cells that may not be measured at the same time share a lane."""
        lanes: dict[str, list[Cell]] = {}
        for site, cells in self._sites.cells.items():
            machine = "" if self._plan.experiment.client else self._testbed.machine(site.device)
            lanes.setdefault(machine, []).extend(cells)
        return list(lanes.values())

    def _work(
        self,
        trials: Iterable[tuple[Cell, int]],
        lanes: list[list[Cell]],
        deadline: float,
        later_s: float,
    ) -> None:
        policy = self._plan.policy
        try:
            for cell, repetition in trials:
                if self._failure or time.monotonic() + cell.measuring_s > deadline:
                    return
                left_s = max(self._plan.left(each)[1] for each in lanes)
                if policy.budgeted:
                    left_s = deadline - time.monotonic()
                if not self._sites.ready[cell.site].obstacle:
                    self._progress.trial(
                        f"{self._plan.name} repetition {repetition}: {cell}",
                        left_s + later_s,
                        at_least=bool(policy.precision and not policy.budgeted),
                    )
                self._trial(cell, repetition)
        except BaseException as error:
            self._failure = error
            raise

    def _trial(self, cell: Cell, repetition: int, step_of: Cell | None = None) -> Judged:
        """A step of a search is made for, and blamed on, the point that is searched."""
        point = step_of or cell
        for _ in range(MAX_ATTEMPTS):
            if self._sites.refresh(cell.site) and step_of:
                return Judged("failed", f"{cell.site.device} was lost in the middle of the search")
            if repetition in cell.done:
                return cell.done[repetition]
            if obstacle := self._sites.ready[cell.site].obstacle:
                host, finding = obstacle
                outcome: Status = "failed" if finding.effect == "failed" else "unsupported"
                return self._turn_away(point, repetition, outcome, f"{host}: {finding}")
            record = (
                self._search(cell, repetition)
                if cell.point.search
                else self._attempt(cell, repetition, point)
            )
            self._keep(record)
            result = judge(record)
            if result.status != "ok":
                self._sites.kept.end(cell.site.hosts)
            if result.status != "ok" and not step_of:
                self._progress.say(f"  {result.status}: {self._plan.name} {cell}: {result.reason}")
            if result.status != "failed":
                cell.done[repetition] = result
                break
            if self._causes.known(levels(point), result.reason):
                cell.failed.add(repetition)
                break
        else:
            cell.failed.add(repetition)
        if record.outcome == "ok":
            self._causes.worked(point.key, levels(point))
        elif record.outcome != "unsupported" and not (
            step_of or (cell.point.search and record.outcome == "invalid")
        ):
            self._consider_giving_up(cell, record.reason)
        return result

    def _consider_giving_up(self, cell: Cell, reason: str) -> None:
        shared = self._causes.failed(levels(cell), reason)
        touched = [
            each
            for each in self._sites.cells[cell.site]
            if shared
            and each.open
            and shared.items() <= levels(each).items()
            and self._plan.left([each])[0]
        ]
        if shared and touched:
            named = " ".join(f"{name}={at}" for name, at in shared.items() if at is not None)
            self._progress.say(
                f"  {self._plan.name}: giving up on {len(touched)} point(s) with {named}, as "
                f"{ENOUGH} trials there ended for one cause. Mend it, and give the same command."
            )
            for each in touched:
                why = f"not tried, as {ENOUGH} trials like it ended so: {reason}"
                self._turn_away(each, each.next_repetition, "failed", why)

    def _search(self, cell: Cell, repetition: int) -> Record:
        """The steps are trials of their own, so a search that was stopped finds them again."""
        assert cell.point.search
        blank, facts = self._blank(cell, repetition, cell), self._sites.ready[cell.site].facts

        def step(number: int, load: int) -> Judged:
            if self._failure:
                raise Stopped("stopped")
            point = cell.point.step(number, load)
            own = Cell(cell.site, point, point.measuring_s)
            self._sites.history[cell.site].credit(own, facts, blank.series)
            return self._trial(own, repetition, step_of=cell)

        found = search.run(
            cell.point.search[1], step, self._plan.experiment.measuring_s(cell.point.settings)
        )
        labels = found.knee.labels if found.knee else {}
        return replace(
            blank,
            outcome=found.status,
            reason=found.reason,
            evidence={**labels, "search": {"rows": [asdict(row) for row in found.rows]}},
            conditions=cell.conditions,
            started=time.time(),
            ended=time.time(),
        )

    def _attempt(self, cell: Cell, repetition: int, point: Cell) -> Record:
        facts = self._sites.ready[cell.site].facts
        trial = Trial(self._testbed, self._plan.name, cell.site, facts, self._sites.kept)
        blank = self._blank(cell, repetition, point)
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

    def _turn_away(self, cell: Cell, repetition: int, outcome: Status, reason: str) -> Judged:
        """One record says why the point cannot run. It has no conditions, so it is not final."""
        cell.closed = True
        self._turned_away[cell.key] = outcome
        said = self._sites.history[cell.site].standing(cell.key)
        if not any((record.repetition, record.reason) == (repetition, reason) for record in said):
            self._keep(replace(self._blank(cell, repetition, cell), outcome=outcome, reason=reason))
        return Judged(outcome, reason)

    def _blank(self, cell: Cell, repetition: int, point: Cell) -> Record:
        facts = self._sites.ready[cell.site].facts
        self._attempts[cell.key, repetition] += 1
        return Record(
            experiment=self._plan.name,
            placement=cell.site.placement,
            device=cell.site.device,
            factors=cell.point.factors,
            repetition=repetition,
            parameters=cell.point.parameters,
            facts={host: self._folder.add_facts(found) for host, found in facts.items() if found},
            series=self._sites.history[cell.site].series(point.key),
            launch=self._launch.number,
            attempt=self._attempts[cell.key, repetition],
            planned=self._plan.policy.least(cell) if cell is point else 0,
            started=time.time(),
            ended=time.time(),
        )

    def _keep(self, record: Record) -> None:
        if self._testbed.closing.is_set():
            raise Stopped("stopped")
        self._folder.add(record)
