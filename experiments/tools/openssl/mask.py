"""Runs AES with or without the CPU's instructions, and gathers the evidence of which it was."""

from collections.abc import Mapping

from experiments.definition import Finding, Inspection
from experiments.tools.openssl.instructions import MASK, seen
from experiments.trial import Trial, Unsupported
from hosts.facts import Facts
from hosts.host import Host
from hosts.programs import OPENSSL
from parsers import ParseError, openssl_speed

#: The instructions make AES-GCM 5 to 20 times as fast.
_TELLING = 2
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
    command = trial.device.command(OPENSSL, "version", "-c", environment=environment)
    trial.run("cpuinfo", trial.device, command, check=False)
    trial.evidence["mask_control"] = facts.get("mask_control")
    return environment


def inspect(host: Host, facts: Facts) -> Inspection:
    """Before 3.0 OpenSSL does not say what it sees, so the proof is the mask's effect on its speed."""
    if seen(host.ask(host.command(OPENSSL, "version", "-c"))) is not None:
        return Inspection()
    flags = {*facts["crypto_instructions"], *facts["masked_instructions"]}
    if "aes" not in flags and facts["architecture"] in _ARCHITECTURES:
        return Inspection({"mask_control": "nothing to mask"})
    # A profile's own mask is lifted, so that there is something to compare with.
    lifted = (
        [word for name in MASK for word in ("-u", name)]
        if "aes" in facts["masked_instructions"]
        else []
    )
    free, masked = (
        _speed(host, facts, words)
        for words in (lifted, [f"{name}={bits}" for name, bits in MASK.items()])
    )
    if free > _TELLING * masked > 0:
        return Inspection({"mask_control": "slower"})
    problem = (
        "its OpenSSL does not say which CPU instructions it uses, and hiding them does not slow it"
    )
    fix = (
        "unset OPENSSL_ia32cap and OPENSSL_armcap, or name OpenSSL 3 with programs: {openssl: PATH}"
    )
    return Inspection(
        {"mask_control": "no effect"}, (Finding("warning", problem, fix, partial=True),)
    )


def _speed(host: Host, facts: Facts, variables: list[str]) -> float:
    """Bytes for each second of CPU time, which other load hardly changes. 0 if it cannot be had."""
    openssl = [facts["programs"]["openssl"], "speed", "-mr", "-seconds", 1, "-bytes", 16384]
    command = host.command_at(
        "env", *variables, "OPENSSL_CONF=/dev/null", *openssl, "-evp", "aes-256-gcm"
    )
    try:
        return openssl_speed.parse(host.ask(command))[0].value
    except ParseError:
        return 0
