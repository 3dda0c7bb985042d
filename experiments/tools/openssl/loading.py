"""Whether a profile's accelerators load on a host. It changes nothing."""

import re
from collections.abc import Iterator

from experiments.definition import Finding
from hosts.config.profile import Accelerator
from hosts.errors import Refused
from hosts.facts import once_a_connection, sections
from hosts.host import Host
from hosts.programs import OPENSSL


@once_a_connection
def accelerators(host: Host) -> dict[str, str]:
    """For each accelerator of the profile, why it does not load; nothing if it does."""
    offered = host.spec.profile.accelerators
    if not offered or not host.find(OPENSSL):
        return {}
    return {name: _load_problem(host, accelerator) for name, accelerator in offered.items()}


def unusable_accelerators(host: Host) -> Iterator[Finding]:
    for name, problem in accelerators(host).items():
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
    said = sections(
        host, {"load": f"{load} 2>&1; echo $?", "counter": accelerator.evidence.counter or "echo 0"}
    )
    output, _, status = said["load"].rpartition("\n")
    if status != "0" or "[ unavailable ]" in output:
        return f"does not load ({complaint(output)})"
    if not said["counter"].isdecimal():
        return "loads, but its counter gives no number, so its use cannot be proven"
    return ""


def complaint(output: str) -> str:
    """The gist of OpenSSL's errors, without the thread ids that differ on each run."""
    files = re.findall(r"filename\([^)]*\): ([^\n)]*)", output)
    reasons = re.findall(r":error:\w+:[^:\n]*:[^:\n]*:([^:\n]*)", output)
    return " ".join([*files, *reasons, output][0].split())[:200] or "OpenSSL said nothing"
