"""`dpdk-test-crypto-perf` on one core of the device: a known answer, then throughput and latency."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Annotated, Self

from pydantic import Field, field_validator, model_validator

from experiments.cryptodev.read import SOFTWARE, verified
from experiments.definition import Experiment, Finding, Inspection, Needs, Offer
from experiments.reading import metrics
from experiments.tools.dpdk import perf
from experiments.tools.dpdk.transforms import CASE, TRANSFORMS
from experiments.tools.openssl import mask
from experiments.trial import Invalid, Trial, Unsupported
from hosts.config.fields import Name, Seconds, Size
from hosts.config.inventory import HostSpec
from hosts.config.yamlfile import Model
from hosts.facts import Facts, at_least, once_a_connection
from hosts.host import Host, checked
from hosts.programs import OPENSSL
from parsers import ParseError, dpdk_crypto_perf
from store.errors import unknown

#: The tool counts operations, not time. A pilot of about this many bytes finds how many to ask for.
_PILOT_B = 2**23
_FEWEST, _MOST = 512, 2**32 - 1
#: The latency test gets this share of the operations. It keeps each one's times in memory.
_LATENCY_SHARE, _MOST_TIMED = 0.1, 100_000


class Settings(Model):
    algorithm: str
    """Such as `aes-256-gcm`, `aes-128-cbc` or `hmac-sha256`. Ciphers encrypt."""
    size: Annotated[Size, Field(le=32 * 1024)]
    """Bytes in a buffer."""
    burst: Annotated[int, Field(ge=1, le=256)] = 32
    """Operations handed to the driver at once."""
    accelerator: Name = "all"
    """One of the profile's `cryptodevs`. `none` is DPDK's OpenSSL driver; `all` is that and each."""
    duration_s: Seconds
    """About how long the throughput test lasts."""

    @field_validator("algorithm")
    @classmethod
    def _known(cls, name: str) -> str:
        if name.lower() not in TRANSFORMS:
            raise ValueError(unknown("algorithm", name, TRANSFORMS))
        return name.lower()

    @model_validator(mode="after")
    def _whole_blocks(self) -> Self:
        if self.size % (block := TRANSFORMS[self.algorithm].block_b):
            raise ValueError(f"{self.algorithm} needs a multiple of {block} bytes, not {self.size}")
        return self


def measure(trial: Trial, point: Settings) -> None:
    offered = {SOFTWARE: perf.OPENSSL_DRIVER, **trial.spec.profile.cryptodevs}
    if point.accelerator not in offered:
        raise Unsupported(unknown("accelerator", point.accelerator, offered))
    device = offered[point.accelerator]
    tool, transform = perf.tool(trial.device, device), TRANSFORMS[point.algorithm]
    trial.evidence |= {
        "driver": device.driver + " (software)" * device.software,
        "software": device.software,
    }
    if point.accelerator == SOFTWARE:
        mask.prove_profile(trial, trial.device)
    vector = tool.host.write(
        f"{point.algorithm}-{point.size}.data", transform.vector_file(point.size)
    )
    options = (*transform.options, "--buffer-sz", point.size, "--burst-sz", point.burst)
    options += ("--test-file", vector, "--test-name", CASE)

    # Only this test looks at results: the others time a failed operation like any other.
    step = trial.run("verify", tool.host, tool.command("verify", _FEWEST, *options), check=False)
    if step.exit_status and (said := perf.CANNOT.search(step.stderr + step.stdout)):
        raise Unsupported(f"{device.driver} cannot do this here: {said[0][:200]}")
    try:
        if problems := verified(checked(step)):
            raise Invalid("; ".join(problems))
        pilot = tool.command("throughput", max(_FEWEST, _PILOT_B // max(point.size, 256)), *options)
        count = min(max(round(_rate(tool.host, pilot) * point.duration_s), _FEWEST), _MOST)
    except ParseError as error:
        raise Invalid(f"unreadable output: {error}") from None
    timed = min(max(round(count * _LATENCY_SHARE), _FEWEST), _MOST_TIMED)
    trial.evidence["operations"] = {"throughput": count, "latency": timed}

    # The pilot may have met a faster moment.
    limit_s = 4 * point.duration_s + 30
    command = tool.command("throughput", count, *options)
    step = trial.measure(
        "throughput", tool.host, command, point.duration_s, timeout_s=limit_s, sample_cpu=False
    )
    with suppress(ParseError, KeyError):  # Reading the record reports it.
        rate = metrics(dpdk_crypto_perf.parse, step.stdout)["operation_rate"]
        trial.measuring_s += (count + timed) / rate - point.duration_s
    trial.run("latency", tool.host, tool.command("latency", timed, *options), limit_s)


@once_a_connection
def _rate(host: Host, pilot: str) -> float:
    return metrics(dpdk_crypto_perf.parse, host.run(pilot).stdout)["operation_rate"]


def _expand(point: Settings, device: HostSpec, _: Facts) -> Iterator[Settings]:
    every = [SOFTWARE, *device.profile.cryptodevs]
    for name in every if point.accelerator == "all" else [point.accelerator]:
        yield point.model_copy(update={"accelerator": name})


def _inspect(host: Host, facts: Facts) -> Inspection:
    version, offered = facts["versions"][perf.PERF.name], host.spec.profile.cryptodevs
    if version != "unknown" and not at_least(version, 20, 11):
        old = Finding("unsupported", f"DPDK {version} is too old", "build DPDK 20.11 or later")
        return Inspection(findings=(old,))
    findings = []
    for name, device in {SOFTWARE: perf.OPENSSL_DRIVER, **offered}.items():
        try:
            perf.tool(host, device)
        except Unsupported as error:
            if name == SOFTWARE:
                return Inspection(findings=(Finding("unsupported", str(error)),))
            findings.append(Finding("warning", f"{name}: {error}", partial=True))
    described = {name: device.model_dump(mode="json") for name, device in offered.items()}
    return Inspection({"cryptodevs": described}, tuple(findings))


_OFFER = Offer(
    "accelerator",
    "cryptodevs",
    reserved=(SOFTWARE, "all"),
    choices=lambda profile: [SOFTWARE, "all", *profile.cryptodevs],
)
EXPERIMENT = Experiment(
    settings=Settings,
    measure=measure,
    measuring_s=lambda point: (1 + _LATENCY_SHARE) * point.duration_s,
    device=Needs(programs=(perf.PERF,), optional=(OPENSSL,)),
    setup_s=0.6,
    expand=_expand,
    inspect=_inspect,
    offers=(_OFFER,),
)
