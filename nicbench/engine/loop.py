"""The one trial loop: order, repetition, retries and resuming, for every experiment."""

import json
import math
import time
from collections import Counter
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import asdict, replace

from analysis import words
from experiments.reading import Judged
from experiments.registry import describe, evaluate
from experiments.tools.limits import read as limits
from experiments.trial import Invalid, Site, Trial, Unsupported
from hosts.errors import HostError
from hosts.testbed import Testbed
from nicbench.engine import profiling, search
from nicbench.engine.failures import GIVE_UP_AFTER, FailureLog
from nicbench.engine.plan import Plan
from nicbench.engine.progress import Progress
from nicbench.engine.sites import ExaminedSites
from nicbench.engine.treatment import Treatment
from store.errors import UserError, reason_key
from store.folder import RunFolder
from store.limit import CLIENT
from store.placements import IN_FRONT
from store.records import Finish, Launch, Record, Status, TrialCount, format_levels
from store.secrets import redact_generated, redact_generated_in_step

MAX_ATTEMPTS = 3


class Stopped(UserError):
    """The testbed was closed under a trial, which is therefore not recorded."""


class Loop:
    """Runs one launch of one experiment, and stores a record of every attempt."""

    def __init__(
        self, testbed: Testbed, folder: RunFolder, plan: Plan, launch: Launch, progress: Progress
    ) -> None:
        self._testbed = testbed
        self._folder = folder
        self._plan = plan
        self._launch = launch
        self._progress = progress
        self._sites = ExaminedSites(testbed, folder, plan, launch, progress)
        #: Treatments in one lane are measured one at a time. The lanes run side by side.
        self._lanes: list[list[Treatment]] = []
        #: The levels that all treatments have, which messages therefore leave out.
        self._common: dict[str, object] = {}
        #: The causes of bad trials that have been said. The log has every trial.
        self._said: set[tuple[Site, str]] = set()
        self._background_load: dict[str, float] = {}
        self._failures = FailureLog()
        #: By point, the outcome that was recorded when it was blocked.
        self._blocked_as: dict[str, Status] = {}
        #: By point and repetition. After a host has changed, one comes round again in a launch.
        self._attempts: Counter[tuple[str, int]] = Counter()
        #: By site, how many trials were limited by the clients.
        self._outrun: Counter[Site] = Counter()
        #: Set when one lane has raised an exception, which ends the others too.
        self._aborted = False

    def run(self, budget_s: float = math.inf, later_s: float = 0) -> Finish:
        """Measure what is left, within `budget_s`. Other experiments will then take `later_s`."""
        self._sites.examine(self._plan.sites)
        self._background_load = self._sites.background_load()
        self._lanes = lanes = self._make_lanes()
        treatments = [treatment for lane in lanes for treatment in lane]
        for factor, level in treatments[0].point.factors.items() if treatments else ():
            if all(each.point.factors.get(factor) == level for each in treatments):
                self._common[factor] = level
        self._store_launch(treatments)
        schedule, deadline = self._plan.schedule, time.monotonic() + budget_s
        with ExitStack() as stack, ThreadPoolExecutor(max(1, len(lanes))) as pool:
            stack.callback(self._sites.daemons.end)

            def run_lanes(trials_by_lane: Iterable[Iterable[tuple[Treatment, int]]]) -> None:
                list(pool.map(lambda own: self._run_lane(own, deadline, later_s), trials_by_lane))

            run_lanes(schedule.planned_trials(lane) for lane in lanes)
            sites_by_lane = [{treatment.site for treatment in lane} for lane in lanes]
            for block in schedule.extra_blocks(treatments):
                shares = [
                    [(each, repetition) for each, repetition in block if each.site in sites]
                    for sites in sites_by_lane
                ]
                block_s = max(sum(each.measuring_s for each, _ in share) for share in shares)
                if time.monotonic() + block_s > deadline:
                    break
                run_lanes(shares)
            profiling.run(self._plan, self._sites, self._run_trial, self._progress)
        return self._store_finish(treatments)

    def _make_lanes(self) -> list[list[Treatment]]:
        """Return a lane for each machine, or a single one if all sites share the client."""
        lanes: dict[str, list[Treatment]] = {}
        for site, treatments in self._sites.treatments.items():
            machine = "" if self._plan.experiment.client else self._testbed.machine(site.device)
            lanes.setdefault(machine, []).extend(treatments)
        return list(lanes.values())

    def _store_launch(self, treatments: list[Treatment]) -> None:
        done = sum(len(treatment.done) for treatment in treatments)
        count = TrialCount(
            done,
            planned=done + self._plan.remaining(treatments).trials,
            searching=any(treatment.point.search for treatment in treatments),
        )
        devices = self._folder.manifest().devices
        identities = {name: each.identity for name, each in devices.items() if each.identity}
        config = {**self._launch.config, "trials": asdict(count), "devices": identities}
        self._folder.add_launch(replace(self._launch, config=config, started=time.time()))

    def _store_finish(self, treatments: list[Treatment]) -> Finish:
        failed = sum(len(treatment.failed) for treatment in treatments)
        blocked = [each for each in treatments if each.blocked] if self._plan.possible else []
        imprecise = filter(self._plan.schedule.is_imprecise, treatments)
        limit = "budget" if self._plan.request.budgeted else "cap"
        # What `only` has left out of this launch is as precise as it was.
        ends = filter(None, map(self._folder.finish, self._folder.launches(self._plan.name)))
        earlier = [each.capped for each in ends][-1:] if self._plan.request.only else []
        own = {treatment.key for treatment in treatments}
        capped = {key: why for each in earlier for key, why in each.items() if key not in own}
        finish = Finish(
            self._plan.name,
            self._launch.number,
            time.time(),
            left=failed + len(blocked),
            records=self._folder.count(self._plan.name),
            capped=capped | {treatment.key: limit for treatment in imprecise},
            failed=failed + sum(self._blocked_as.get(each.key) == "failed" for each in blocked),
        )
        self._folder.add_finish(finish)
        return finish

    def _run_lane(
        self, trials: Iterable[tuple[Treatment, int]], deadline: float, later_s: float
    ) -> None:
        request = self._plan.request
        try:
            for treatment, repetition in trials:
                if self._aborted or time.monotonic() + treatment.measuring_s > deadline:
                    return
                if request.budgeted:
                    left_s = deadline - time.monotonic()
                else:
                    left_s = max(self._plan.remaining(lane).seconds for lane in self._lanes)
                if not self._sites.readiness[treatment.site].obstacle:
                    self._progress.trial(
                        f"{self._plan.name} repetition {repetition}: {treatment.named(self._common)}",
                        left_s + later_s,
                        at_least=request.adaptive and not request.budgeted,
                    )
                self._run_trial(treatment, repetition)
        except BaseException:
            self._aborted = True
            raise

    def _run_trial(
        self, treatment: Treatment, repetition: int, step_of: Treatment | None = None
    ) -> Judged:
        """Measure one repetition, with further attempts if it fails, and return how it ended.

        If the treatment is a step of a search, `step_of` is the one that is searched. A step's
        obstacles and failures are put down to that one.
        """
        site, owner = treatment.site, step_of or treatment
        for _ in range(MAX_ATTEMPTS):
            if self._sites.refresh(site) and step_of:
                return Judged("failed", f"{site.device} was lost in the middle of the search")
            if repetition in treatment.done:
                return treatment.done[repetition]
            if obstacle := self._sites.readiness[site].obstacle:
                host, finding = obstacle
                outcome: Status = "failed" if finding.effect == "failed" else "unsupported"
                return self._block(owner, repetition, outcome, f"{host}: {finding}")

            if treatment.point.search:
                record = self._run_search(treatment, repetition)
            else:
                record = self._run_attempt(treatment, repetition, owner)
            self._store(record)
            evaluation = evaluate(record)
            self._warn_of_weak_clients(owner, evaluation)
            if evaluation.status != "ok":
                self._sites.daemons.end(site.hosts)
                if not step_of:
                    self._report(treatment, evaluation)
            # Another attempt is in vain if an earlier trial has used up its own on this cause.
            if evaluation.status != "failed" or self._failures.has_cause(owner, evaluation.reason):
                break

        if evaluation.status == "failed":
            treatment.failed.add(repetition)
        else:
            treatment.done[repetition] = evaluation
        # A search that finds no load within its bounds is invalid, but has worked as it should.
        found_no_load = treatment.point.search and record.outcome == "invalid"
        if record.outcome == "ok":
            self._failures.add_success(owner)
        elif record.outcome != "unsupported" and not step_of and not found_no_load:
            self._note_failure(treatment, record.reason)
        return evaluation

    def _report(self, treatment: Treatment, evaluation: Judged) -> None:
        """Log a trial that is not ok, and say so if it is the first at its site with this cause."""
        cause = treatment.site, reason_key(evaluation.reason)
        write = self._progress.log if cause in self._said else self._progress.say
        self._said.add(cause)
        ending = "failed" if evaluation.status == "failed" else f"is {evaluation.status}"
        trial = f"{self._plan.name} on {treatment.named(self._common)}"
        write(f"  A trial of {trial} {ending}: {evaluation.reason}")

    def _warn_of_weak_clients(self, treatment: Treatment, evaluation: Judged) -> None:
        """Say once for each site that the clients are the limit. One such trial may be noise."""
        found, site = evaluation.bottleneck, treatment.site
        is_baseline = bool(baseline := describe(self._plan.name).baseline) and (
            baseline.items() <= treatment.levels.items()
        )
        if found.limit != CLIENT or is_baseline:
            return
        self._outrun[site] += 1
        if self._outrun[site] == 2:
            self._progress.say(
                f"  warning: in {self._plan.name} on {treatment.named(self._common)}, the client "
                f"sets the pace, so the device may be faster than measured. {found.limit_evidence}"
            )

    def _note_failure(self, treatment: Treatment, reason: str) -> None:
        """Log a trial that did not run to its end, and block the points that would fail like it."""
        shared = self._failures.add_failure(treatment, reason)
        if not shared:
            return
        affected = [
            each
            for each in self._sites.treatments[treatment.site]
            if shared.items() <= each.levels.items() and self._plan.remaining([each]).trials
        ]
        if affected:
            telling = {
                factor: level
                for factor, level in shared.items()
                if factor != "placement" and factor not in self._common
            }
            self._progress.say(
                f"  Skipping {words.counted(len(affected), 'point')} of {self._plan.name} with "
                f"{format_levels(telling)}, because {GIVE_UP_AFTER} such trials failed for the same "
                "cause. Fix it, and give the same command again."
            )
        for each in affected:
            why = f"not tried, as {GIVE_UP_AFTER} trials like it ended so: {reason}"
            self._block(each, each.next_repetition, "failed", why)

    def _run_search(self, treatment: Treatment, repetition: int) -> Record:
        """Search for a capacity, and return the record of its conclusion.

        The steps are trials of their own, so a search that was stopped finds them again.
        """
        site, point = treatment.site, treatment.point
        assert point.search
        record = self._new_record(treatment, repetition, treatment)
        facts = self._sites.readiness[site].facts

        steps: list[tuple[int, Judged]] = []

        def run_step(number: int, load: int) -> Judged:
            if self._aborted:
                raise Stopped("stopped")
            step_point = point.step(number, load)
            step = Treatment(site, step_point, step_point.measuring_s)
            self._plan.resume(step, self._sites.history[site], facts, record.series)
            steps.append((load, self._run_trial(step, repetition, step_of=treatment)))
            return steps[-1][1]

        step_s = self._plan.experiment.measuring_s(point.settings)
        gateway = site.placement in IN_FRONT
        conclusion = search.run(point.search.bounds, run_step, step_s, gateway=gateway)
        rows = [asdict(row) for row in conclusion.rows]
        evidence: dict[str, object] = {**conclusion.labels, "search": {"rows": rows}}
        if values := {row.metric: row.value for row in conclusion.rows}:
            at_least = bool(values["capacity_at_least"])
            evidence["search_limit"] = list(limits.of_search(steps, values["capacity"], at_least))
        return replace(
            record,
            outcome=conclusion.status,
            reason=conclusion.reason,
            evidence=evidence,
            conditions=treatment.conditions,
            started=time.time(),
            ended=time.time(),
        )

    def _run_attempt(self, treatment: Treatment, repetition: int, owner: Treatment) -> Record:
        """Have the experiment measure once, and return the record of what happened."""
        facts = self._sites.readiness[treatment.site].facts
        trial = Trial(self._testbed, self._plan.name, treatment.site, facts, self._sites.daemons)
        trial.sampler.paced = bool(treatment.point.factors.get("rate") or treatment is not owner)
        profiling.attach(trial, treatment)
        record = self._new_record(treatment, repetition, owner)
        outcome: Status = "ok"
        reason = ""
        try:
            self._plan.experiment.measure(trial, treatment.point.settings)
        except Unsupported as error:
            outcome, reason = "unsupported", str(error)
        except Invalid as error:
            outcome, reason = "invalid", str(error)
        except HostError as error:
            outcome, reason = "failed", str(error)
        loads = {host: load for host, load in self._background_load.items() if host in facts}
        return replace(
            record,
            outcome=outcome,
            reason=redact_generated(reason),
            steps={name: redact_generated_in_step(step) for name, step in trial.steps.items()},
            evidence=json.loads(
                redact_generated(json.dumps({**trial.evidence, "background_load": loads}))
            ),
            conditions=treatment.conditions,
            ended=time.time(),
            measuring_s=trial.measuring_s,
        )

    def _block(self, treatment: Treatment, repetition: int, outcome: Status, reason: str) -> Judged:
        """End a treatment for this launch, with one record that says why it cannot run.

        That record has no conditions, so the next launch tries again.
        """
        treatment.blocked = True
        self._blocked_as[treatment.key] = outcome
        earlier = self._sites.history[treatment.site].in_force(treatment.key)
        if not any((each.repetition, each.reason) == (repetition, reason) for each in earlier):
            record = self._new_record(treatment, repetition, treatment)
            self._store(replace(record, outcome=outcome, reason=reason))
        return Judged(outcome, reason)

    def _new_record(self, treatment: Treatment, repetition: int, owner: Treatment) -> Record:
        """Return the next attempt's record, still empty. `owner` differs only for a search's step."""
        site = treatment.site
        facts = self._sites.readiness[site].facts
        self._attempts[treatment.key, repetition] += 1
        return Record(
            experiment=self._plan.name,
            placement=site.placement,
            device=site.device,
            factors=treatment.point.factors,
            repetition=repetition,
            parameters=treatment.point.parameters,
            facts={host: self._folder.add_facts(own) for host, own in facts.items() if own},
            series=self._sites.history[site].series(owner.key),
            launch=self._launch.number,
            attempt=self._attempts[treatment.key, repetition],
            planned=self._plan.schedule.min_repetitions(treatment) if treatment is owner else 0,
            started=time.time(),
            ended=time.time(),
        )

    def _store(self, record: Record) -> None:
        if self._testbed.closing.is_set():
            raise Stopped("stopped")
        self._folder.add(record)
