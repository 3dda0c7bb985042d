"""Which results stand against which, and which of a side's settings is its best."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from analysis.results import SERVER, Result

ItemT = TypeVar("ItemT")
KeyT = TypeVar("KeyT", bound=Hashable)


@dataclass(frozen=True)
class Pair:
    """The two sides of a comparison. Each lists the settings that it tried, with the best first."""

    ours: tuple[Result, ...]
    theirs: tuple[Result, ...]

    @classmethod
    def of(cls, ours: Iterable[Result], theirs: Sequence[Result]) -> "Pair":
        ranked = best_first(ours)
        return cls(ranked, best_first(_with_labels_of(ranked[0], theirs)))


def best_first(settings: Iterable[Result]) -> tuple[Result, ...]:
    """Rank one side's settings. One that gains by dropping load counts only if all of them do."""
    ranked = sorted(settings, key=lambda result: -result.sign * result.mean)
    return tuple([result for result in ranked if not result.gains_by_dropping] or ranked)


def grouped(items: Iterable[ItemT], key: Callable[[ItemT], KeyT]) -> dict[KeyT, list[ItemT]]:
    """Return the items by key, in the order in which each key first occurs."""
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)


def matches(
    results: Iterable[Result], references: Sequence[Result], *keys: Callable[[Result], Hashable]
) -> Iterator[tuple[Result, Result]]:
    """Pair each result with the references that have its key. A further key is a fallback."""
    indexes = [(key, grouped(references, key)) for key in keys]
    for result in results:
        same = next((index[key(result)] for key, index in indexes if key(result) in index), [])
        for reference in _with_labels_of(result, same):
            yield result, reference


def _with_labels_of(result: Result, others: Sequence[Result]) -> Sequence[Result]:
    """Labels need not agree for a comparison. But where some do, those are the fair partners."""
    return [other for other in others if other.labels == result.labels] or others


def with_host(results: Iterable[Result], among: Sequence[Result]) -> list[tuple[Result, Result]]:
    """Pair each result with the server's at exactly the same levels."""
    hosts = [result for result in among if result.on_host]
    return list(matches(results, hosts, lambda result: (result.quantity, result.without())))


def goal_results(results: Iterable[Result]) -> list[Result]:
    """Return the results that serve a goal, less the masked ones that were also measured unmasked."""

    def key(result: Result) -> Hashable:
        return result.site, result.metric, result.without(result.implementation_factor)

    wanted = [result for result in results if result.goal]
    unmasked = {key(each) for each in wanted if each.implementation_factor and not each.masked}
    return [result for result in wanted if not (result.masked and key(result) in unmasked)]


class EqualWork:
    """Finds the results that did the same work as another, with or without an accelerator."""

    def __init__(self, results: Sequence[Result]) -> None:
        self._in_software = {(each.quantity, each.work) for each in results if not each.accelerator}
        factor_sets = {tuple(dict(work)) for _, work in self._in_software}
        self._factor_sets = sorted(factor_sets, key=lambda factors: (-len(factors), factors))
        self._by_work = grouped(results, self._work)

    def against_host(self, result: Result) -> Pair | None:
        """Pair a NIC with the host at its best accelerator, or the host with its own software."""
        if result.placement == "host":
            return self.against_software(result) if result.in_hardware else None
        hosts = [other for other in self._by_work[self._work(result)] if other.on_host]
        return Pair.of([result], hosts) if hosts else None

    def against_software(self, result: Result) -> Pair | None:
        """Pair an accelerator or a mode with the plainer ones on the same device."""
        if not result.accelerator:
            return None
        plainer = [
            other
            for other in self._by_work[self._work(result)]
            if other.site == result.site
            and (not other.accelerator or other.mode_rank < result.mode_rank)
        ]
        return Pair.of([result], plainer) if plainer else None

    def _work(self, result: Result) -> Hashable:
        """Leave out an accelerator's own factors, such as its queue depth, which software lacks."""
        for factors in self._factor_sets if result.accelerator else ():
            key = result.quantity, tuple(item for item in result.work if item[0] in factors)
            if key in self._in_software:
                return key
        return result.quantity, result.work


def at_equal_settings(results: Sequence[Result]) -> list[tuple[Pair, Pair | None]]:
    """Pair each result of one experiment with the host, and with its own device's software."""
    goals = goal_results(results)
    equal_work = EqualWork(goals)
    return [
        (pair, equal_work.against_software(result))
        for result in goals
        if (pair := equal_work.against_host(result))
    ]


def at_best_settings(results: Sequence[Result]) -> list[Pair]:
    """Pair, for each workload of one experiment, all settings of a NIC with all of the host.

    Each of the host's own accelerators is paired with all of its software, kernel modes included.
    """
    sides = _settings_by_side(result for result in goal_results(results) if not result.is_baseline)
    pairs = []
    for settings in sides.values():
        if settings[0].placement == "host":
            hardware = (result for result in settings if result.in_hardware)
            candidates = [*grouped(hardware, lambda result: result.accelerator).values()]
            theirs = [result for result in settings if not result.in_hardware]
        else:
            candidates = [settings]
            theirs = sides.get(side_key(replace(settings[0], placement="host", device=SERVER)), [])
        pairs += [Pair.of(ours, theirs) for ours in candidates if theirs]
    return pairs


def all_pairs(results: Sequence[Result]) -> list[Pair]:
    """Return every pair of one experiment that advice.csv or best.csv gives a verdict on."""
    equal = [pair for both in at_equal_settings(results) for pair in both if pair]
    return [*equal, *at_best_settings(results)]


def with_baseline(results: Iterable[Result], among: Sequence[Result]) -> list[Pair]:
    """Pair each result with its own device's baseline, such as a tunnel with the plain path."""
    baselines = _settings_by_side(result for result in goal_results(among) if result.is_baseline)
    pairs = []
    for result in dict.fromkeys(results):
        plain = replace(result, levels={**result.levels, **result.description.baseline})
        if settings := baselines.get(side_key(plain)):
            pairs.append(Pair.of([result], settings))
    return pairs


def side_key(result: Result) -> Hashable:
    """Return what all settings of one side of a comparison have in common."""
    return result.experiment, result.site, result.quantity, result.workload


def _settings_by_side(results: Iterable[Result]) -> dict[Hashable, list[Result]]:
    """A masked setting counts only where there is no other, since nobody would choose it."""
    return {
        key: [result for result in settings if not result.masked] or settings
        for key, settings in grouped(results, side_key).items()
    }
