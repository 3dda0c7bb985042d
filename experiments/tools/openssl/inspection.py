"""Asks a host's OpenSSL which accelerators load, which algorithms it has, and how fast they are."""

import difflib
import re
from collections.abc import Iterator, Mapping

from experiments.definition import Finding
from experiments.tools.openssl.algorithms import ALGORITHMS, Algorithm, Kind, expected, of_kind
from hosts.config.profile import Accelerator
from hosts.errors import Refused
from hosts.facts import ask_batch, cached_per_connection
from hosts.host import Host
from hosts.programs import OPENSSL
from parsers import ParseError, openssl_speed

#: The options of `openssl list`. Where a name is on two lists, as RSA is, the earlier wins.
_LIST_OPTIONS: dict[Kind, str] = {
    "cipher": "-cipher-algorithms",
    "hash": "-digest-algorithms",
    "kem": "-kem-algorithms",
    "signature": "-signature-algorithms",
}
#: From OpenSSL 3.2, RSA is timed ten times, and a large key is made.
_SPEED_TIMEOUT_S = 120


@cached_per_connection
def load_problems(host: Host) -> dict[str, str]:
    """Return why each accelerator of the host's profile does not load, or "" for one that does."""
    offered = host.spec.profile.accelerators
    if not offered or not host.find(OPENSSL):
        return {}
    return {name: _load_problem(host, accelerator) for name, accelerator in offered.items()}


def unusable_accelerators(host: Host) -> Iterator[Finding]:
    """Yield a warning for each accelerator that is measured by default and does not load."""
    for name, problem in load_problems(host).items():
        if problem and host.spec.profile.accelerators[name].by_default:
            fix = "mend its installation or its profile, or set `accelerator: none` in your sweeps"
            yield Finding("warning", f"the accelerator {name} {problem}", fix, partial=True)


def _load_problem(host: Host, accelerator: Accelerator) -> str:
    try:
        host = host.root if accelerator.root else host
    except Refused as error:
        return f"cannot be used: {error.problem.rstrip('.')}"
    arguments = ["engine", "-tt", accelerator.engine]
    if accelerator.provider:
        arguments = ["list", "-providers", "-provider", accelerator.provider]
    environment = accelerator.environment | {"OPENSSL_CONF": "/dev/null"}
    load = host.command(OPENSSL, *arguments, environment=environment)
    outputs = ask_batch(
        host, {"load": f"{load} 2>&1; echo $?", "counter": accelerator.evidence.counter or "echo 0"}
    )
    output, _, status = outputs["load"].rpartition("\n")
    if status != "0" or "[ unavailable ]" in output:
        return f"does not load ({error_summary(output)})"
    if not outputs["counter"].isdecimal():
        return "loads, but its counter gives no number, so its use cannot be proven"
    return ""


def error_summary(output: str) -> str:
    """Return the gist of OpenSSL's errors, without the thread ids that differ on each run."""
    files = re.findall(r"filename\([^)]*\): ([^\n)]*)", output)
    reasons = re.findall(r":error:\w+:[^:\n]*:[^:\n]*:([^:\n]*)", output)
    most_specific = (files or reasons or [output])[0]
    return " ".join(most_specific.split())[:200] or "OpenSSL said nothing"


def find_algorithm(host: Host, environment: Mapping[str, str], name: str) -> Algorithm | None:
    """Return the host's algorithm of this name. A provider in `environment` is asked too."""
    if name in ALGORITHMS:
        return ALGORITHMS[name]
    # 1.1.1 does not list every name that it takes, and no version lists the MACs as we name them.
    return _listed_algorithms(host, tuple(environment.items())).get(name) or expected(name)


def spelling_hint(host: Host, environment: Mapping[str, str], name: str) -> str:
    """Return a sentence that suggests the host's nearest algorithm, to end a message with, or ""."""
    names = {*ALGORITHMS, *_listed_algorithms(host, tuple(environment.items()))}
    if name in names:
        return ""
    found = difflib.get_close_matches(name, sorted(names), n=1, cutoff=0.7)
    return f" Did you mean '{found[0]}'?" if found else ""


@cached_per_connection
def _listed_algorithms(host: Host, variables: tuple[tuple[str, str], ...]) -> dict[str, Algorithm]:
    commands = {
        str(kind): host.command(OPENSSL, "list", option, environment=dict(variables))
        for kind, option in _LIST_OPTIONS.items()
    }
    listings = ask_batch(host, commands)
    found: dict[str, Algorithm] = {}
    for kind in _LIST_OPTIONS:
        # "{ OID, name, alias } @ provider" from 3.0, after names that no provider may have, and
        # "alias => name" before.
        for line in listings[kind].rpartition("Provided:")[2].splitlines():
            for name in re.findall(r"(?<![\w.-])[A-Za-z][\w./-]*", line.partition("@")[0]):
                found.setdefault(name.lower(), of_kind(kind, name))
    return found


@cached_per_connection
def software_speed(
    host: Host, openssl: str, arguments: tuple[str, ...], variables: tuple[str, ...] = ()
) -> dict[str, float]:
    """Return what software does in a CPU second, by metric, or nothing if that cannot be had.

    Other load hardly changes it, so it is the yardstick for a mask's effect and an accelerator's
    gain. `variables` are arguments of `env`.
    """
    speed = [openssl, "speed", "-mr", "-seconds", 1, *arguments]
    command = host.command_at("env", *variables, "OPENSSL_CONF=/dev/null", *speed)
    try:
        values = openssl_speed.parse(host.ask(f"{command} 2>&1", _SPEED_TIMEOUT_S))
    except ParseError:
        return {}
    return {value.metric: value.value for value in values}
