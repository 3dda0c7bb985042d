"""What a venue may ask to change. The Snakefile loads this, so it imports nothing heavy."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from figures.kit import choice
from figures.kit.choice import Choice, Refused
from store.errors import UserError, unknown

SETTINGS = {
    "figure_width": "Such as 8.5cm or 240pt. Default: 3.4in",
    "font_size": "In points. Default: 8",
    "labels": "What figures call the devices, such as 'server=Xeon,bf2=BlueField-2'",
    "device_order": "The devices that come first, such as bf2,server",
    "preset": "A column of ieee, acm or usenix, in a Times; ieee-wide and so on span both",
    "font": "sans, serif, or the name of an installed font. Default: sans",
    "colours": "The devices' colours, such as 'server=#0173b2,bf2=orange'",
    "greyscale": "true: greys, told apart by dashes, markers and hatches",
    "small_print": "image or caption. Default: image",
    "figures": "By figure or experiment: its points, x and y limits and labels, log, and figure_width",
}
#: The column and the text block of IEEEtran, acmart's sigconf and USENIX's template.
_COLUMNS = {"ieee": ("252pt", "516pt"), "acm": ("241.1pt", "506.2pt"), "usenix": ("3.33in", "7in")}
PRESETS = {
    venue + span: {"figure_width": width, "font": "serif", "font_size": 9}
    for venue, widths in _COLUMNS.items()
    for span, width in zip(("", "-wide"), widths, strict=True)
}
_PER_INCH = {"": 1.0, "in": 1.0, "cm": 2.54, "mm": 25.4, "pt": 72.27}
_LENGTH = re.compile(r"\s*(\d+\.?\d*|\.\d+)\s*([a-z]*)\s*")
_LONGEST_LABEL = 40
#: Narrower than this many letter heights, the axis labels leave no room for the data.
_FEWEST_EMS = 16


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
    figures: Mapping[str, Choice] = field(default_factory=dict)

    @classmethod
    def from_config(cls, config: Mapping[str, object]) -> "Style":
        """Read the keys of `SETTINGS`, and ignore others."""
        given = {key: value for key, value in config.items() if value not in (None, "")}

        def read(key: str, parse: Callable[[object], Any], default: object) -> Any:
            try:
                return parse(given[key]) if key in given else default
            except UserError as error:
                raise Refused(getattr(error, "path", [key]), str(error)) from None

        preset = read("preset", lambda value: _one_of("preset", value, PRESETS), "")
        given = PRESETS.get(preset, {}) | given
        style = cls(
            read("figure_width", _width_in, cls.width_in),
            read("font_size", _font_size_pt, cls.font_size_pt),
            read("labels", _labels, {}),
            read("device_order", _order, ()),
            read("font", _font, cls.font),
            read("colours", _colours, {}),
            read("greyscale", lambda value: choice.flag(value, ["greyscale"]), False),
            read(
                "small_print", lambda it: _one_of("small_print", it, ("image", "caption")), "image"
            ),
            read("figures", _figures, {}),
        )
        width_in = min(
            each.width_in or style.width_in for each in (Choice(), *style.figures.values())
        )
        if width_in * 72 < _FEWEST_EMS * style.font_size_pt:
            raise Refused(
                ["font_size"],
                f"font_size {style.font_size_pt:g} leaves no room for data in a figure "
                f"{width_in:.3g} in wide. Lower font_size, or raise figure_width.",
            )
        return style

    def label(self, device: str) -> str:
        return self.labels.get(device, device)

    def ordered(self, devices: Iterable[str]) -> list[str]:
        """Those that `device_order` names come first; the others keep their order."""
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
        raise UserError(unknown(setting, value, choices))
    return name


def _font(value: object) -> str:
    if not isinstance(value, str):
        raise UserError("font must be one name, such as serif.")
    name = value.strip()
    ours = {"sans": "sans", "sans-serif": "sans", "serif": "serif", "times": "serif"}
    if name.lower() in ours:
        return ours[name.lower()]
    from figures.kit.font import families

    return families(name)[0]


def _colours(value: object) -> dict[str, str]:
    from matplotlib.colors import is_color_like, to_hex

    colours = {}
    for device, given in _pairs(value):
        colour = re.sub(r"^(?=[0-9a-f]{6}$)", "#", str(given).strip().lower())
        if given is None or colour == "none" or not is_color_like(colour):
            wanted = 'a name such as orange, or "#0173b2" with its quotes'
            raise Refused(["colours", device], f"colours: that of {device!r} must be {wanted}.")
        colours[str(device).strip()] = to_hex(colour)
    return colours


def _figures(value: object) -> dict[str, Choice]:
    chosen = {}
    for name, entry in choice.mapping(value, ["figures"], "{speed: {y: [0, 5]}}").items():
        width = entry.get("figure_width") if isinstance(entry, Mapping) else None
        try:
            width_in = None if width is None else _width_in(width)
        except UserError as error:
            raise Refused(["figures", name, "figure_width"], str(error)) from None
        chosen[name] = choice.parse(name, entry, width_in)
    return chosen


def _pairs(value: object) -> list[tuple[Any, Any]]:
    if isinstance(value, Mapping):
        return list(value.items())
    # A comma parts two entries only before `name=`, so a label may hold one.
    entries = re.split(r",(?=[^,=]*=)", str(value).strip(", "))
    return [entry.partition("=")[::2] for entry in entries]


def _width_in(value: object) -> float:
    match = _LENGTH.fullmatch(str(value).lower())
    if match and match[2] in _PER_INCH:
        inches = float(match[1]) / _PER_INCH[match[2]]
        if 1.5 <= inches <= 20:
            return inches
    raise UserError(
        f"figure_width is {str(value)[:100]!r}, and must be a width from 1.5 to 20 inches, "
        "such as 3.4, 8.5cm, 85mm or 240pt."
    )


def _font_size_pt(value: object) -> float:
    match = _LENGTH.fullmatch(str(value).lower())
    if match and match[2] in ("", "pt") and 4 <= float(match[1]) <= 36:
        return float(match[1])
    raise UserError(f"font_size is {str(value)[:100]!r}, and must be from 4 to 36 points.")


def _labels(value: object) -> dict[str, str]:
    labels: dict[str, str] = {}
    for name, label in _pairs(value):
        device = str(name).strip()
        text = " ".join(str(label).split()) if isinstance(label, str | int | float) else ""
        if not device or not text or not text.isprintable():
            raise UserError(
                f"labels is {str(value)[:100]!r}, and must give each device a text, "
                "such as labels='server=Xeon,bf2=BlueField-2'."
            )
        if len(text) > _LONGEST_LABEL:
            raise UserError(f"labels: shorten that of {device!r} to {_LONGEST_LABEL} characters.")
        if device in labels:
            raise UserError(f"labels names {device!r} twice. Keep one.")
        labels[device] = text
    return labels


def _order(value: object) -> tuple[str, ...]:
    if isinstance(value, Mapping):
        raise UserError("device_order must be a list, such as device_order=bf2,server.")
    entries = value if isinstance(value, list | tuple) else str(value).split(",")
    names = tuple(name for entry in entries if (name := str(entry).strip()))
    for name in names:
        if names.count(name) > 1:
            raise UserError(f"device_order names {name!r} twice. Keep one.")
    return names
