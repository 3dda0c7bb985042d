"""Runs `dpdk-test-crypto-perf` on one core: a known answer, then throughput and latency."""

from collections.abc import Iterable
from typing import Self

from pydantic import field_validator, model_validator

from experiments.cryptodev.read import Factors
from experiments.definition import (
    Experiment,
    Finding,
    Inspection,
    Needs,
    Offer,
    SettingsModel,
    expand_all,
)
from experiments.tools.dpdk import run as dpdk
from experiments.tools.dpdk.transforms import TRANSFORMS
from experiments.tools.openssl import mask
from experiments.trial import Trial, Unsupported
from hosts.config.fields import Seconds
from hosts.config.inventory import HostSpec
from hosts.config.profile import Cryptodev, Profile
from hosts.facts import Facts, version_at_least
from hosts.host import Host
from hosts.programs import OPENSSL
from store.errors import unknown

#: The level of `accelerator` for DPDK's OpenSSL driver.
SOFTWARE = "none"


class Settings(Factors, SettingsModel):
    duration_s: Seconds
    """About how long the throughput test lasts."""

    @field_validator("algorithm")
    @classmethod
    def _check_known(cls, name: str) -> str:
        if name.lower() not in TRANSFORMS:
            raise ValueError(unknown("algorithm", name, TRANSFORMS))
        return name.lower()

    @model_validator(mode="after")
    def _check_whole_blocks(self) -> Self:
        if self.size % (block := TRANSFORMS[self.algorithm].block_b):
            raise ValueError(f"{self.algorithm} needs a multiple of {block} bytes, not {self.size}")
        return self


def measure(trial: Trial, point: Settings) -> None:
    devices = _crypto_devices(trial.spec.profile)
    if point.accelerator not in devices:
        raise Unsupported(unknown("accelerator", point.accelerator, devices))
    device = devices[point.accelerator]
    driver = dpdk.find_driver(trial.device, device)
    trial.evidence["driver"] = f"{driver.name} (software)" if device.software else driver.name
    trial.evidence["software"] = device.software
    if point.accelerator == SOFTWARE:
        mask.prove_profile_mask(trial, trial.device)
    dpdk.measure(
        trial,
        driver,
        algorithm=point.algorithm,
        size=point.size,
        burst=point.burst,
        duration_s=point.duration_s,
    )


def _crypto_devices(profile: Profile) -> dict[str, Cryptodev]:
    return {SOFTWARE: dpdk.OPENSSL_DRIVER, **profile.cryptodevs}


def _expand(point: Settings, device: HostSpec, _: Facts) -> Iterable[Settings]:
    return expand_all(point, "accelerator", _crypto_devices(device.profile))


def _inspect(host: Host, facts: Facts) -> Inspection:
    version, profile = facts["versions"][dpdk.PERF.name], host.spec.profile
    if version != "unknown" and not version_at_least(version, 20, 11):
        too_old = Finding("unsupported", f"DPDK {version} is too old", "build DPDK 20.11 or later")
        return Inspection(findings=(too_old,))
    findings = []
    for name, device in _crypto_devices(profile).items():
        try:
            dpdk.find_driver(host, device)
        except Unsupported as error:
            if name == SOFTWARE:
                return Inspection(findings=(Finding("unsupported", str(error)),))
            findings.append(Finding("warning", f"{name}: {error}", partial=True))
    declared = {name: device.model_dump(mode="json") for name, device in profile.cryptodevs.items()}
    return Inspection({"cryptodevs": declared}, tuple(findings))


_OFFER = Offer(
    "accelerator",
    "cryptodevs",
    reserved=(SOFTWARE, "all"),
    choices=lambda profile: [SOFTWARE, "all", *profile.cryptodevs],
)
EXPERIMENT = Experiment(
    settings=Settings,
    measure=measure,
    measuring_s=lambda point: point.duration_s,
    device=Needs(programs=(dpdk.PERF,), optional=(OPENSSL,)),
    setup_s=0.6,
    expand=_expand,
    inspect=_inspect,
    offers=(_OFFER,),
)
