"""One run of `openssl speed` on the device, with the evidence of what it had loaded."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import field_validator, model_validator

from experiments.tools.openssl import accelerators
from experiments.tools.openssl.algorithms import ALGORITHMS, OPERATIONS
from experiments.trial import Trial, Unsupported
from hosts.config.fields import Name, Size, WholeSeconds
from hosts.config.yamlfile import Model
from hosts.facts import at_least
from hosts.host import checked
from hosts.programs import OPENSSL
from store.errors import unknown

_UNKNOWN = ("unknown cipher", "unknown algorithm", "unknown message digest", "unknown option")
#: From OpenSSL 3.2, `rsa2048` times ten operations where two were asked for, key generation too.
_SLOWEST = 15
_HINT = "List your own blocks under `points` to combine them otherwise"


class Work(Model):
    """The settings of every experiment that runs this tool."""

    algorithm: str
    operation: str
    size: Size | None = None
    accelerator: Name = "all"
    #: For each operation: a signature trial takes twice this.
    duration_s: WholeSeconds

    @model_validator(mode="before")
    @classmethod
    def _default_operation(cls, given: dict[str, Any]) -> dict[str, Any]:
        algorithm = ALGORITHMS.get(str(given.get("algorithm")).lower())
        return {"operation": OPERATIONS[algorithm.kind][0] if algorithm else "", **given}

    @field_validator("algorithm")
    @classmethod
    def _known(cls, name: str) -> str:
        if name.lower() not in ALGORITHMS:
            raise ValueError(unknown("algorithm", name, ALGORITHMS))
        return name.lower()

    @model_validator(mode="after")
    def _fits_algorithm(self) -> Self:
        algorithm = ALGORITHMS[self.algorithm]
        if self.operation not in (possible := OPERATIONS[algorithm.kind]):
            raise ValueError(
                f"{self.algorithm} has no operation {self.operation}, only {' and '.join(possible)}. {_HINT}"
            )
        if bool(algorithm.rates) == (self.size is not None):
            raise ValueError(f"{self.algorithm} takes {'no' if self.size else 'a'} size. {_HINT}")
        if self.size and self.size % 16 and self.algorithm.endswith("cbc"):
            raise ValueError(f"{self.algorithm} needs a multiple of 16 bytes, not {self.size}")
        return self


def measuring_s(work: Work) -> int:
    return (len(ALGORITHMS[work.algorithm].rates) or 1) * work.duration_s


def run(
    trial: Trial,
    work: Work,
    *,
    processes: int = 1,
    async_jobs: int = 0,
    environment: Mapping[str, str] | None = None,
) -> None:
    with accelerators.using(trial, work.accelerator, work.algorithm) as setup:
        command = setup.host.command(
            OPENSSL,
            # Without -elapsed the divisor is CPU time, and an accelerator looks infinitely fast.
            *("speed", "-elapsed", "-mr", "-seconds", work.duration_s),
            *(["-multi", processes] if processes > 1 else []),
            *(["-async_jobs", async_jobs] if async_jobs else []),
            *(["-engine", setup.engine] if setup.engine else []),
            *(setup.accelerator.options if setup.accelerator else ()),
            *(["-bytes", work.size] if work.size else []),
            *(["-decrypt"] if work.operation == "decrypt" else []),
            *ALGORITHMS[work.algorithm].arguments,
            environment=setup.environment | dict(environment or {}),
        )
        longest_s = (
            _SLOWEST * work.duration_s
            if work.algorithm.startswith("rsa")
            else 4 * measuring_s(work)
        )
        with setup.looking(after_s=work.duration_s / 2) as handle:
            step = trial.measure(
                "speed",
                setup.host,
                command,
                measuring_s(work),
                timeout_s=longest_s + 30,
                check=False,
                handle=handle,
                sample_cpu=False,
            )
    # How many operations were timed depends on the version, and is none if it refused.
    timed = -(-step.stderr.count("+DT") // processes)
    trial.measuring_s += timed * work.duration_s - measuring_s(work)
    if step.exit_status and work.accelerator == "none":
        if any(words in step.stderr.lower() for words in _UNKNOWN):
            version = trial.facts[trial.spec.name]["versions"]["openssl"]
            said = f"OpenSSL {version} cannot do this: {step.stderr.strip()[:200]}"
            raise Unsupported(too_old(work.algorithm, version) or said)
        checked(step)


def too_old(algorithm: str, version: str) -> str:
    """Why this version lacks the algorithm, or ""."""
    since = ALGORITHMS[algorithm].since
    if at_least(version, *map(int, since.split("."))):
        return ""
    return (
        f"needs OpenSSL {since}, not {version}; name a newer one with programs: {{openssl: PATH}}"
    )
