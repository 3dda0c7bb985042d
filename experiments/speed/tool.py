"""One run of `openssl speed` on the device, with the evidence of what it had loaded."""

from collections.abc import Mapping, Sequence

from experiments import accelerators
from experiments.trial import Trial, Unsupported
from hosts.host import checked
from hosts.programs import OPENSSL

_UNKNOWN = ("unknown cipher", "unknown algorithm", "unknown message digest", "unknown option")
#: From OpenSSL 3.2, `rsa2048` times ten operations where two were asked for, key generation too.
_SLOWEST = 15


def run(
    trial: Trial,
    algorithm: str,
    arguments: Sequence[object],
    *,
    duration_s: int,
    operations: int = 1,
    accelerator: str = "none",
    processes: int = 1,
    environment: Mapping[str, str] | None = None,
) -> None:
    """`arguments` end the command line and select `algorithm`; it times that many `operations`."""
    with accelerators.using(trial, accelerator, algorithm) as setup:
        command = setup.host.command(
            OPENSSL,
            # Without -elapsed the divisor is CPU time, and an accelerator looks infinitely fast.
            *("speed", "-elapsed", "-mr", "-seconds", duration_s),
            *(["-multi", processes] if processes > 1 else []),
            *(["-engine", setup.engine] if setup.engine else []),
            *(setup.accelerator.options if setup.accelerator else ()),
            *arguments,
            environment=setup.environment | dict(environment or {}),
        )
        with setup.looking(after_s=duration_s / 2) as handle:
            step = trial.measure(
                "speed",
                setup.host,
                command,
                operations * duration_s,
                timeout_s=(_SLOWEST if algorithm.startswith("rsa") else 2 * operations) * duration_s
                + 30,
                check=False,
                handle=handle,
                sample_cpu=False,
            )
    if step.exit_status and accelerator == "none":
        if any(words in step.stderr.lower() for words in _UNKNOWN):
            version = trial.facts[trial.spec.name]["versions"]["openssl"]
            raise Unsupported(f"OpenSSL {version} cannot do this: {step.stderr.strip()[:200]}")
        checked(step)
