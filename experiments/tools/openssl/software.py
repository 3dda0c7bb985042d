"""What software does in a CPU second: the measure for a mask's effect and an accelerator's gain."""

from collections.abc import Sequence

from experiments.tools.openssl.algorithms import Algorithm
from experiments.trial import Trial
from hosts.facts import once_a_connection
from hosts.host import Host
from hosts.programs import OPENSSL
from parsers import ParseError, openssl_speed

#: From OpenSSL 3.2, RSA is timed ten times, and a large key is made.
_TIMEOUT_S = 120


def note(trial: Trial, host: Host, algorithm: Algorithm, options: Sequence[object] = ()) -> None:
    if path := trial.facts[host.name]["programs"].get(OPENSSL.name):
        words = tuple(map(str, [*options, *algorithm.arguments]))
        trial.evidence["software_per_cpu_s"] = per_cpu_second(host, path, words)


@once_a_connection
def per_cpu_second(
    host: Host, openssl: str, arguments: tuple[str, ...], variables: tuple[str, ...] = ()
) -> dict[str, float]:
    """By metric; empty if it cannot be had. Other load hardly changes it. `variables` go to `env`."""
    speed = [openssl, "speed", "-mr", "-seconds", 1, *arguments]
    command = host.command_at("env", *variables, "OPENSSL_CONF=/dev/null", *speed)
    try:
        values = openssl_speed.parse(host.ask(f"{command} 2>&1", _TIMEOUT_S))
    except ParseError:
        return {}
    return {value.metric: value.value for value in values}
