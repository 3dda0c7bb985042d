"""The small print: where a figure's numbers come from, and what is missing from it."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from analysis.run import Run
from analysis.tables import words
from figures.kit import text
from figures.kit.points import Point
from figures.kit.series import Filled

_LONGEST_REASON = 90
_MOST_LISTED = 4
MARKS = "†‡§¶"


def origin(run: Run, *, measured: bool = True) -> list[str]:
    """`measured` is false for background, which no trial of the run went into."""
    manifest = run.manifest
    notes = []
    if manifest.emulated:
        notes.append(
            "Emulated testbed: not a measurement of a real SmartNIC. It shows function, not speed."
            if measured
            else "Background: nothing here was measured on this run's emulated testbed."
        )
    if manifest.imported is not None and measured:
        cited = manifest.imported.get("citation") or manifest.imported.get("source", "other logs")
        notes.append(f"Data: {cited.rstrip('.')}.")
    return notes


def repetitions(points: Sequence[Point]) -> list[str]:
    if any(point.levels.get("variant") == "step" for point in points):
        return ["Each mark is the mean of the steps at that load."]
    counts = sorted({point.n for point in points if point.status == "ok"})
    several = [count for count in counts if count > 1]
    if not several:
        return ["One run each, so no interval."] if counts else []
    runs = f"{several[0]}" if len(several) == 1 else f"{several[0]} to {several[-1]}"
    harmonic = any(point.average == "harmonic" for point in points)
    return [f"{'Harmonic means' if harmonic else 'Means'} of {runs} runs, with 95% intervals."]


def left_out(points: Sequence[Point]) -> list[str]:
    """The trials missing from points that still have a value."""
    trials = {t: why for p in points if p.has_value for t, (why, _) in p.left_out.items()}
    counts = sorted(Counter(trials.values()).items())
    said = ", ".join(text.counted(count, f"{status} trial") for status, count in counts)
    return [f"Left out: {said}."] if said else []


def warnings(point: Point, points: Sequence[Point]) -> list[str]:
    """What a reader must know about this point, and not about all of them."""
    is_step = point.levels.get("variant") == "step"
    alone = point.n == 1 and not is_step and any(other.n > 1 for other in points)
    said = [
        point.caveat,
        words.proof(point.proof, _accelerator(point)) if point.proof else "",
        "One run, so no interval." if alone else "",
        "Stopped short of the precision asked for." if point.capped else "",
    ]
    return [each for each in said if each]


def _accelerator(point: Point) -> str:
    named = (point.levels.get(column) for column in ("accelerator", "offload", "mode"))
    return next((str(each) for each in named if each not in (None, "", "none")), "the accelerator")


def marks(points: Sequence[Point]) -> dict[str, str]:
    """Each warning's footnote mark."""
    found = dict.fromkeys(each for point in points for each in warnings(point, points))
    return {each: MARKS[n % len(MARKS)] * (1 + n // len(MARKS)) for n, each in enumerate(found)}


def shortened(reason: str) -> str:
    reason = text.plain(reason).rstrip(".")
    return reason if len(reason) <= _LONGEST_REASON else reason[:_LONGEST_REASON].rstrip() + "…"


def missing(panels: Sequence[Filled]) -> list[str]:
    """The points with no value, by series and status, with the first reason given."""
    groups: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
    for filled in panels:
        for series in filled.series:
            for level in filled.levels:
                point = series.points.get(level)
                if point and not point.has_value:
                    groups[series.label, point.status][filled.word(level)] = point.reason
    sign = "× " if any(filled.panel.kind == "lines" for filled in panels) else ""
    alike: dict[str, list[str]] = defaultdict(list)
    for (label, status), reasons in groups.items():
        places = [place for place in reasons if place]
        at = ", ".join(places) if len(places) <= _MOST_LISTED else f"{len(places)} points"
        reason = next((f" ({shortened(each)})" for each in reasons.values() if each), "")
        alike[f"{' at ' * bool(at)}{at}: {status}{reason}."].append(label)
    return [f"{sign}No value for {' and '.join(names)}{why}" for why, names in alike.items()]


def labels(panels: Sequence[Filled], columns: Sequence[str]) -> list[str]:
    """How the trials turned out to run, such as with user-space ESP."""
    notes = []
    for column in columns:
        users: dict[str, dict[str, dict[str, None]]] = defaultdict(lambda: defaultdict(dict))
        for filled in panels:
            for series in filled.series:
                for level, point in series.points.items():
                    value = point.levels.get(column, "")
                    if point.has_value and value not in ("", "none"):
                        said = text.level(filled.words, column, value)
                        said = said if column in filled.words else f"{column} {said}"
                        users[said][series.label][filled.word(level)] = None
        if len(users) == 1:
            notes.append(f"Measured with {next(iter(users))}.")
            continue
        uses = Counter(label for series in users.values() for label in series)
        for said, found in users.items():
            names = [
                label if uses[label] == 1 else f"{label} at {', '.join(places)}"
                for label, places in found.items()
            ]
            notes.append(f"With {said}: {'; '.join(names)}.")
    return notes


def sources(points: Sequence[Point]) -> list[str]:
    cited = dict.fromkeys(point.source.rstrip(".") for point in points if point.source)
    return [f"Published values, from other hardware: {'; '.join(cited)}."] if cited else []
