"""Which records count. The trial loop and the tables must agree on this, so it lives here."""

import functools
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal

from store.folder import RunFolder
from store.records import Record

Standing = Literal["current", "retried", "superseded", "redone", "waiting"]

#: The facts that say which device it is. Where one changes, so do the results of every experiment.
_IDENTITY = ("hostname", "architecture", "cpu", "cores", "profile", "cpus")
#: Varies a little from boot to boot, with no bearing on a result.
UNSTEADY = {"memory_bytes"}
#: A parameter that names what an experiment runs. When it changes, no earlier record counts.
DEFINITION = "definition"


def identity(facts: Mapping[str, Any]) -> dict[str, Any]:
    return {name: facts[name] for name in _IDENTITY if name in facts}


def standings(records: Sequence[Record], folder: RunFolder | None = None) -> dict[str, Standing]:
    """For each trial of one experiment, whether it counts, and if not, why.

    `superseded`: its point was last measured under other conditions or, where the `folder` is
    given to tell, one of its hosts has changed since. `redone`: a later series has measured its
    point again. `waiting`: it is of such a series, which is not whole yet. `retried`: a later
    attempt at the same repetition exists.
    """
    ordered = sorted(records, key=lambda record: (record.launch, record.started, record.attempt))
    changed = set(_of_changed_hosts(ordered, folder)) if folder else set()
    definitions = [record.parameters.get(DEFINITION) for record in ordered]
    changed |= {
        r.trial for r, its in zip(ordered, definitions, strict=True) if its != definitions[-1]
    }
    points = defaultdict(list)
    for record in ordered:
        points[record.point].append(record)
    return {trial: found for own in points.values() for trial, found in _point(own, changed)}


def current(records: Sequence[Record], folder: RunFolder | None = None) -> list[Record]:
    standing = standings(records, folder)
    return [record for record in records if standing[record.trial] == "current"]


def _point(records: list[Record], changed: set[str]) -> Iterator[tuple[str, Standing]]:
    # A host that could not be reached has no conditions, and must not displace what it once gave.
    conditions = next((each.conditions for each in reversed(records) if each.conditions), "")
    newest = max(record.series for record in records)
    last: dict[tuple[int, int], Record] = {}
    for record in sorted(records, key=lambda record: (record.launch, record.attempt)):
        if record.conditions not in ("", conditions) or record.trial in changed:
            yield record.trial, "superseded" if record.series == newest else "redone"
            continue
        if earlier := last.get((record.series, record.repetition)):
            yield earlier.trial, "retried"
        last[record.series, record.repetition] = record
    counting = _series(list(last.values()))
    for record in last.values():
        # The failures of a redo show beside the results that it has yet to replace.
        if record.series == counting or (record.series == newest and not _is_result(record)):
            yield record.trial, "current"
        else:
            yield record.trial, "waiting" if record.series == newest else "redone"


def _is_result(record: Record) -> bool:
    return record.outcome == "ok" or (record.outcome != "failed" and bool(record.conditions))


def _series(records: list[Record]) -> int:
    """The last that is whole, or failing that, the one that got furthest."""
    results: dict[int, list[Record]] = defaultdict(list)
    for record in records:
        results[record.series] += [record] * _is_result(record)
    whole = [
        series
        for series, own in results.items()
        if own and (len(own) >= own[0].planned or own[-1].outcome == "unsupported")
    ]
    return max(whole or [max(results, key=lambda at: (len(results[at]), at), default=0)])


def _of_changed_hosts(ordered: list[Record], folder: RunFolder) -> Iterator[str]:
    facts, devices = functools.cache(folder.facts), folder.manifest().devices
    measured = [record for record in ordered if record.conditions]
    latest = {(record.placement, record.device): record.facts for record in measured}

    @functools.cache
    def differs(host: str, then: str, now: str) -> bool:
        seen = devices[host].identity if host in devices else {}
        return differ(facts(then), facts(now)) or differ(facts(then), seen)

    for record in measured:
        now = latest[record.placement, record.device]
        if any(differs(host, then, now.get(host, then)) for host, then in record.facts.items()):
            yield record.trial


def differ(then: Mapping[str, Any], now: Mapping[str, Any]) -> bool:
    """What only one of them has looked at, as a later release may, is no difference."""
    for name in then.keys() & now.keys() - UNSTEADY:
        if name == "environment":
            # A secret is stored as its name in angle brackets.
            one, other = then[name], now[name]
            if one.keys() != other.keys() or any(
                len(both := {one[key], other[key]}) > 1 and f"<{key}>" not in both for key in one
            ):
                return True
        elif name in ("programs", "versions", "extra"):
            if differ(then[name], now[name]):
                return True
        elif then[name] != now[name]:
            return True
    return False
