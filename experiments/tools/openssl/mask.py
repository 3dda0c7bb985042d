"""Hides the CPU's crypto instructions from OpenSSL, and gathers the evidence that it took effect.

`instructions.py` judges that evidence, for a masked trial and for an emulated card alike.
"""

from collections.abc import Mapping

from experiments.definition import Finding, Inspection
from experiments.tools.openssl import software
from experiments.tools.openssl.instructions import seen
from experiments.trial import Trial, Unsupported
from hosts.config import profile
from hosts.facts import Facts, once_a_connection
from hosts.host import Host
from hosts.programs import OPENSSL
from store.records import Step

#: No AES, carry-less multiply or SHA instructions: what makes the lab's card slow.
MASK = profile.read(profile.FOLDER / "emulated.yaml").environment
#: The instructions make AES-GCM 5 to 20 times as fast.
_TELLING = 2
_CONTROL = ("-bytes", "16384", "-evp", "aes-256-gcm")
#: Where the kernel's list of CPU flags is one that we can read.
_ARCHITECTURES = ("x86_64", "i686", "aarch64", "armv7l", "armv8l")


def prepare(trial: Trial, level: str) -> Mapping[str, str]:
    """Gives the environment for the level, once OpenSSL has said what it sees under it."""
    facts = trial.facts[trial.spec.name]
    if level == "native" and "aes" not in facts["crypto_instructions"]:
        hidden = "aes" in facts["masked_instructions"]
        raise Unsupported(
            "its profile hides the CPU's AES instructions"
            if hidden
            else "its CPU has no AES instructions"
        )
    environment = MASK if level == "masked" else {}
    _prove(trial, trial.device, environment)
    return environment


def prove_profile(trial: Trial, host: Host) -> None:
    """The same evidence for a host whose profile hides the instructions, unless `prepare` took it."""
    facts = trial.facts[host.name]
    masked = "aes" in facts["masked_instructions"] and OPENSSL.name in facts["programs"]
    if masked and "cpuinfo" not in trial.steps:
        _prove(trial, host, {})
        trial.evidence["masked_by_profile"] = True


def inspect(host: Host, facts: Facts) -> Inspection:
    """Before 3.0 OpenSSL does not say what it sees, so the proof is the mask's effect on its speed."""
    if seen(_cpuinfo(host, host.command(OPENSSL, "version", "-c")).stdout) is not None:
        return Inspection()
    outcome = _control(host, facts, {} if "aes" in facts["masked_instructions"] else MASK)
    problem = (
        "its OpenSSL does not say which CPU instructions it uses, and hiding them does not slow it"
    )
    fix = (
        "unset OPENSSL_ia32cap and OPENSSL_armcap, or name OpenSSL 3 with programs: {openssl: PATH}"
    )
    warning = Finding("warning", problem, fix, partial=True)
    return Inspection({"mask_control": outcome}, (warning,) if outcome == "no effect" else ())


def _prove(trial: Trial, host: Host, environment: Mapping[str, str]) -> None:
    facts = trial.facts[host.name]
    command = host.command(OPENSSL, "version", "-c", environment=environment)
    step = trial.steps["cpuinfo"] = _cpuinfo(host, command)
    control = facts.get("mask_control")
    if control is None and seen(step.stdout) is None:
        control = _control(host, facts, environment)
    trial.evidence |= {"mask_control": control, "openssl": facts["versions"][OPENSSL.name]}


@once_a_connection
def _cpuinfo(host: Host, command: str) -> Step:
    return Step(host.name, command, host.ask(command))


def _control(host: Host, facts: Facts, environment: Mapping[str, str]) -> str:
    flags = {*facts["crypto_instructions"], *facts["masked_instructions"]}
    if "aes" not in flags and facts["architecture"] in _ARCHITECTURES:
        return "nothing to mask"
    # A profile's own mask is lifted, so that there is something to compare with.
    lifted = [word for name in MASK for word in ("-u", name)]
    free, masked = (
        software.per_cpu_second(host, facts["programs"][OPENSSL.name], _CONTROL, tuple(words))
        for words in (
            lifted if "aes" in facts["masked_instructions"] else [],
            [f"{name}={bits}" for name, bits in environment.items()],
        )
    )
    slower = free.get("throughput", 0) > _TELLING * masked.get("throughput", 0) > 0
    return "slower" if slower else "no effect"
