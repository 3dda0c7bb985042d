"""How far a run has come, from raw/ alone. It goes by the records' names, and reads few of them."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from store.folder import RunFolder
from store.records import Launch, Record

_COMMAND = re.compile(r" from `[^`]*`")


@dataclass(frozen=True)
class Tally:
    """One experiment's trials under its latest plan."""

    #: Trials that need not be measured again. A failed one is not among them.
    done: int
    #: A search, and adaptive effort, add to this as they go.
    planned: int
    #: The loop has been through all of its trials.
    ended: bool
    #: The trials that failed, by their device and reason.
    failures: Counter[str] = field(default_factory=Counter)
    #: False where the launch did not note its plan, and `planned` is an estimate.
    exact: bool = True

    @property
    def complete(self) -> bool:
        return self.ended and not self.failures


def of(folder: RunFolder) -> dict[str, Tally]:
    """By experiment, also for those that the last command had yet to begin."""
    manifest = folder.manifest()
    measured = sum(device.role != "client" for device in manifest.devices.values())
    queued: Mapping[str, Mapping[str, int]] = manifest.config.get("queued", {})
    tallies = {}
    for name in sorted({*folder.experiments(), *folder.launched(), *queued}):
        launches = folder.launches(name)
        if name in queued and queued[name]["launch"] not in (each.number for each in launches):
            tallies[name] = Tally(queued[name]["done"], queued[name]["planned"], ended=False)
        elif launches:
            tallies[name] = _launched(folder, launches, measured)
        else:  # An import.
            tallies[name] = Tally(count := folder.count(name), count, ended=True)
    return tallies


def _launched(folder: RunFolder, launches: Sequence[Launch], devices: int) -> Tally:
    last = launches[-1]
    # A narrowed launch does not finish what a whole one left undone.
    whole = next((each for each in reversed(launches) if not each.config.get("only")), last)
    first = last if folder.finish(whole) else whole
    noted: Mapping[str, Any] | None = first.config.get("trials")
    series = {each.number for each in launches if each.series == last.series}
    counted = {each.number for each in launches if each.number >= first.number} if noted else series
    attempts = _last_attempts(folder, last.experiment, counted)
    if noted and noted.get("searching"):
        attempts = _without_steps(folder, last.experiment, attempts)
    finish = folder.finish(last)
    failures = _failures(folder, last.experiment, attempts if not finish or finish.left else {})
    done = (noted["done"] if noted else 0) + len(attempts) - failures.total()
    if finish and finish.left and not failures:
        # A reason that an earlier launch has recorded is not recorded again.
        earlier = _last_attempts(folder, last.experiment, series)
        failures = _failures(folder, last.experiment, earlier)

    if noted:
        planned = noted["planned"]
    else:
        planned = devices * sum(point["repetitions"] for point in last.config.get("sweep", ()))
    ended = bool(finish) and (first is last or done >= planned)
    if ended and not failures:
        # One record stands for all repetitions of a point that a device cannot do.
        return Tally(done, done, ended=True)
    return Tally(done, max(planned, done + failures.total()), ended, failures, bool(noted))


#: By point and repetition: the launch and attempt, and the record's name.
_Attempts = dict[tuple[str, int], tuple[int, int, str]]


def _last_attempts(folder: RunFolder, experiment: str, launches: set[int]) -> _Attempts:
    found: _Attempts = {}
    for name in folder.names(experiment):
        try:
            point, *numbers = name.split("-")
            launch, repetition, attempt = (int(each[1:]) for each in numbers)
        except ValueError:
            continue  # A stray file, which the tables refuse by name.
        if launch in launches:
            this = (launch, attempt, name)
            found[point, repetition] = max(this, found.get((point, repetition), this))
    return found


def _without_steps(folder: RunFolder, experiment: str, attempts: _Attempts) -> _Attempts:
    """A search is planned as one trial, however many steps it takes."""
    samples = {point: name for (point, _), (*_, name) in attempts.items()}
    steps = {
        point
        for point, name in samples.items()
        if folder.record(f"{experiment}/{name}").factors.get("variant") == "step"
    }
    return {key: each for key, each in attempts.items() if key[0] not in steps}


def _failures(folder: RunFolder, experiment: str, attempts: _Attempts) -> Counter[str]:
    """A failed attempt is tried again, or else it is its point's last in that launch."""
    latest: dict[tuple[str, int], str] = {}
    retried = set()
    for (point, _), (launch, attempt, name) in sorted(attempts.items()):
        latest[point, launch] = name
        if attempt > 1:
            retried.add(name)
    records = (
        folder.record(f"{experiment}/{name}") for name in sorted({*latest.values(), *retried})
    )
    return Counter(_cause(each) for each in records if each.outcome == "failed")


def _cause(record: Record) -> str:
    """Without the command, which differs from point to point."""
    reason = _COMMAND.sub("", record.reason.removeprefix(f"{record.device}: "))
    return f"{record.device}: {reason}"
