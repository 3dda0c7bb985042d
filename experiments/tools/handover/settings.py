"""The thresholds of opportunistic offload, and the placement in which each policy is measured."""

from collections.abc import Iterator
from typing import Annotated, Self, TypeVar

from pydantic import Field, model_validator

from experiments.definition import Placements, SettingsModel
from experiments.tools.handover.read import POLICIES, Policy

_HIGH, _LOW = 4, 2

SharingT = TypeVar("SharingT", bound="Sharing")


class Sharing(SettingsModel):
    """The base of the settings of an experiment that has the placement `handover`."""

    policy: Policy | None = None
    high_threshold: Annotated[int, Field(ge=1, le=1000)] | None = None
    """With `opportunistic`, the server takes over once the card has this many unfinished handshakes
    for each of its cores. Default: 4."""
    low_threshold: Annotated[int, Field(ge=0, le=1000)] | None = None
    """The card takes handshakes again once it is down to this many unfinished handshakes for each
    of its cores. Default: 2."""

    @model_validator(mode="after")
    def _check_thresholds(self) -> Self:
        high, low = self.thresholds
        if low >= high:
            raise ValueError(f"low_threshold ({low}) must be under high_threshold ({high})")
        return self

    @property
    def thresholds(self) -> tuple[int, int]:
        """The high threshold and the low one, for each of the card's cores."""
        low = _LOW if self.low_threshold is None else self.low_threshold
        return self.high_threshold or _HIGH, low


def place(point: SharingT, placements: Placements) -> Iterator[tuple[SharingT, Placements]]:
    """Yield a point for each policy, and one with none for the other placements that are listed.

    A policy implies `handover`. With `never` the card has no part, so that is the placement `host`.
    """
    unshared = {"policy": None, "high_threshold": None, "low_threshold": None}
    if "handover" not in placements and point.policy is None:
        yield point.model_copy(update=unshared), placements
        return
    if placements and "handover" not in placements:
        raise ValueError("`policy` is a factor of `handover`, which `placements` does not list")
    if others := tuple(each for each in placements if each != "handover"):
        yield point.model_copy(update=unshared), others
    for policy in POLICIES if point.policy in (None, "all") else [point.policy]:
        levels: dict[str, object] = {**unshared, "policy": policy}
        if policy == "opportunistic":
            levels["high_threshold"], levels["low_threshold"] = point.thresholds
        yield point.model_copy(update=levels), ("host" if policy == "never" else "handover",)
