"""Which trials of a run are done, which count, and which are left.

The schedule, `status`, the workflow and the tables all ask the `Ledger`, so that they agree. It
answers from raw/ alone, and contacts no host.
"""

import functools
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from store import upgrade
from store.conditions import DEFINITION, Conditions, facts_differ, identity
from store.folder import RunFolder
from store.records import Launch, Record, RecordName, TrialCount

#: Whether a record counts (`current`), and if not, why.
#: `retried`: there is a later attempt at the same repetition.
#: `superseded`: its point was last measured under other conditions, or one of its hosts has changed.
#: `redone`: a later series has measured its point again.
#: `waiting`: it is of such a series, which is not whole yet.
Standing = Literal["current", "retried", "superseded", "redone", "waiting"]

_QUOTED_COMMAND = re.compile(r" from `[^`]*`")


@dataclass(frozen=True)
class Completion:
    """How far one experiment has come with its latest plan."""

    #: The trials that need not be measured again. A failed one is not among them.
    done: int
    #: A search, and adaptive effort, add to this as they go.
    planned: int
    #: Whether the loop has been through all of its trials.
    ended: bool
    #: How many trials failed, by their device and reason.
    failures: Counter[str] = field(default_factory=Counter)
    #: False if `planned` is an estimate.
    exact: bool = True

    @property
    def complete(self) -> bool:
        return self.ended and not self.failures


@dataclass(frozen=True)
class Reusable:
    """The records of one point that a launch need not make again."""

    #: Each is read from its file when it is reached.
    records: Iterator[Record]
    #: The digest of conditions that new records must have, to be pooled with these.
    conditions: str
    #: Whether the point has records that changed facts or parameters have made useless.
    outdated: bool


class Ledger:
    """The account of one run folder. Every question reads the folder afresh."""

    def __init__(self, folder: RunFolder) -> None:
        self._folder = folder

    def standings(self, records: Sequence[Record]) -> dict[str, Standing]:
        """Return, by trial, whether each of one experiment's records counts, and if not, why."""
        if not records:
            return {}
        ordered = sorted(records, key=lambda each: (each.launch, each.started, each.attempt))
        definition = ordered[-1].parameters.get(DEFINITION)
        void = {each.trial for each in ordered if each.parameters.get(DEFINITION) != definition}
        void.update(self._trials_on_changed_hosts(ordered))
        standings: dict[str, Standing] = {}
        for point_records in _by_point(ordered).values():
            standings.update(_point_standings(point_records, void))
        return standings

    def current_records(self, experiment: str) -> list[Record]:
        """Return the records of an experiment that count."""
        records = list(self._folder.records(experiment))
        standings = self.standings(records)
        return [record for record in records if standings[record.trial] == "current"]

    def history(self, launch: Launch) -> "History":
        """Return the records of the launch's experiment, for the launch to build on."""
        stored = self._folder.records(launch.experiment)
        records = [replace(record, steps={}, evidence={}) for record in stored]
        return History(self._folder, launch, records, self.standings(records))

    def is_finished(self, proposed: Launch) -> bool:
        """Return whether earlier launches have left nothing for the proposed one. No record is read."""
        for launch in reversed(self._folder.launches(proposed.experiment)):
            finish = self._folder.finish(launch)
            if not finish or finish.left or not upgrade.has_same_plan(launch, proposed):
                return False
            if self._folder.count(launch.experiment) < finish.records or self._host_changed(launch):
                return False
            if launch.only in ({}, proposed.only):
                return not proposed.redo or launch.series == proposed.series
        return False

    def unfinished_redo(
        self, experiments: Collection[str], only: Mapping[str, Sequence[str]]
    ) -> str | None:
        """Return the id of the latest `redo` of these points, if it has trials still to measure."""
        last = [launch for name in experiments for launch in self._folder.launches(name)[-1:]]
        newest = max(last, key=lambda launch: launch.started, default=None)
        if newest is None or newest.only != only:
            return None
        finishes = [self._folder.finish(each) for each in last if each.redo_id == newest.redo_id]
        succeeded = [finish for finish in finishes if finish and not finish.failed]
        return newest.redo_id if len(succeeded) < len(experiments) else None

    def spent_s(self, proposed: Launch) -> float:
        """Return the time that earlier launches have spent on the proposed one's very plan."""
        started = {
            launch.number: launch.started
            for launch in self._folder.launches(proposed.experiment)
            if (launch.series, launch.only) == (proposed.series, proposed.only)
            and upgrade.has_same_plan(launch, proposed)
        }
        ended = dict(started)
        for record in self._folder.records(proposed.experiment):
            if record.launch in started:
                ended[record.launch] = max(ended[record.launch], record.ended)
        return sum(ended.values()) - sum(started.values())

    def progress(self) -> dict[str, Completion]:
        """Return how far each experiment has come, also those that the last command had yet to begin.

        This goes by the records' names and reads few of them, so that it is quick in a large run.
        """
        folder = self._folder
        queued = folder.manifest().config.get("queued", {})
        progress = {}
        for name in sorted({*folder.experiments(), *folder.launched(), *queued}):
            launches = folder.launches(name)
            if name in queued and queued[name]["launch"] not in (each.number for each in launches):
                progress[name] = Completion(queued[name]["done"], queued[name]["planned"], False)
            elif launches:
                progress[name] = self._completion(launches)
            else:  # An import has records and no launches.
                count = folder.count(name)
                progress[name] = Completion(count, count, ended=True)
        return progress

    def _completion(self, launches: Sequence[Launch]) -> Completion:
        last = launches[-1]
        experiment, finish = last.experiment, self._folder.finish(last)
        # A launch of only some points does not finish what a whole one left undone.
        whole = next((each for each in reversed(launches) if not each.only), last)
        start = last if self._folder.finish(whole) else whole
        count = TrialCount(**start.config["trials"])
        since = count.since_launch or start.number
        attempts = self._last_attempts([each for each in launches if each.number >= since])
        if count.searching:
            attempts = self._without_search_steps(experiment, attempts)

        failures: Counter[str] = Counter()
        if not finish or finish.left:
            failures = self._failures(experiment, attempts)
        done = count.done + len(attempts) - failures.total()
        if finish and finish.left and not failures:
            # A reason that an earlier launch has recorded is not recorded again.
            series = [each for each in launches if each.series == last.series]
            failures = self._failures(experiment, self._last_attempts(series))

        ended = finish is not None and (start is last or done >= count.planned)
        if ended and not failures:
            # One record stands for all repetitions of a point that a device cannot do.
            return Completion(done, done, ended=True)
        planned = max(count.planned, done + failures.total())
        return Completion(done, planned, ended, failures, count.exact)

    def _last_attempts(self, launches: Sequence[Launch]) -> list[RecordName]:
        """Return the last attempt at each trial in these launches, by point and repetition."""
        numbers = {launch.number for launch in launches}
        last: dict[tuple[str, int], RecordName] = {}
        for name in map(RecordName.parse, self._folder.names(launches[0].experiment)):
            # A stray file has no such name. The tables refuse it.
            if name and name.launch in numbers:
                trial = (name.point, name.repetition)
                last[trial] = max(name, last.get(trial, name))
        return [last[trial] for trial in sorted(last)]

    def _without_search_steps(self, experiment: str, names: list[RecordName]) -> list[RecordName]:
        """Leave out the steps of searches, since a search is planned as one trial."""
        one_of_each_point = {name.point: name for name in names}
        steps = {
            point
            for point, name in one_of_each_point.items()
            if self._folder.record(f"{experiment}/{name}").factors.get("variant") == "step"
        }
        return [name for name in names if name.point not in steps]

    def _failures(self, experiment: str, attempts: list[RecordName]) -> Counter[str]:
        """Count the failed ones among these attempts, by their device and reason.

        Few need be read: a failed trial was tried again, or else is its point's last in a launch.
        """
        last_in_launch = {(name.point, name.launch): name for name in attempts}
        retried = [name for name in attempts if name.attempt > 1]
        failures: Counter[str] = Counter()
        for name in sorted({*last_in_launch.values(), *retried}):
            record = self._folder.record(f"{experiment}/{name}")
            if record.outcome == "failed":
                # The command differs from point to point, and would set equal causes apart.
                reason = _QUOTED_COMMAND.sub("", record.reason.removeprefix(f"{record.device}: "))
                failures[f"{record.device}: {reason}"] += 1
        return failures

    def _host_changed(self, launch: Launch) -> bool:
        """Return whether a host of the inventory has become another device since the launch."""
        devices = self._folder.manifest().devices
        return any(
            facts_differ(then, devices[host].identity)
            for host, then in launch.config.get("devices", {}).items()
            if host in devices and not devices[host].retired
        )

    def _trials_on_changed_hosts(self, ordered: list[Record]) -> Iterator[str]:
        """Yield the trials whose hosts' facts disagree with the latest that are known."""
        facts, devices = functools.cache(self._folder.facts), self._folder.manifest().devices
        measured = [record for record in ordered if record.conditions]
        latest = {(record.placement, record.device): record.facts for record in measured}

        @functools.cache
        def changed(host: str, then: str, now: str) -> bool:
            last_seen = devices[host].identity if host in devices else {}
            replaced = facts_differ(identity(facts(then)), last_seen)
            return replaced or facts_differ(facts(then), facts(now))

        for record in measured:
            now = latest[record.placement, record.device]
            if record.facts.keys() != now.keys() or any(
                changed(host, then, now[host]) for host, then in record.facts.items()
            ):
                yield record.trial


class History:
    """An experiment's records at one moment, by point. It holds no tool's output."""

    def __init__(
        self,
        folder: RunFolder,
        launch: Launch,
        records: Sequence[Record],
        standings: Mapping[str, Standing],
    ) -> None:
        self._folder = folder
        self._launch = launch
        self._standings = standings
        self._facts = functools.cache(folder.facts)
        self._records = _by_point(sorted(records, key=lambda each: (each.launch, each.started)))

    def series(self, point: str) -> int:
        """Return the series of the point's new records: a redo's own, or else the point's last."""
        if self._launch.redo:
            return self._launch.series
        return max((record.series for record in self._records.get(point, ())), default=1)

    def in_force(self, point: str, series: int | None = None) -> list[Record]:
        """Return the point's records that nothing has replaced, by default in the launch's series."""
        series = series or self.series(point)
        return [
            record
            for record in self._records.get(point, ())
            if record.series == series and self._standings[record.trial] in ("current", "waiting")
        ]

    def reusable(self, point: str, conditions: Conditions, series: int | None = None) -> Reusable:
        """Return the point's results that hold under these conditions.

        If the conditions have no facts, the hosts are taken to be unchanged.
        """
        digest = self._digest(point, conditions) if conditions.facts else ""
        results = [
            record
            for record in self.in_force(point, series)
            if record.outcome != "failed" and record.conditions
        ]
        trials = [
            record.trial
            for record in results
            if record.parameters == conditions.parameters and digest in ("", record.conditions)
        ]
        records = self._records.get(point)
        superseded = records is not None and self._standings[records[-1].trial] == "superseded"
        outdated = superseded or len(trials) < len(results)
        return Reusable(map(self._folder.record, trials), digest, outdated)

    def _digest(self, point: str, conditions: Conditions) -> str:
        """Return the digest that the point's latest records have, if it stands for the conditions."""
        measured = [record for record in self._records.get(point, ()) if record.conditions]
        if measured:
            # Later records took the digest over from the first that has it.
            first = next(each for each in measured if each.conditions == measured[-1].conditions)
            facts = {host: self._facts(name) for host, name in first.facts.items()}
            if upgrade.was_measured_under(conditions, first, facts):
                return first.conditions
        return conditions.digest


def _by_point(records: Sequence[Record]) -> dict[str, list[Record]]:
    points = defaultdict(list)
    for record in records:
        points[record.point].append(record)
    return dict(points)


def _point_standings(records: list[Record], void: set[str]) -> Iterator[tuple[str, Standing]]:
    """Yield the standing of each of one point's records, given in order. `void` ones cannot count."""
    # A host that could not be reached has no conditions, and must not displace what it once gave.
    conditions = next((each.conditions for each in reversed(records) if each.conditions), "")
    newest = max(record.series for record in records)
    last_attempts: dict[tuple[int, int], Record] = {}
    for record in sorted(records, key=lambda record: (record.launch, record.attempt)):
        if record.conditions not in ("", conditions) or record.trial in void:
            yield record.trial, "superseded" if record.series == newest else "redone"
            continue
        if earlier := last_attempts.get((record.series, record.repetition)):
            yield earlier.trial, "retried"
        last_attempts[record.series, record.repetition] = record
    counting = _counting_series(last_attempts.values())
    for record in last_attempts.values():
        # The failures of a redo show beside the results that it has yet to replace.
        if record.series == counting or (record.series == newest and not _is_result(record)):
            yield record.trial, "current"
        else:
            yield record.trial, "waiting" if record.series == newest else "redone"


def _is_result(record: Record) -> bool:
    """Return whether the trial ran and gave an answer, even if that is `invalid` or `unsupported`."""
    return record.outcome == "ok" or (record.outcome != "failed" and bool(record.conditions))


def _counting_series(records: Collection[Record]) -> int:
    """Return a point's last series that is whole or, failing that, the one that got furthest."""
    results: dict[int, list[Record]] = {record.series: [] for record in records}
    for record in filter(_is_result, records):
        results[record.series].append(record)
    whole = [
        series
        for series, own in results.items()
        if own and (len(own) >= own[0].planned or own[-1].outcome == "unsupported")
    ]
    if whole:
        return max(whole)
    return max(results, key=lambda series: (len(results[series]), series), default=0)
