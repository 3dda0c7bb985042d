"""Runs `openssl speed` on newer algorithms, or reads the hardware random generator."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Self

from pydantic import model_validator

from experiments.definition import Experiment, Finding, Inspection, Needs
from experiments.modern.read import HWRNG, SAMPLE_B, matches_any
from experiments.tools.openssl import accelerators
from experiments.tools.openssl import run as openssl
from experiments.tools.openssl.algorithms import ALGORITHMS
from experiments.tools.requirements import as_root
from experiments.trial import Trial, Unsupported
from hosts.config.inventory import HostSpec
from hosts.config.profile import Profile
from hosts.facts import Facts
from hosts.host import Host
from hosts.programs import OPENSSL

# A busybox dd that is stopped prints no count, so wc counts.
_TIMED_READ = """{{
  {{
    read -r began _ </proc/uptime
    {dd} & sleep {duration_s}; kill $!
    read -r ended _ </proc/uptime
    wait $!; echo "status $? began $began ended $ended" >&3
  }} | wc -c | sed 's/^ */bytes /'
}} 3>&1"""


class Settings(openssl.SpeedSettings):
    @model_validator(mode="after")
    def _check_hwrng_algorithm(self) -> Self:
        if self.accelerator == HWRNG and self.algorithm != "random":
            raise ValueError(f"{HWRNG} gives random bytes, and cannot do {self.algorithm}")
        return self


def measure(trial: Trial, point: Settings) -> None:
    if point.accelerator == HWRNG:
        _measure_hwrng(trial, point)
    else:
        openssl.measure(trial, point)


def _measure_hwrng(trial: Trial, point: Settings) -> None:
    """Read the hardware random generator, and record the evidence of which one it was."""
    generator = trial.spec.profile.hardware_random
    if generator is None:
        raise Unsupported("its profile has no hardware random generator")
    host = as_root(trial.device) if generator.root else trial.device
    if trial.run("device", host, f"ls -lLn {generator.device}", check=False).exit_status:
        raise Unsupported(f"it has no {generator.device}; is the generator's driver loaded?")
    trial.evidence["generator_names"] = list(generator.names)
    trial.run("source-before", host, generator.source, check=False)
    trial.run("sample", host, f"head -c {SAMPLE_B} {generator.device} | od -An -v -tx1")
    dd = host.command_at("dd", f"if={generator.device}", f"bs={point.size}")
    script = _TIMED_READ.format(dd=dd, duration_s=point.duration_s)
    trial.measure("read", host, script, point.duration_s, sample_cpu=False)
    trial.run("source-after", host, generator.source, check=False)


def _expand(point: Settings, device: HostSpec, _: Facts) -> Iterator[Settings]:
    yield from accelerators.expand(point, device, point.algorithm)
    if (point.algorithm, point.accelerator) == ("random", "all"):
        yield point.model_copy(update={"accelerator": HWRNG})


def _inspect(host: Host, facts: Facts) -> Inspection:
    findings = []
    if too_old := openssl.version_problem(ALGORITHMS["ml-kem-768"], facts["versions"]["openssl"]):
        findings.append(Finding("warning", f"post-quantum cryptography {too_old}", partial=True))
    generator = host.spec.profile.hardware_random
    if generator is None:
        return Inspection(findings=tuple(findings))
    source = host.ask(generator.source).strip()[:100]
    if not matches_any(source, generator.names):
        names = " or ".join(generator.names)
        problem = f"the generator behind {generator.device} is {source!r}, not {names}"
        fix = "load its driver, and write its name to /sys/class/misc/hw_random/rng_current"
        findings.append(Finding("warning", problem, fix, partial=True))
    found = {"hardware_random": {**generator.model_dump(mode="json"), "found": source}}
    return Inspection(found, tuple(findings))


def _choices(profile: Profile) -> list[str]:
    choices = accelerators.choices(profile)
    return [*choices, HWRNG] if profile.hardware_random else choices


_OFFER = replace(
    accelerators.OFFER, reserved=(*accelerators.OFFER.reserved, HWRNG), choices=_choices
)
EXPERIMENT = Experiment(
    settings=Settings,
    measure=measure,
    measuring_s=openssl.measuring_s,
    device=Needs(programs=(OPENSSL,)),
    setup_s=0.03,
    expand=_expand,
    inspect=_inspect,
    offers=(_OFFER,),
)
