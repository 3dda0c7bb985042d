"""A responder on the device applies one primitive to each UDP message that the client sends."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from experiments.definition import Experiment, Needs, Port, SettingsModel, expand_all
from experiments.messages import programs
from experiments.messages.read import (
    AES_INSTRUCTIONS,
    EXTERNAL,
    Algorithm,
    Factors,
    MessageSize,
    parse_reports,
)
from experiments.tools import compiler
from experiments.tools.openssl import mask
from experiments.trial import Trial, Unsupported, secret
from hosts.config.fields import Line, Seconds, size_bytes
from hosts.config.inventory import HostSpec
from hosts.config.yamlfile import Model
from hosts.facts import Facts
from hosts.host import Host
from parsers import ParseError

PORT = Port("messages", "udp", 18500)
#: The architectures on which c/instructions.c can tell an AES instruction from others.
_DECODED_ARCHITECTURES = ("x86_64", "aarch64")


class Settings(Factors, SettingsModel):
    duration_s: Annotated[Seconds, Field(ge=0.01)] = 1
    """The measured time."""
    warmup_s: Annotated[Seconds, Field(le=3600)] = 0.05
    """How long the load runs before measuring starts."""
    window: Annotated[int, Field(ge=2, le=65_536)] = 128
    """How many messages are in flight at once. A window far above the default overflows the
    responder's queue, which shows as `loss`."""

    @model_validator(mode="before")
    @classmethod
    def _forward_is_one_point(cls, given: Any) -> Any:
        """Ignore the algorithm of `forward`, so that one block can sweep it beside the others."""
        if isinstance(given, dict) and given.get("primitive") == "forward":
            return {key: given[key] for key in given if key not in ("algorithm", "acceleration")}
        return given

    @model_validator(mode="after")
    def _check_combination(self) -> Self:
        if (self.rate is None) == (self.workload == "offered"):
            raise ValueError("the workload `offered` needs a `rate`, and the others take none")
        if self.rate and self.rate * self.duration_s < 10:
            raise ValueError("`rate` and `duration_s` must give at least 10 messages")
        if self.primitive != "forward" and self.algorithm == "none":
            raise ValueError(f"the primitive {self.primitive} needs an `algorithm`")
        if self.acceleration == AES_INSTRUCTIONS and not self.uses_aes:
            raise ValueError(f"{self.algorithm} has no use for AES instructions")
        return self

    @property
    def uses_aes(self) -> bool:
        return self.algorithm.startswith("aes")


class Options(Model):
    key_file: Line | None = None
    """The absolute path of a file on the client. The file holds an external responder's key, as 64
    hex digits."""
    algorithms: list[Algorithm] | None = None
    """The algorithms that the responder has, if not all."""
    max_size: Annotated[MessageSize, BeforeValidator(size_bytes)] | None = None
    """The longest message that the responder can take."""

    @model_validator(mode="after")
    def _check_absolute_path(self) -> Self:
        if self.key_file is not None and not self.key_file.startswith("/"):
            raise ValueError("key_file must be an absolute path on the client")
        return self


def measure(trial: Trial, point: Settings) -> None:
    options = trial.options(Options)
    if options.max_size and point.size > options.max_size:
        raise Unsupported(f"the responder takes messages of up to {options.max_size} B")
    if options.algorithms is not None and point.algorithm not in ("none", *options.algorithms):
        raise Unsupported(f"the responder does not have {point.algorithm}")

    if not trial.spec.entry.external:
        with _serve(trial, point):
            _send_load(trial, point, _key_file(trial.client))
    elif options.key_file or point.primitive == "forward":
        _send_load(trial, point, options.key_file or _key_file(trial.client))
    else:
        raise Unsupported("an external responder needs its key: set options.messages.key_file")


def _key_file(host: Host) -> str:
    return host.write("messages/key", secret("messages-key-1") + secret("messages-key-2"))


@contextmanager
def _serve(trial: Trial, point: Settings) -> Iterator[None]:
    """Run our responder on the device, with the CPU's AES instructions or without them."""
    host, facts = trial.device, trial.facts[trial.spec.name]
    architecture = facts["architecture"]
    if point.uses_aes and architecture not in _DECODED_ARCHITECTURES:
        raise Unsupported(f"on {architecture}, the use of AES instructions cannot be proven")
    if point.acceleration == AES_INSTRUCTIONS and "aes" not in facts["crypto_instructions"]:
        if "aes" in facts["masked_instructions"]:
            raise Unsupported("its profile hides the AES instructions")
        raise Unsupported("its CPU has no AES instructions")
    responder = compiler.build(host, programs.RESPONDER)
    arguments = _common_arguments(trial, _key_file(host))
    if point.uses_aes:
        arguments.append(f"watch={point.algorithm}")
    environment = mask.MASK if point.uses_aes and point.acceleration == "none" else {}
    command = host.command_at(responder, *arguments, environment=environment)
    with trial.serve("responder", host, command, f"grep -q listening {host.path('responder.log')}"):
        yield


def _send_load(trial: Trial, point: Settings, key_file: str) -> None:
    """Run the generator on the client, as the step `load`."""
    pacing = {
        "saturation": [f"window={point.window}"],
        "offered": [f"rate={point.rate}"],
        "latency": ["window=1", "timed=1"],
    }
    command = trial.client.command_at(
        compiler.build(trial.client, programs.GENERATOR),
        *_common_arguments(trial, key_file),
        f"algorithm={point.algorithm}",
        f"primitive={point.primitive}",
        f"size={point.size}",
        f"warmup={point.warmup_s}",
        f"seconds={point.duration_s}",
        *pacing[point.workload],
    )
    lasts_s = point.warmup_s + point.duration_s
    step = trial.measure("load", trial.client, command, point.duration_s, timeout_s=lasts_s + 20)
    trial.narrow_cpu_window(lasts_s)
    with suppress(ParseError):  # Reading the record reports it.
        (report,) = parse_reports(step.stdout, 1)
        if report["too_long"]:
            raise Unsupported(f"a message of {point.size} B does not fit the path's MTU")
        if report["declined"]:
            raise Unsupported("the responder answered that it does not support this")


def _common_arguments(trial: Trial, key_file: str) -> list[str]:
    return [f"address={trial.address}", f"port={PORT.on(trial.spec)}", f"key={key_file}"]


def _expand(point: Settings, device: HostSpec, _: Facts) -> Iterable[Settings]:
    if device.entry.external:
        # How it computes is neither ours to choose nor to see.
        return [point.model_copy(update={"acceleration": EXTERNAL})]
    levels = ["none"]
    if point.uses_aes and "aes" not in device.profile.masked_instructions:
        levels.append(AES_INSTRUCTIONS)
    return expand_all(point, "acceleration", levels)


EXPERIMENT = Experiment(
    settings=Settings,
    measure=measure,
    measuring_s=lambda point: point.duration_s,
    device=Needs(optional=(compiler.COMPILER, programs.RESPONDER), ports=(PORT,)),
    client=Needs(optional=(compiler.COMPILER, programs.GENERATOR)),
    expand=_expand,
    inspect=programs.inspect,
    options=Options,
    external=True,
)
