"""The settings of `style.yaml`. The Snakefile loads this module, so it imports nothing heavy."""

import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from store.errors import UserError, unknown

SETTINGS = {
    "title": "The title of the paper and the report. Default: one that names the run's experiments",
    "authors": "The paper's authors, such as 'Ada Lovelace,Alan Turing'. Default: none",
    "figure_width": "The width of each figure, such as 8.5cm or 240pt. Default: 3.4in",
    "font_size": "The size of the figures' text, in points. Default: 8",
    "labels": "What figures call the devices, such as 'server=Xeon,bf2=BlueField-2'",
    "device_order": "The order of devices in the figures and the paper, such as bf2,server",
    "preset": (
        "The venue: ieee, acm or usenix. Figures then fit one column of its page. Add -wide, as in "
        "ieee-wide, to span both columns. With ieee or acm, the paper has that venue's LaTeX class"
    ),
    "font": "sans, serif, or the name of an installed font. Default: sans",
    "colours": "The devices' colours, such as 'server=#0173b2,bf2=orange'",
    "greyscale": "If true, figures are grey, and dashes, markers and hatches tell devices apart",
    "small_print": "Where a figure's notes go: image or caption. Default: image",
    "figures": (
        "Settings that apply to only one figure, or to one experiment's figures. They choose the "
        "points to draw, the ranges and labels of the axes, a logarithmic y axis, and the "
        "figure's width"
    ),
}
#: The column and the text block of IEEEtran, acmart's sigconf and USENIX's template.
_WIDTHS = {"ieee": ("252pt", "516pt"), "acm": ("241.1pt", "506.2pt"), "usenix": ("3.33in", "7in")}
PRESETS = {
    venue + suffix: {"figure_width": width, "font": "serif", "font_size": 9}
    for venue, widths in _WIDTHS.items()
    for suffix, width in zip(("", "-wide"), widths, strict=True)
}
_FIGURE_KEYS = ("points", "x", "y", "log", "x_label", "y_label", "figure_width")
_BUNDLED_FONTS = {"sans": "sans", "sans-serif": "sans", "serif": "serif", "times": "serif"}
_PER_INCH = {"": 1.0, "in": 1.0, "cm": 2.54, "mm": 25.4, "pt": 72.27}
_LENGTH = re.compile(r"\s*(\d+\.?\d*|\.\d+)\s*([a-z]*)\s*")
_MAX_LABEL_LENGTH = 40
_MAX_LINE_LENGTH = 250
#: In a narrower figure, the axis labels leave no room for the data.
_MIN_WIDTH_EMS = 16

#: The ends of an axis, in the unit that it shows. None leaves that end to the data.
Limits = tuple[float | None, float | None]


class StyleError(UserError):
    """A bad setting. `path` holds the keys that lead to it, so that its line can be found."""

    def __init__(self, path: Sequence[str], problem: str) -> None:
        super().__init__(problem)
        self.path = tuple(path)


@dataclass(frozen=True)
class FigureStyle:
    """One entry under `figures`, for a figure or for all those of an experiment."""

    #: By factor, `device`, `placement` or `metric`: the levels to show, as they were written.
    points: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    x: Limits = (None, None)
    y: Limits = (None, None)
    log: bool | None = None
    width_in: float | None = None
    x_label: str = ""
    #: The unit follows it.
    y_label: str = ""


@dataclass(frozen=True)
class Style:
    width_in: float = 3.4
    font_size_pt: float = 8.0
    labels: Mapping[str, str] = field(default_factory=dict)
    device_order: tuple[str, ...] = ()
    font: str = "sans"
    colours: Mapping[str, str] = field(default_factory=dict)
    greyscale: bool = False
    #: Where the notes go: `image` or `caption`.
    small_print: str = "image"
    figures: Mapping[str, FigureStyle] = field(default_factory=dict)
    title: str = ""
    authors: tuple[str, ...] = ()
    #: The venue of the preset, such as `ieee`.
    venue: str = ""

    @classmethod
    def from_config(cls, config: Mapping[str, object]) -> "Style":
        """Read the keys of `SETTINGS`, and ignore others."""
        given = {key: value for key, value in config.items() if value not in (None, "")}
        if "preset" in given:
            given = PRESETS[_one_of("preset", given["preset"], PRESETS)] | given
        parsers: dict[str, tuple[str, Callable[[object], Any]]] = {
            "figure_width": ("width_in", lambda value: _width_in(value, ["figure_width"])),
            "font_size": ("font_size_pt", _font_size_pt),
            "labels": ("labels", _labels),
            "device_order": ("device_order", _device_order),
            "font": ("font", _font),
            "colours": ("colours", _colours),
            "greyscale": ("greyscale", lambda value: _flag(value, ["greyscale"])),
            "small_print": ("small_print", _small_print),
            "figures": ("figures", _figures),
            "title": ("title", lambda value: _line("title", value)),
            "authors": ("authors", _authors),
            "preset": ("venue", lambda value: str(value).strip().lower().partition("-")[0]),
        }
        style = cls(
            **{name: parse(given[key]) for key, (name, parse) in parsers.items() if key in given}
        )
        own_widths = [figure.width_in for figure in style.figures.values() if figure.width_in]
        narrowest = min([style.width_in, *own_widths])
        if narrowest * 72 < _MIN_WIDTH_EMS * style.font_size_pt:
            raise StyleError(
                ["font_size"],
                f"font_size {style.font_size_pt:g} leaves no room for data in a figure "
                f"{narrowest:.3g} in wide. Lower font_size, or raise figure_width.",
            )
        return style

    def label(self, device: str) -> str:
        return self.labels.get(device, device)

    def ordered(self, devices: Iterable[str]) -> list[str]:
        """Return the devices that `device_order` names, and then the others in their own order."""
        rank = {device: place for place, device in enumerate(self.device_order)}
        return sorted(devices, key=lambda device: rank.get(device, len(rank)))

    def check(self, devices: Iterable[str]) -> None:
        """Refuse a name that is no device of the run, and two devices under one label."""
        names = list(devices)
        for setting in ("labels", "device_order", "colours"):
            for device in getattr(self, setting):
                if device not in names:
                    raise UserError(f"{setting}: {unknown('device', device, names)}")
        shown = [self.label(device) for device in names]
        for label in shown:
            if shown.count(label) > 1:
                raise UserError(f"labels: two devices would be called {label!r}. Rename one.")


def _one_of(setting: str, value: object, choices: Iterable[str]) -> str:
    if (name := str(value).strip().lower()) not in choices:
        raise StyleError([setting], unknown(setting, value, choices))
    return name


def _line(setting: str, value: object) -> str:
    """Return a title or a name on one line."""
    if not isinstance(value, str | int | float) or isinstance(value, bool):
        problem = f"{setting} must be text. If it has a colon or a bracket, put it in quotes."
        raise StyleError([setting], problem)
    text = " ".join(str(value).split())
    if not text.isprintable() or len(text) > _MAX_LINE_LENGTH:
        problem = f"{setting} must be at most {_MAX_LINE_LENGTH} printable characters."
        raise StyleError([setting], problem)
    return text


def _authors(value: object) -> tuple[str, ...]:
    if isinstance(value, str):
        value = value.split(",")
    entries = value if isinstance(value, list | tuple) else [value]
    return tuple(name for entry in entries if (name := _line("authors", entry)))


def _small_print(value: object) -> str:
    return _one_of("small_print", value, ("image", "caption"))


def _flag(value: object, path: Sequence[str]) -> bool:
    word = str(value).lower()
    if word not in ("true", "yes", "on", "1", "false", "no", "off", "0"):
        raise StyleError(path, f"{path[-1]} is {str(value)[:100]!r}, and must be true or false.")
    return word in ("true", "yes", "on", "1")


def _width_in(value: object, path: Sequence[str]) -> float:
    match = _LENGTH.fullmatch(str(value).lower())
    if match and match[2] in _PER_INCH:
        inches = float(match[1]) / _PER_INCH[match[2]]
        if 1.5 <= inches <= 20:
            return inches
    raise StyleError(
        path,
        f"figure_width is {str(value)[:100]!r}, and must be a width from 1.5 to 20 inches, "
        "such as 3.4, 8.5cm, 85mm or 240pt.",
    )


def _font_size_pt(value: object) -> float:
    match = _LENGTH.fullmatch(str(value).lower())
    if match and match[2] in ("", "pt") and 4 <= float(match[1]) <= 36:
        return float(match[1])
    problem = f"font_size is {str(value)[:100]!r}, and must be from 4 to 36 points."
    raise StyleError(["font_size"], problem)


def _font(value: object) -> str:
    if not isinstance(value, str):
        raise StyleError(["font"], "font must be one name, such as serif.")
    name = value.strip()
    if name.lower() in _BUNDLED_FONTS:
        return _BUNDLED_FONTS[name.lower()]
    from matplotlib.font_manager import get_font_names

    installed = {font.lower(): font for font in sorted(get_font_names())}
    if name.lower() not in installed:
        known = ["sans", "serif", *list(installed.values())[:40]]
        raise StyleError(["font"], f"font: it is not installed: {unknown('font', name, known)}")
    return installed[name.lower()]


def _by_device(value: object) -> list[tuple[Any, Any]]:
    """Return the entries of a mapping, or of a text such as `server=Xeon,bf2=BlueField-2`."""
    if isinstance(value, Mapping):
        return list(value.items())
    # A comma separates two entries only before `name=`, so a label may hold one.
    entries = re.split(r",(?=[^,=]*=)", str(value).strip(", "))
    return [entry.partition("=")[::2] for entry in entries]


def _colours(value: object) -> dict[str, str]:
    from matplotlib.colors import is_color_like, to_hex

    colours = {}
    for device, given in _by_device(value):
        colour = re.sub(r"^(?=[0-9a-f]{6}$)", "#", str(given).strip().lower())
        if colour == "none" or not is_color_like(colour):
            wanted = 'a name such as orange, or "#0173b2" with its quotes'
            raise StyleError(["colours", device], f"colours: that of {device!r} must be {wanted}.")
        colours[str(device).strip()] = to_hex(colour)
    return colours


def _labels(value: object) -> dict[str, str]:
    labels: dict[str, str] = {}
    for name, given in _by_device(value):
        device = str(name).strip()
        label = " ".join(str(given).split()) if isinstance(given, str | int | float) else ""
        if not device or not label or not label.isprintable():
            raise StyleError(
                ["labels"],
                f"labels is {str(value)[:100]!r}, and must give each device a text, "
                "such as labels='server=Xeon,bf2=BlueField-2'.",
            )
        if len(label) > _MAX_LABEL_LENGTH:
            problem = f"labels: shorten that of {device!r} to {_MAX_LABEL_LENGTH} characters."
            raise StyleError(["labels"], problem)
        if device in labels:
            raise StyleError(["labels"], f"labels names {device!r} twice. Keep one.")
        labels[device] = label
    return labels


def _device_order(value: object) -> tuple[str, ...]:
    path = ["device_order"]
    if isinstance(value, Mapping):
        raise StyleError(path, "device_order must be a list, such as device_order=bf2,server.")
    entries = value if isinstance(value, list | tuple) else str(value).split(",")
    names = tuple(name for entry in entries if (name := str(entry).strip()))
    for name in names:
        if names.count(name) > 1:
            raise StyleError(path, f"device_order names {name!r} twice. Keep one.")
    return names


def _figures(value: object) -> dict[str, FigureStyle]:
    entries = _mapping(value, ["figures"], "{speed: {y: [0, 5]}}")
    return {name: _figure(name, entry) for name, entry in entries.items()}


def _figure(name: str, value: object) -> FigureStyle:
    path = ["figures", name]
    entry = _mapping(value, path, "{y: [0, 5], points: {size: [1k, 16k]}}")
    for key in entry:
        if key not in _FIGURE_KEYS:
            raise StyleError([*path, key], f"{name}: {unknown('key', key, _FIGURE_KEYS)}")

    def read(key: str, parse: Callable[[object, list[str]], Any], default: object) -> Any:
        return parse(entry[key], [*path, key]) if key in entry else default

    figure = FigureStyle(
        points=read("points", _points, {}),
        x=read("x", _limits, (None, None)),
        y=read("y", _limits, (None, None)),
        log=read("log", _flag, None),
        width_in=read("figure_width", _width_in, None),
        x_label=read("x_label", _axis_label, ""),
        y_label=read("y_label", _axis_label, ""),
    )
    if figure.log and any(end is not None and end <= 0 for end in figure.y):
        raise StyleError([*path, "y"], "y: a log axis must lie above 0")
    return figure


def _mapping(value: object, path: Sequence[str], example: str) -> dict[str, object]:
    if not isinstance(value, Mapping | None):
        raise StyleError(path, f"{path[-1]}: expected `key: value` pairs, such as {example}")
    return {str(key): entry for key, entry in (value or {}).items() if entry is not None}


def _points(value: object, path: Sequence[str]) -> dict[str, tuple[str, ...]]:
    points = {}
    for column, given in _mapping(value, path, "{size: [1k]}").items():
        levels = given if isinstance(given, list) else [given]
        if not levels or not all(isinstance(level, str | int | float) for level in levels):
            raise StyleError([*path, column], f"{column}: list the levels to show")
        points[column] = tuple(map(str, levels))
    return points


def _axis_label(value: object, path: Sequence[str]) -> str:
    if not isinstance(value, str) or not value.isprintable() or len(value) > 60:
        raise StyleError(path, f"{path[-1]}: give one line of up to 60 characters")
    return value


def _limits(value: object, path: Sequence[str]) -> Limits:
    problem = f"{path[-1]}: give the axis's lower and upper end, as in [0, 5] or [0, auto]"
    if not isinstance(value, list):
        raise StyleError(path, problem)
    try:
        low, high = (None if end in (None, "auto") else float(end) for end in value)
    except (TypeError, ValueError):
        raise StyleError(path, problem) from None
    ends = [end for end in (low, high) if end is not None]
    if not all(map(math.isfinite, ends)) or ends != sorted(set(ends)):
        raise StyleError(path, problem)
    return low, high
