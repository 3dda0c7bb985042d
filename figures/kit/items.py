"""What a figure module declares, in its `items(run, style)`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

#: A column's levels in words: a table of them, or a function.
Words = Mapping[Any, str] | Callable[[Any], str]

#: Each unit that an axis may show: the tables' unit, and how many of those make one.
UNITS: dict[str, tuple[str, float]] = {
    **{
        prefix + base: (base, size)
        for base in ("B/s", "bit/s", "B")
        for prefix, size in (("G", 1e9), ("M", 1e6), ("k", 1e3), ("", 1.0))
    },
    "s": ("s", 1.0),
    "ms": ("s", 1e-3),
    "µs": ("s", 1e-6),
    "ns": ("s", 1e-9),
    "kJ": ("J", 1e3),
    "J": ("J", 1.0),
    "million/s": ("req/s", 1e6),
    "%": ("ratio", 0.01),
    "cores": ("ratio", 1.0),
}


@dataclass(frozen=True)
class X:
    """The horizontal axis: a factor's column, or `metric`. Lines need a numeric one."""

    column: str
    label: str = ""
    log: bool = False
    #: Points beyond these are left out. None leaves that end to the data.
    limits: tuple[float | None, float | None] = (None, None)


@dataclass(frozen=True)
class Y:
    """The vertical axis. Several metrics become series, unless `metric` is the x axis."""

    metric: str | tuple[str, ...]
    label: str
    #: One of `UNITS`. Without it, values keep the tables' unit, and the label should name it.
    unit: str = ""
    log: bool = False
    #: In `unit`. A value beyond these is written out.
    limits: tuple[float | None, float | None] = (None, None)

    @property
    def metrics(self) -> tuple[str, ...]:
        return (self.metric,) if isinstance(self.metric, str) else self.metric

    @property
    def scale(self) -> float:
        return UNITS[self.unit][1] if self.unit else 1.0


@dataclass(frozen=True)
class Published:
    """Someone else's values, by x level and in the tables' unit, drawn in grey beside ours."""

    label: str
    source: str
    values: Mapping[Any, float]


@dataclass(frozen=True)
class Panel:
    """One pair of axes. A column that neither `x` nor `where` fixes gives further series."""

    #: Bars become marks on an axis that does not start at zero, and a line needs two points.
    kind: Literal["lines", "bars"]
    x: X
    y: Y
    #: By column, a level or a tuple of levels, in the order to show. `variant` is "" unless given.
    where: Mapping[str, Any] = field(default_factory=dict)
    title: str = ""
    published: Sequence[Published] = ()
    #: The levels under which a trial that gave no rows is filed, where they are not `where`'s.
    filed_under: Mapping[str, Any] = field(default_factory=dict)
    #: Given the means of all of a point's metrics, a warning to mark it with, or "".
    caveat: Callable[[Mapping[str, float]], str] | None = None
    #: Columns whose level, within `where`, follows from the x axis. They give no further series.
    implied: Sequence[str] = ()
    #: A level line, in the tables' unit, that values should stay below.
    bound: float | None = None
    #: On lines: by device, the x at which to draw an upright mark in its colour.
    knees: Mapping[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Plot:
    """A figure of panels. It is left out if the run has nothing for it, unless a `paper_item`."""

    name: str
    caption: str
    panels: Sequence[Panel]
    paper_item: str = ""
    #: By column, how to word its levels on ticks, in the legend and in notes, where their proper
    #: names will not do. Those for `device` are given its label.
    words: Mapping[str, Words] = field(default_factory=dict)
    notes: Sequence[str] = ()
    #: All panels get the same vertical scale.
    same_scale: bool = False
    #: By column, the levels that `style.yaml` keeps. The notes count the points that it hides.
    only: Mapping[str, tuple[Any, ...]] = field(default_factory=dict)


@dataclass(frozen=True)
class Table:
    """A table whose cells are text, ready to typeset."""

    name: str
    caption: str
    columns: Sequence[str]
    rows: Sequence[Sequence[str]]
    #: A letter a column: l, c or r.
    align: str
    paper_item: str = ""
    notes: Sequence[str] = ()
    #: For each row, the trials behind it.
    trials: Sequence[Sequence[str]] = ()
    #: It holds no valid measurement, though it is meant to.
    empty: bool = False


@dataclass(frozen=True)
class Box:
    """A box in a drawing. A `frame` has its text at the top."""

    text: str
    x: float
    y: float
    width: float
    height: float
    colour: str = "#777777"
    frame: bool = False


@dataclass(frozen=True)
class Link:
    """A line through `path`, with its text above the first segment."""

    path: Sequence[tuple[float, float]]
    text: str = ""
    colour: str = "#333333"
    dashed: bool = False
    heads: Literal["-", "-|>", "<|-|>"] = "<|-|>"


@dataclass(frozen=True)
class Drawing:
    """Boxes and links on a sheet that is 100 units wide, with y upward."""

    name: str
    caption: str
    height: float
    boxes: Sequence[Box]
    links: Sequence[Link]
    paper_item: str = ""
    notes: Sequence[str] = ()


Item = Plot | Table | Drawing
