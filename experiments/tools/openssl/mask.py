"""Hides the CPU's crypto instructions from OpenSSL, and records the evidence that it took effect.

The evidence is the same for a masked trial and for an emulated card.
"""

from collections.abc import Mapping

from experiments.definition import Finding, Inspection
from experiments.tools.openssl.inspection import software_speed
from experiments.tools.openssl.read import visible_instructions
from experiments.trial import Trial, Unsupported
from hosts.config import profile
from hosts.facts import Facts, cached_per_connection
from hosts.host import Host
from hosts.programs import OPENSSL
from store.records import Step

#: The environment without AES, carry-less multiply or SHA instructions. It slows the lab's card.
MASK = profile.read(profile.FOLDER / "emulated.yaml").environment
#: The mask must slow AES-GCM by this factor. The instructions make it 5 to 20 times as fast.
_MIN_SLOWDOWN = 2
_CONTROL_ARGUMENTS = ("-bytes", "16384", "-evp", "aes-256-gcm")
#: The architectures on which we can read the kernel's list of CPU flags.
_ARCHITECTURES = ("x86_64", "i686", "aarch64", "armv7l", "armv8l")


def prepare(trial: Trial, level: str) -> Mapping[str, str]:
    """Return the environment for `native` or `masked`, and record what OpenSSL sees in it."""
    facts = trial.facts[trial.spec.name]
    if level == "native" and "aes" not in facts["crypto_instructions"]:
        if "aes" in facts["masked_instructions"]:
            raise Unsupported("its profile hides the CPU's AES instructions")
        raise Unsupported("its CPU has no AES instructions")
    environment = MASK if level == "masked" else {}
    _record_evidence(trial, trial.device, environment)
    return environment


def prove_profile_mask(trial: Trial, host: Host) -> None:
    """Record the evidence for a host whose profile hides the instructions, unless `prepare` has."""
    facts = trial.facts[host.name]
    masked = "aes" in facts["masked_instructions"] and OPENSSL.name in facts["programs"]
    if masked and "cpuinfo" not in trial.steps:
        _record_evidence(trial, host, {})
        trial.evidence["masked_by_profile"] = True


def inspect(host: Host, facts: Facts) -> Inspection:
    """Time the mask's effect on an OpenSSL before 3.0, which does not say what it sees."""
    cpuinfo = _cpuinfo(host, host.command(OPENSSL, "version", "-c"))
    if visible_instructions(cpuinfo.stdout) is not None:
        return Inspection()
    effect = _mask_effect(host, facts, {} if "aes" in facts["masked_instructions"] else MASK)
    if effect != "no effect":
        return Inspection({"mask_control": effect})
    warning = Finding(
        "warning",
        "its OpenSSL does not say which CPU instructions it uses, and hiding them does not slow it",
        "unset OPENSSL_ia32cap and OPENSSL_armcap, or name OpenSSL 3 with programs: {openssl: PATH}",
        partial=True,
    )
    return Inspection({"mask_control": effect}, (warning,))


def _record_evidence(trial: Trial, host: Host, environment: Mapping[str, str]) -> None:
    facts = trial.facts[host.name]
    command = host.command(OPENSSL, "version", "-c", environment=environment)
    step = trial.steps["cpuinfo"] = _cpuinfo(host, command)
    effect = facts.get("mask_control")
    if effect is None and visible_instructions(step.stdout) is None:
        effect = _mask_effect(host, facts, environment)
    trial.evidence |= {"mask_control": effect, "openssl": facts["versions"][OPENSSL.name]}


@cached_per_connection
def _cpuinfo(host: Host, command: str) -> Step:
    return Step(host.name, command, host.ask(command))


def _mask_effect(host: Host, facts: Facts, environment: Mapping[str, str]) -> str:
    """Time AES-GCM with and without the mask. Return `slower`, `no effect` or `nothing to mask`."""
    flags = {*facts["crypto_instructions"], *facts["masked_instructions"]}
    if "aes" not in flags and facts["architecture"] in _ARCHITECTURES:
        return "nothing to mask"

    def throughput(variables: list[str]) -> float:
        openssl = facts["programs"][OPENSSL.name]
        speed = software_speed(host, openssl, _CONTROL_ARGUMENTS, tuple(variables))
        return speed.get("throughput", 0)

    unset = []
    if "aes" in facts["masked_instructions"]:
        # A profile's own mask is lifted, so that there is something to compare with.
        unset = [word for name in MASK for word in ("-u", name)]
    native = throughput(unset)
    masked = throughput([f"{name}={bits}" for name, bits in environment.items()])
    return "slower" if native > _MIN_SLOWDOWN * masked > 0 else "no effect"
