"""What a sweep may ask for, and what an inventory may say of an external responder."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from experiments.messages.read import EXTERNAL, INSTRUCTIONS
from hosts.config.fields import Line, Seconds, size_bytes
from hosts.config.inventory import HostSpec
from hosts.config.yamlfile import Model
from hosts.facts import Facts

Algorithm = Literal["none", "aes-256-gcm", "aes-128-gcm", "chacha20-poly1305", "chacha10-insecure"]
Primitive = Literal[
    "forward", "enc", "dec", "auth_set", "auth_test", "auth_set+enc", "auth_test+dec"
]
#: The UDP payload, of which the first 40 bytes are the header. The most fills a jumbo frame.
MessageSize = Annotated[int, BeforeValidator(size_bytes), Field(ge=41, le=8972)]


class Settings(Model):
    workload: Literal["saturation", "offered", "latency"]
    """`saturation` keeps `window` under way, `offered` sends at `rate`, `latency` one at a time."""
    primitive: Primitive
    """What the responder does to each message."""
    algorithm: Algorithm = "none"
    """`none` is for `forward`."""
    acceleration: Literal["all", "none", "aes-instructions"] = "all"
    """For AES: with the CPU's instructions, or with them hidden."""
    size: MessageSize
    """The UDP payload, with its 40 B header. One beyond the MTU is `unsupported`."""
    rate: Annotated[int, Field(ge=1, le=100_000_000)] | None = None
    """Messages a second, for `offered`."""
    duration_s: Annotated[Seconds, Field(ge=0.01)] = 1
    """The measured time."""
    warmup_s: Annotated[Seconds, Field(le=3600)] = 0.05
    """The load before it."""
    window: Annotated[int, Field(ge=2, le=65_536)] = 128
    """Messages under way. Many more overflow the responder's queue, which shows as `loss`."""

    @model_validator(mode="before")
    @classmethod
    def _forward_is_one_point(cls, given: Any) -> Any:
        """So that one block can sweep it beside the other primitives, for several algorithms."""
        if isinstance(given, dict) and given.get("primitive") == "forward":
            return {key: given[key] for key in given if key not in ("algorithm", "acceleration")}
        return given

    @model_validator(mode="after")
    def _possible(self) -> Self:
        if (self.rate is None) == (self.workload == "offered"):
            raise ValueError("the workload `offered` needs a `rate`, and the others take none")
        if self.rate and self.rate * self.duration_s < 10:
            raise ValueError("`rate` and `duration_s` must give at least 10 messages")
        if self.primitive != "forward" and self.algorithm == "none":
            raise ValueError(f"the primitive {self.primitive} needs an `algorithm`")
        if self.acceleration == INSTRUCTIONS and not self.uses_aes:
            raise ValueError(f"{self.algorithm} has no use for AES instructions")
        return self

    @property
    def uses_aes(self) -> bool:
        return self.algorithm.startswith("aes")


class Options(Model):
    key_file: Line | None = None
    """For an external responder: the absolute path, on the client, of its key in 64 hex digits."""
    algorithms: list[Algorithm] | None = None
    """The algorithms that the responder has, if not all."""
    max_size: MessageSize | None = None
    """The longest message that the responder can take."""

    @model_validator(mode="after")
    def _absolute(self) -> Self:
        if self.key_file is not None and not self.key_file.startswith("/"):
            raise ValueError("key_file must be an absolute path on the client")
        return self


def expand(point: Settings, device: HostSpec, _: Facts) -> Iterator[Settings]:
    levels: list[str] = [point.acceleration]
    if device.entry.external:
        levels = [EXTERNAL]  # How it computes is neither ours to choose nor to see.
    elif point.acceleration == "all":
        has_aes = "aes" not in device.profile.masked_instructions
        levels = ["none", INSTRUCTIONS] if point.uses_aes and has_aes else ["none"]
    for level in levels:
        yield point.model_copy(update={"acceleration": level})
