"""The small print: where a figure's numbers come from, and what is missing from it."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from analysis import naming, words
from analysis.run import Run
from figures.kit.points import Point
from figures.kit.series import UNNAMED, PlotData
from store.errors import reason_key

EMULATED_BRIEFLY = "Emulated testbed"
EMULATED = f"{EMULATED_BRIEFLY}: not a measurement of a real SmartNIC."
_BACKGROUND = "This figure is background. It is not a result of the emulated testbed."
_LOWER_BOUND = "≥ A lower bound: something other than the device limited the rate."
_MAX_REASON_LENGTH = 130
_MAX_LISTED_POINTS = 4
_SYMBOLS = "†‡§¶"


class Footnotes:
    """The warnings that concern only some of a plot's points, each with its symbol."""

    def __init__(self, points: Sequence[Point]) -> None:
        self._any_repeated = any(point.n > 1 for point in points)
        self._bounds = [_LOWER_BOUND] if any(point.at_least for point in points) else []
        warnings = dict.fromkeys(warning for point in points for warning in self._warnings(point))
        self._symbols = {
            warning: _SYMBOLS[number % len(_SYMBOLS)] * (1 + number // len(_SYMBOLS))
            for number, warning in enumerate(warnings)
        }

    def lines(self) -> list[str]:
        return self._bounds + [f"{symbol} {warning}" for warning, symbol in self._symbols.items()]

    def symbols(self, point: Point) -> str:
        return "".join(self._symbols[warning] for warning in self._warnings(point))

    def _warnings(self, point: Point) -> list[str]:
        warnings = [point.caveat]
        if point.proof:
            levels = (point.levels.get(column) for column in ("accelerator", "offload", "mode"))
            name = next((str(level) for level in levels if level not in UNNAMED), "the accelerator")
            warnings.append(words.proof(point.proof, name))
        if point.n == 1 and self._any_repeated and not point.is_step:
            warnings.append("One run, so no interval.")
        if point.capped:
            warnings.append("The runs ended before the interval was as narrow as asked.")
        return [warning for warning in warnings if warning]


def origin(run: Run, *, measured: bool = True) -> list[str]:
    """Say that a run is emulated or imported. An item that no trial went into is not `measured`."""
    notes = []
    if run.manifest.emulated:
        notes.append(EMULATED if measured else _BACKGROUND)
    if (imported := run.manifest.imported) is not None and measured:
        citation = imported.get("citation") or imported.get("source", "other logs")
        notes.append(f"Data: {citation.rstrip('.')}.")
    return notes


def repetitions(points: Sequence[Point]) -> list[str]:
    """Say how many trials each mean is of."""
    if any(point.is_step for point in points):
        return ["Each mark is a load that a search tried."]
    counts = {point.n for point in points if point.status == "ok"}
    repeated = sorted(count for count in counts if count > 1)
    if not repeated:
        return ["One run each, so no interval."] if counts else []
    runs = f"{repeated[0]}" if len(repeated) == 1 else f"{repeated[0]} to {repeated[-1]}"
    means = "Harmonic means" if any(point.average == "harmonic" for point in points) else "Means"
    return [f"{means} of {runs} runs, with 95% confidence intervals."]


def left_out(points: Sequence[Point]) -> list[str]:
    """Count the trials that are missing from points that still have a value."""
    statuses = {
        trial: status
        for point in points
        if point.has_value
        for trial, (status, _) in point.left_out.items()
    }
    counts = sorted(Counter(statuses.values()).items())
    trials = ", ".join(words.counted(count, f"{status} trial") for status, count in counts)
    return [f"Left out: {trials}."] if trials else []


def selection(data: PlotData) -> list[str]:
    """Say how many points the style hides, and which levels all the others share."""
    notes = []
    if data.hidden:
        notes.append(f"Not shown: {words.counted(data.hidden, 'further measured point')}.")
    if data.shared_levels:
        notes.append(f"All points: {words.plain(', '.join(data.shared_levels))}.")
    return notes


def labels(data: PlotData, column: str) -> list[str]:
    """Say which value a label had in which series, such as user-space ESP."""
    # By the label's value in words and by series, the x levels.
    uses: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for panel in data.panels:
        for series in panel.series:
            for level, point in series.points.items():
                value = point.levels.get(column, "")
                if point.has_value and value not in ("", "none"):
                    phrase = panel.wording.phrase(column, value)
                    if phrase == value:
                        phrase = f"{naming.factor(panel.wording.experiment, column)} {value}"
                    uses[phrase][series.label].append(panel.tick_label(level))
    if len(uses) == 1:
        return [f"Measured with {next(iter(uses))}."]
    values_in = Counter(name for by_series in uses.values() for name in by_series)
    notes = []
    for phrase, by_series in uses.items():
        names = [
            name if values_in[name] == 1 else f"{name} at {', '.join(dict.fromkeys(levels))}"
            for name, levels in by_series.items()
        ]
        notes.append(f"With {phrase}: {_series_in_words(names)}.")
    return notes


def accelerators(points: Sequence[Point]) -> list[str]:
    """Say what each accelerator is."""
    names = dict.fromkeys(str(point.levels.get("accelerator")) for point in points)
    return list(filter(None, map(naming.explanation, names)))


def missing(data: PlotData) -> list[str]:
    """List the points that have no value, by series and cause, with the first reason given."""
    groups: dict[tuple[str, str, str], dict[str, str]] = defaultdict(dict)
    measured = {s.label for p in data.panels for s in p.series for it in s.points.values() if it.n}
    for panel in data.panels:
        for series in panel.series:
            for level in panel.levels:
                if (point := series.points.get(level)) and not point.has_value:
                    key = series.label, point.status, reason_key(point.reason)
                    groups[key][panel.tick_label(level)] = point.reason
    series_by_cause: dict[str, list[str]] = defaultdict(list)
    causes = Counter(name for name, *_ in groups)
    for (name, status, _), reasons in groups.items():
        is_everywhere = name not in measured and causes[name] == 1
        places = [] if is_everywhere else [place for place in reasons if place]
        listed = (
            words.listed(places) if len(places) <= _MAX_LISTED_POINTS else f"{len(places)} points"
        )
        cause = f" at {listed}: {status}" if places else f": {status}"
        if reason := next(filter(None, reasons.values()), ""):
            first = words.plain(reason).partition("; ")[0].rstrip(".")
            cause += f" ({words.clipped(first, _MAX_REASON_LENGTH)})"
        series_by_cause[cause].append(name)
    cross = "× " if any(panel.form == "lines" for panel in data.panels) else ""
    return [
        f"{cross}No value for {_series_in_words(names)}{cause}."
        for cause, names in series_by_cause.items()
    ]


def _series_in_words(labels: Sequence[str]) -> str:
    """List entries of the legend, which may have commas. A setting that all share is said once."""
    devices, _, settings = zip(*(label.partition(", ") for label in labels), strict=True)
    if settings[0] and len(set(settings)) == 1 < len(labels):
        return f"{settings[0]} on {words.listed(devices)}"
    *most, last = (f"“{label}”" if ", " in label else label for label in labels)
    return f"{', '.join(most)} and {last}" if most else last


def sources(points: Sequence[Point]) -> list[str]:
    """Cite the published values."""
    cited = dict.fromkeys(point.source.rstrip(".") for point in points if point.source)
    return [f"Published values, from other hardware: {'; '.join(cited)}."] if cited else []
