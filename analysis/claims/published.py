"""Figures that someone has published for one kind of device, and where they are found.

Ours are in `data/claims/devices/<profile>.yaml`. A user's are under `published` in a profile, in the
same form, and a run keeps them in its manifest.
"""

import functools
from collections.abc import Iterator, Sequence
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, ValidationError

from analysis import words
from analysis.claims import model
from analysis.claims.model import ROOT, Level
from analysis.run import Run
from experiments.registry import descriptions
from experiments.workload.units import in_base_units
from store import yamlfile
from store.errors import UserError, unknown
from store.yamlfile import Model, refuse

FOLDER = ROOT / "data" / "claims" / "devices"
#: The key of the manifest's `config` that holds, by device, the figures of the user's own profiles.
STORED = "published"


def _check_rate(unit: str) -> str:
    if not in_base_units(1, unit)[1].endswith("/s"):
        raise ValueError(f"a figure is a rate, in a unit such as op/s or Gbit/s, not {unit[:30]!r}")
    return unit


Prose = Annotated[str, AfterValidator(words.plain), Field(max_length=1000)]
Names = Annotated[
    tuple[str, ...], BeforeValidator(lambda given: [given] if isinstance(given, str) else given)
]


class PublishedFigure(Model):
    """One rate that someone has published for the device."""

    by: Prose
    """The publisher's name, such as `Marvell`."""
    source: Prose
    """Where a reader finds it."""
    study: str = ""
    """The study that published this rate. If a run was imported from that study's logs, nicbench
    skips the comparison, because the rate came from the same logs."""
    experiment: Annotated[Names, Field(min_length=1)]
    """The experiment that measures the same work, or a list of them."""
    metric: str
    """One of that experiment's rates."""
    value: float = Field(gt=0)
    """The published rate, in `unit`."""
    unit: Annotated[str, AfterValidator(_check_rate)]
    """Such as op/s, Mop/s, MB/s or Gbit/s."""
    where: dict[str, Level] = {}
    """The workload that the rate is for. Give a level for each factor, but leave out the factors
    that an operator would tune. Only results at these levels are compared with it."""
    conditions: dict[Prose, Prose] = {}
    """How the rate was measured, such as `{cores: 1, openssl: 1.1.1f}`. Give the number of cores
    under `cores` (default: all). Any other key is the name of a setting, a label or a program. For a
    program, give its version. nicbench reports each condition that differs in your run."""
    tolerance: float = Field(0.1, ge=0, lt=1)
    """The share by which a healthy device may fall short."""
    approximate: bool = False
    """True if the rate depends on a condition that a run cannot reproduce. A result below the
    rate is then inconclusive."""
    remark: Prose = ""
    """Text that is printed with the comparison. If the rate is `approximate`, say why here."""


def read(entries: Sequence[Any]) -> list[PublishedFigure]:
    """Return the figures in a YAML file's list. A mistake is refused with its line.

    An entry is one figure, or has several under `figures`, which share its other keys.
    """
    found = []
    for index, entry in enumerate(entries):
        if not isinstance(entry, dict):
            refuse(list(entries), [index], "published: expected `key: value` pairs here")
        for written in model.written_out(entry, "figures", own_keys=["figures"]):
            found.append(_validated(written))
    return found


def _validated(written: dict[str, Any]) -> PublishedFigure:
    for name, level in written["where"].items():
        if not isinstance(level, str):
            refuse(written, ["where", name], f"{name}: a figure is for one level")
    figure = yamlfile.validate(PublishedFigure, written)
    for experiment in figure.experiment:
        if experiment not in descriptions():
            refuse(written, ["experiment"], unknown("experiment", experiment, descriptions()))
    cores = figure.conditions.get("cores", "all")
    if cores != "all" and not (cores.isascii() and cores.isdecimal() and int(cores)):
        refuse(written, ["conditions", "cores"], f"cores: give a number or `all`, not {cores!r}")
    model.type_levels(written, figure.experiment[0])
    return yamlfile.validate(PublishedFigure, written)


def stored_form(entries: Sequence[Any]) -> list[dict[str, Any]]:
    """Return a profile's figures as a manifest holds them."""
    return [figure.model_dump(mode="json", exclude_defaults=True) for figure in read(entries)]


def of_device(run: Run, name: str) -> Iterator[PublishedFigure]:
    """Yield the figures for one of a run's devices: those of its own profile, and then ours.

    Ours are for a shipped profile, and for one that is `like` it and keeps its title. A profile
    with a title of its own is another product, as BlueField-2 is.
    """
    try:
        yield from map(PublishedFigure.model_validate, _stored(run, name))
    except ValidationError as error:
        problem = error.errors()[0]["msg"]
        raise UserError(
            f"{run.path}: a published figure for {name} is damaged: {problem}"
        ) from None
    device = run.manifest.devices[name]
    for path in sorted(FOLDER.glob("*.yaml")):
        if device.profile == path.stem or device.title == _title(path.stem):
            yield from _shipped(path.stem)


def _stored(run: Run, name: str) -> list[Any]:
    return list(run.manifest.config.get(STORED, {}).get(name, ()))


@functools.cache
def _title(profile: str) -> str:
    return str(yamlfile.load(ROOT / "hosts" / "profiles" / f"{profile}.yaml")["title"])


@functools.cache
def _shipped(profile: str) -> list[PublishedFigure]:
    return read(yamlfile.load(FOLDER / f"{profile}.yaml")["published"])
