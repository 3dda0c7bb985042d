"""One run of `openssl speed` on the device, with the evidence of what it had loaded."""

import re
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any, Self

from pydantic import field_validator, model_validator

from experiments.tools.openssl import accelerators, looking, offered, software
from experiments.tools.openssl.algorithms import ALGORITHMS, OPERATIONS, Algorithm, expected
from experiments.trial import Trial, Unsupported
from hosts.config.fields import Name, Size, WholeSeconds
from hosts.config.yamlfile import Model
from hosts.facts import at_least
from hosts.host import checked
from hosts.programs import OPENSSL

_NAME = re.compile(r"[a-z0-9][a-z0-9_./-]{0,63}")
_UNKNOWN = re.compile(r"unknown (cipher|algorithm|message digest|digest|option)", re.IGNORECASE)
#: From OpenSSL 3.2, `rsa2048` times ten operations where two were asked for, key generation too.
_SLOWEST = 15
_HINT = "List your own blocks under `points` to combine them otherwise"


class Work(Model):
    """The settings of every experiment that runs this tool."""

    algorithm: str
    """Any that the device's OpenSSL offers."""
    operation: str | None = None
    """For a cipher, `encrypt` or `decrypt`. By default the first that the algorithm has."""
    size: Size | None = None
    """Bytes in a message. Not for public-key algorithms."""
    accelerator: Name = "all"
    """`none` is software; `all` is software and each of the profile's that does the algorithm."""
    duration_s: WholeSeconds
    """For each operation: a signature trial takes twice this."""

    @model_validator(mode="before")
    @classmethod
    def _default_operation(cls, given: dict[str, Any]) -> dict[str, Any]:
        algorithm = expected(str(given.get("algorithm")).lower())
        return {"operation": OPERATIONS[algorithm.kind][0] if algorithm else None, **given}

    @field_validator("algorithm")
    @classmethod
    def _named(cls, given: str) -> str:
        """Only a host can say that a name is none of its own, unless letters have changed places."""
        name = given.lower()
        if not _NAME.fullmatch(name):
            raise ValueError(f"{given[:100]!r} is no name of an algorithm")
        meant = [each for each in ALGORITHMS if sorted(each) == sorted(name)]
        if meant and name not in meant:
            raise ValueError(f"unknown algorithm {given!r}. Did you mean '{meant[0]}'?")
        return name

    @model_validator(mode="after")
    def _fits_algorithm(self) -> Self:
        algorithm = expected(self.algorithm)
        if algorithm and (problem := _misfit(self, algorithm)):
            raise ValueError(problem)
        return self


def _misfit(work: Work, algorithm: Algorithm) -> str:
    possible = OPERATIONS[algorithm.kind]
    if work.operation not in (None, *possible):
        only = " and ".join(possible)
        return f"{work.algorithm} has no operation {work.operation}, only {only}. {_HINT}"
    if bool(algorithm.rates) == (work.size is not None):
        return f"{work.algorithm} takes {'no' if work.size else 'a'} size. {_HINT}"
    if work.size and work.size % 16 and work.algorithm.endswith(("cbc", "ecb")):
        return f"{work.algorithm} needs a multiple of 16 bytes, not {work.size}"
    return ""


def measuring_s(work: Work) -> int:
    algorithm = expected(work.algorithm)
    # Without a size, a name that only the host knows is a KEM or a signature, with three timings.
    timings = len(algorithm.rates) if algorithm else 0 if work.size else 3
    return (timings or 1) * work.duration_s


def run(
    trial: Trial,
    work: Work,
    *,
    processes: int = 1,
    async_jobs: int = 0,
    environment: Mapping[str, str] | None = None,
) -> None:
    version = trial.facts[trial.spec.name]["versions"]["openssl"]
    options = [
        *(["-bytes", work.size] if work.size else []),
        *(["-decrypt"] if work.operation == "decrypt" else []),
    ]
    with accelerators.using(trial, work.accelerator, work.algorithm, use="speed") as setup:
        algorithm = _algorithm(setup, work, version)
        if setup.accelerator:
            software.note(trial, trial.device, algorithm, options)
        command = setup.host.command(
            OPENSSL,
            # Without -elapsed the divisor is CPU time, and an accelerator looks infinitely fast.
            *("speed", "-elapsed", "-mr", "-seconds", work.duration_s),
            *(["-multi", processes] if processes > 1 else []),
            *(["-async_jobs", async_jobs] if async_jobs else []),
            *(["-engine", setup.engine] if setup.engine else []),
            *(setup.accelerator.options if setup.accelerator else ()),
            *options,
            *algorithm.arguments,
            environment=setup.environment | dict(environment or {}),
        )
        rsa = work.algorithm.startswith("rsa")
        step = looking.held_speed(
            trial,
            setup.host,
            command,
            processes=processes,
            each_s=work.duration_s,
            total_s=measuring_s(work),
            timeout_s=30 + (_SLOWEST * work.duration_s if rsa else 4 * measuring_s(work)),
            counter=(setup.accelerator and setup.accelerator.evidence.counter) or "",
        )
        # How many operations were timed depends on the version, and is none if it refused.
        timed = -(-step.stderr.count("+DT") // processes)
        trial.measuring_s += timed * work.duration_s - measuring_s(work)
    if step.exit_status and not timed and _UNKNOWN.search(step.stderr):
        hint = offered.nearest(setup.host, setup.environment, work.algorithm)
        said = step.stderr.strip().splitlines()[0][:200]
        cause = f"OpenSSL {version} cannot do this: {said}.{hint}"
        raise Unsupported(_too_old(algorithm, version) or cause)
    if work.accelerator == "none":
        checked(step)


def _algorithm(setup: accelerators.Setup, work: Work, version: str) -> Algorithm:
    algorithm = offered.find(setup.host, setup.environment, work.algorithm)
    if algorithm is None:
        hint = offered.nearest(setup.host, setup.environment, work.algorithm)
        raise Unsupported(f"OpenSSL {version} has no algorithm {work.algorithm}.{hint}")
    if problem := _misfit(work, algorithm):
        raise Unsupported(problem)
    if work.algorithm not in ALGORITHMS:
        setup.trial.evidence["algorithm"] = asdict(algorithm)
    return algorithm


def too_old(algorithm: str, version: str) -> str:
    """Why this version lacks the algorithm, or ""."""
    return _too_old(ALGORITHMS[algorithm], version)


def _too_old(algorithm: Algorithm, version: str) -> str:
    if at_least(version, *map(int, algorithm.since.split("."))):
        return ""
    fix = "name a newer one with programs: {openssl: PATH}"
    return f"needs OpenSSL {algorithm.since}, not {version}; {fix}"
