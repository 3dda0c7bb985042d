"""What a venue may ask to change. The Snakefile loads this, so it imports nothing heavy."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from store.errors import UserError, unknown

SETTINGS = {
    "figure_width": "Such as 8.5cm or 240pt. Default: 3.4in",
    "font_size": "In points. Default: 8",
    "labels": "What figures call the devices, such as 'server=Xeon,bf2=BlueField-2'",
    "device_order": "The devices that come first, such as bf2,server",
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

    @classmethod
    def from_config(cls, config: Mapping[str, object]) -> "Style":
        """Read `figure_width`, `font_size`, `labels` and `device_order`; ignore other keys."""
        given = {key: value for key, value in config.items() if value not in (None, "")}
        style = cls(
            _width_in(given.get("figure_width", cls.width_in)),
            _font_size_pt(given.get("font_size", cls.font_size_pt)),
            _labels(given.get("labels", {})),
            _order(given.get("device_order", ())),
        )
        if style.width_in * 72 < _FEWEST_EMS * style.font_size_pt:
            raise UserError(
                f"font_size {style.font_size_pt:g} leaves no room for data in a figure "
                f"{style.width_in:.3g} in wide. Lower font_size, or raise figure_width."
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
        for setting, named in (("labels", self.labels), ("device_order", self.device_order)):
            for device in named:
                if device not in names:
                    raise UserError(f"{setting}: {unknown('device', device, names)}")
        shown = [self.label(device) for device in names]
        for label in shown:
            if shown.count(label) > 1:
                raise UserError(f"labels: two devices would be called {label!r}. Rename one.")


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
    if isinstance(value, Mapping):
        pairs = list(value.items())
    else:
        # A comma parts two entries only before `name=`, so a label may hold one.
        entries = re.split(r",(?=[^,=]*=)", str(value).strip(", "))
        pairs = [entry.partition("=")[::2] for entry in entries]
    labels: dict[str, str] = {}
    for name, label in pairs:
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
