"""Whether a device reaches the figures that have been published for it.

Each figure is tested as the claim that the device is at most its `tolerance` below it. A verdict that
something other than the device could explain becomes `inconclusive`.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from analysis import naming, text, words
from analysis.caveats import TOO_GOOD, TOO_POOR, CaveatIndex, checks
from analysis.claims import published, verdicts
from analysis.claims.model import Part
from analysis.claims.published import PublishedFigure
from analysis.results import Label, Result, spell
from analysis.run import Run
from analysis.statistics.intervals import UNKNOWN, Estimate
from analysis.verdicts import DIFFERS, HOLDS, INCONCLUSIVE, NOT_MEASURED
from experiments.registry import describe, descriptions
from experiments.workload.units import in_base_units
from store.caveat import Caveat
from store.placements import qualifier

SAY = text.template("health")
_BITS = {"bit/s": 1, "B/s": 8}


@dataclass(frozen=True)
class Difference:
    """A condition in which a result differs from a published figure."""

    name: str
    #: The result's value, or "" if the run does not record it.
    measured: str
    published: str
    #: Whether the result was given means that the figure may have lacked, such as more cores.
    favours_result: bool = False


@dataclass(frozen=True)
class HealthCheck:
    """One published figure, with the result that is held against it: a row of health.csv."""

    figure: PublishedFigure
    device: str
    device_label: str
    #: The figure in base units, which are those of the result if there is one.
    published: float
    unit: str
    verdict: str = NOT_MEASURED
    result: Result | None = None
    measured: Estimate = UNKNOWN
    differences: Sequence[Difference] = ()
    #: The kinds of caveat on the result.
    checks: Sequence[str] = ()
    #: Without a result: the factors that near misses have, and to which the figure gives no level.
    unnamed_factors: Sequence[str] = ()

    @property
    def experiment(self) -> str:
        return self.result.experiment if self.result else self.figure.experiment[0]

    @property
    def share(self) -> Estimate:
        return self.measured.map(lambda value: value / self.published).rounded()

    @property
    def percentage(self) -> str:
        """The share with two digits, such as `41%`. It needs a result."""
        return f"{words.number(100 * self.share.value, 2)}%"

    @property
    def limit(self) -> str:
        return self.result.limit if self.result else ""

    @property
    def work(self) -> str:
        """The work and its setting in words, such as `RSA 2048 signing with pka`."""
        if (result := self.result) is None:
            where = self.figure.where
            if self.experiment not in descriptions():
                return naming.point(self.experiment, where)
            # A result without numbers stands in, so that the work gets its usual name.
            levels = {it: where[it] for it in describe(self.experiment).factors if it in where}
            result = Result(self.experiment, "nic", self.device, levels, self.figure.metric)
        parts = [naming.workloads([result])[0]]
        if result.axis in dict(result.workload):
            parts.append(f"at {naming.axis_level(result)}")
        if setting := naming.setting(result):
            parts.append(f"with {setting}")
        return " ".join(filter(None, parts))

    @property
    def title(self) -> str:
        """The title of its experiment."""
        known = self.experiment in descriptions()
        return describe(self.experiment).title if known else self.experiment


def check_all(
    run: Run, results: Mapping[str, Sequence[Result]], caveats: Sequence[Caveat], label: Label = str
) -> list[HealthCheck]:
    """Hold each real device against the figures for it. An emulated one is held against nothing."""
    index, imported = CaveatIndex(caveats), (run.manifest.imported or {}).get("study")
    return [
        _check(run, figure, device, label(device), results, index)
        for device in run.devices("nic", "server")
        if not run.manifest.devices[device].emulated
        for figure in published.of_device(run, device)
        if not figure.study or figure.study != imported
    ]


def _check(
    run: Run,
    figure: PublishedFigure,
    device: str,
    device_label: str,
    results: Mapping[str, Sequence[Result]],
    caveats: CaveatIndex,
) -> HealthCheck:
    check = HealthCheck(figure, device, device_label, *in_base_units(figure.value, figure.unit))
    near = [
        result
        for experiment in figure.experiment
        for result in results.get(experiment, ())
        if (result.device, result.metric) == (device, figure.metric)
        and (result.unit == check.unit or {result.unit, check.unit} <= _BITS.keys())
        and _has_named_levels(result, figure)
    ]
    same_work = [result for result in near if not _unnamed_factors(result, figure)]
    if not same_work:
        unnamed = (name for result in near for name in _unnamed_factors(result, figure))
        return replace(check, unnamed_factors=list(dict.fromkeys(unnamed)))

    differences = {result: list(_differences(run, result, figure)) for result in same_work}
    if figure.conditions.get("cores", "all") == "all":
        # The figure is the device's best, which need not come with all of its cores in use.
        closest = _closest(differences, but="cores")
    else:
        closest = _closest(differences)
    result = max(closest, key=lambda each: each.mean)
    value = check.published * _BITS.get(check.unit, 1) / _BITS.get(result.unit, 1)
    tested = verdicts.judge_part(_as_claim(result, value, figure.tolerance), [result], device)
    own_caveats = [caveat for caveat in caveats.on(result) if not caveat.against]
    check = replace(
        check,
        published=value,
        unit=result.unit,
        verdict=tested.verdict,
        result=result,
        measured=tested.estimate,
        differences=differences[result],
        checks=checks(own_caveats),
    )
    if _has_other_explanation(check, own_caveats):
        return replace(check, verdict=INCONCLUSIVE)
    return check


def _has_named_levels(result: Result, figure: PublishedFigure) -> bool:
    """Return whether the result has the figure's levels, and is of the device alone and unmasked."""
    levels = {**result.labels, **result.levels}
    has_levels = all(levels.get(name) == level for name, level in figure.where.items())
    shared = qualifier(result.placement) or result.description.sharing in result.levels
    return has_levels and not shared and not result.masked


def _unnamed_factors(result: Result, figure: PublishedFigure) -> list[str]:
    """Return the factors of a result's work that the figure is silent on, less those at a usual level."""
    usual = result.description.earlier
    return [
        name
        for name, level in result.workload
        if name not in figure.where and name not in figure.conditions and usual.get(name) != level
    ]


def _closest(differences: Mapping[Result, Sequence[Difference]], but: str = "") -> list[Result]:
    """Return the results that differ from the figure in the fewest conditions."""
    counts = {result: sum(each.name != but for each in own) for result, own in differences.items()}
    return [result for result, count in counts.items() if count == min(counts.values())]


def _differences(run: Run, result: Result, figure: PublishedFigure) -> Iterator[Difference]:
    conditions = dict(figure.conditions)
    asked = conditions.pop("cores", "all")
    cores = result.device_cores if asked == "all" else int(asked)
    used = min(result.cores, result.device_cores or math.inf)
    if cores and used not in (0, cores):
        yield Difference("cores", f"{used:g}" if used < math.inf else "all", asked, used > cores)

    factors = {
        name for it in figure.experiment if it in descriptions() for name in describe(it).factors
    }
    versions = run.facts(result.experiment).get(result.device, {}).get("versions", {})
    for name, there in conditions.items():
        if name in factors:  # A factor without a level, such as software's async_jobs, counts as 0.
            here = str(result.levels.get(name, 0))
        else:
            here = str(result.labels.get(name) or versions.get(name, ""))
        if here.removesuffix(".0") != there.removesuffix(".0"):
            yield Difference(name, here, there, favours_result=name in factors)


def _as_claim(result: Result, value: float, tolerance: float) -> Part:
    """Return the claim that this result is not below `value` by more than that share of it."""
    levels = {name: level for name, level in result.levels.items() if level is not None}
    return Part(
        quantity=result.metric,
        experiment=result.experiment,
        metric=result.metric,
        unit=result.unit,
        of={"placement": result.placement, **levels},
        above=value,
        tolerance=tolerance * value,
        margin=0,
        reason="Devices of one kind differ a little.",
    )


def _has_other_explanation(check: HealthCheck, caveats: Sequence[Caveat]) -> bool:
    """Return whether something other than the device's health could have given the verdict."""
    least_share = 1 - check.figure.tolerance
    if check.verdict == HOLDS:
        return any(each.favours_result for each in check.differences) or any(
            caveat.bias != TOO_POOR and check.share.value / caveat.max_factor <= least_share
            for caveat in caveats
        )
    held_back = any(
        caveat.bias != TOO_GOOD and check.share.value * caveat.max_factor >= least_share
        for caveat in caveats
    )
    unlike = check.figure.approximate or bool(check.differences)
    could_do_more = check.result is not None and check.result.is_lower_bound
    return check.verdict == DIFFERS and (unlike or held_back or could_do_more)


def rows(found: Sequence[HealthCheck]) -> Iterator[dict[str, object]]:
    """Yield the rows of health.csv."""
    for check in found:
        yield {
            "device": check.device,
            "experiment": check.experiment,
            "workload": spell(check.figure.where),
            "setting": spell(check.result.setting) if check.result else "",
            "metric": check.figure.metric,
            "unit": check.unit,
            "published": check.published,
            "measured": check.measured.value,
            "ratio": check.share.value,
            "low": check.share.low,
            "high": check.share.high,
            "verdict": check.verdict,
            "limit": check.limit,
            "differences": " ".join(each.name for each in check.differences),
            "sentence": str(SAY.finding(check)),
            "source": check.figure.source,
            "flags": " ".join(check.checks),
        }
