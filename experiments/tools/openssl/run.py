"""Runs `openssl speed` on the device, and records the evidence of what it had loaded."""

import math
import re
import shlex
from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import Any, Self

from pydantic import field_validator, model_validator

from experiments.definition import SettingsModel
from experiments.tools.openssl import accelerators, inspection
from experiments.tools.openssl.algorithms import ALGORITHMS, OPERATIONS, Algorithm, expected
from experiments.tools.openssl.read import SpeedFactors
from experiments.trial import Trial, Unsupported
from hosts.config.fields import WholeSeconds
from hosts.facts import version_at_least
from hosts.host import require_success
from hosts.programs import OPENSSL
from store.records import Step

_ALGORITHM_NAME = re.compile(r"[a-z0-9][a-z0-9_./-]{0,63}")
_REFUSAL = re.compile(r"unknown (cipher|algorithm|message digest|digest|option)", re.IGNORECASE)
#: The time limit for RSA, in timings. From OpenSSL 3.2, `rsa2048` times ten operations where two
#: were asked for, key generation too.
_MAX_RSA_TIMINGS = 15
#: Begins the lines that modules.sh adds to openssl's standard error.
_EVIDENCE_MARK = "@@"
_HINT = "List your own blocks under `points` to combine them otherwise"


class SpeedSettings(SpeedFactors, SettingsModel):
    """The settings of every experiment that runs `openssl speed`."""

    duration_s: WholeSeconds
    """How long each operation is timed. A signature trial times both signing and verifying, so it
    takes twice as long."""

    @model_validator(mode="before")
    @classmethod
    def _default_operation(cls, given: dict[str, Any]) -> dict[str, Any]:
        algorithm = expected(str(given.get("algorithm")).lower())
        return {"operation": OPERATIONS[algorithm.kind][0] if algorithm else None, **given}

    @field_validator("algorithm")
    @classmethod
    def _check_spelling(cls, given: str) -> str:
        """Refuse a known name with letters swapped. Of any other name, only a host can tell."""
        name = given.lower()
        if not _ALGORITHM_NAME.fullmatch(name):
            raise ValueError(f"{given[:100]!r} is no name of an algorithm")
        anagrams = [each for each in ALGORITHMS if sorted(each) == sorted(name)]
        if anagrams and name not in anagrams:
            raise ValueError(f"unknown algorithm {given!r}. Did you mean '{anagrams[0]}'?")
        return name

    @model_validator(mode="after")
    def _check_against_algorithm(self) -> Self:
        algorithm = expected(self.algorithm)
        if algorithm and (problem := _mismatch(self, algorithm)):
            raise ValueError(problem)
        return self


def _mismatch(point: SpeedSettings, algorithm: Algorithm) -> str:
    """Return why the point's operation or size does not suit the algorithm, or ""."""
    possible = OPERATIONS[algorithm.kind]
    if point.operation not in (None, *possible):
        only = " and ".join(possible)
        return f"{point.algorithm} has no operation {point.operation}, only {only}. {_HINT}"
    if bool(algorithm.rates) == (point.size is not None):
        return f"{point.algorithm} takes {'no' if point.size else 'a'} size. {_HINT}"
    if point.size and point.size % 16 and point.algorithm.endswith(("cbc", "ecb")):
        return f"{point.algorithm} needs a multiple of 16 bytes, not {point.size}"
    return ""


def measuring_s(point: SpeedSettings) -> int:
    """Return how long openssl will time the point, over all of the algorithm's operations."""
    if algorithm := expected(point.algorithm):
        return max(1, len(algorithm.rates)) * point.duration_s
    # Without a size, a name that only the host knows is a KEM or a signature, with three timings.
    return point.duration_s if point.size else 3 * point.duration_s


def measure(
    trial: Trial,
    point: SpeedSettings,
    *,
    processes: int = 1,
    async_jobs: int = 0,
    environment: Mapping[str, str] | None = None,
) -> None:
    """Run `openssl speed` as the step `speed`, with the point's accelerator."""
    version = trial.facts[trial.spec.name]["versions"]["openssl"]
    options: list[object] = ["-bytes", point.size] if point.size else []
    if point.operation == "decrypt":
        options.append("-decrypt")
    with accelerators.use(trial, point.accelerator, point.algorithm, program="speed") as setup:
        algorithm = _find_algorithm(setup, point, version)
        # Without -elapsed the divisor is CPU time, and an accelerator looks infinitely fast.
        arguments = ["speed", "-elapsed", "-mr", "-seconds", point.duration_s]
        if processes > 1:
            arguments += ["-multi", processes]
        if async_jobs:
            arguments += ["-async_jobs", async_jobs]
        if setup.engine:
            arguments += ["-engine", setup.engine]
        if setup.accelerator:
            arguments += setup.accelerator.options
            accelerators.record_software_speed(trial, trial.device, algorithm, options)
        arguments += [*options, *algorithm.arguments]
        variables = setup.environment | dict(environment or {})
        command = setup.host.command(OPENSSL, *arguments, environment=variables)
        step = _run_with_pause(setup, point, command, processes)
        # How many operations were timed depends on the version, and is none if it refused.
        timings = math.ceil(step.stderr.count("+DT") / processes)
        trial.measuring_s += timings * point.duration_s - measuring_s(point)
    if step.exit_status and not timings and _REFUSAL.search(step.stderr):
        hint = inspection.spelling_hint(setup.host, setup.environment, point.algorithm)
        error = step.stderr.strip().splitlines()[0][:200]
        cause = f"OpenSSL {version} cannot do this: {error}.{hint}"
        raise Unsupported(version_problem(algorithm, version) or cause)
    if point.accelerator == "none":
        require_success(step)


def _run_with_pause(
    setup: accelerators.Setup, point: SpeedSettings, command: str, processes: int
) -> Step:
    """Run the command, and record its modules as the step `loaded` while it waits between timings."""
    trial, host = setup.trial, setup.host
    pipe = host.path("speed.pipe")
    arguments = [pipe, str(processes), str(point.duration_s), setup.open_files_flag, setup.counter]
    script = setup.with_functions(f"run_with_pause {shlex.join(arguments)} {command}")
    total_s = measuring_s(point)
    is_rsa = point.algorithm.startswith("rsa")
    limit_s = 30 + (_MAX_RSA_TIMINGS * point.duration_s if is_rsa else 4 * total_s)
    step = trial.measure(
        "speed", host, script, total_s, timeout_s=limit_s, check=False, sample_cpu=False
    )
    evidence, stderr = "", ""
    for line in step.stderr.splitlines(keepends=True):
        if line.startswith(_EVIDENCE_MARK):
            evidence += line.removeprefix(_EVIDENCE_MARK)
        else:
            stderr += line
    trial.steps["loaded"] = Step(host.name, script, evidence)
    trial.steps["speed"] = replace(step, command=command, stderr=stderr)
    return trial.steps["speed"]


def _find_algorithm(setup: accelerators.Setup, point: SpeedSettings, version: str) -> Algorithm:
    """Return the point's algorithm on this host. One that the reader cannot know is recorded."""
    algorithm = inspection.find_algorithm(setup.host, setup.environment, point.algorithm)
    if algorithm is None:
        hint = inspection.spelling_hint(setup.host, setup.environment, point.algorithm)
        raise Unsupported(f"OpenSSL {version} has no algorithm {point.algorithm}.{hint}")
    if problem := _mismatch(point, algorithm):
        raise Unsupported(problem)
    if point.algorithm not in ALGORITHMS:
        setup.trial.evidence["algorithm"] = asdict(algorithm)
    return algorithm


def version_problem(algorithm: Algorithm, version: str) -> str:
    """Return why this version of OpenSSL is too old for the algorithm, or ""."""
    if version_at_least(version, *map(int, algorithm.since.split("."))):
        return ""
    fix = "name a newer one with programs: {openssl: PATH}"
    return f"needs OpenSSL {algorithm.since}, not {version}; {fix}"
