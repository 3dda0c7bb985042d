"""The readiness checks that hold for a host whatever the experiment. They change nothing."""

import functools
import re
import shlex
from collections.abc import Iterator

from experiments.definition import Facts, Finding, Inspection
from hosts import facts as host_facts
from hosts import packages
from hosts.errors import Refused
from hosts.fields import cpu_set
from hosts.host import Host
from hosts.profile import Accelerator
from hosts.programs import OPENSSL, Program

#: NGINX's log of a long trial can take this much.
_ROOM_MIB = 200
#: Vendors' tools can take seconds, and every experiment asks again.
once_a_connection = functools.lru_cache(maxsize=512)


def missing(host: Host, programs: list[Program], provision: list[str]) -> Iterator[Finding]:
    """`provision` are the arguments with which that command would install them."""
    named = host.spec.entry.programs
    for program in programs:
        if program.name in named:
            problem = f"{named[program.name]} is not a program there"
            yield Finding("failed", problem, f"correct programs.{program.name} in the inventory")
    absent = [program for program in programs if program.name not in named]
    if not absent:
        return
    manager = packages.manager(host.ask)
    names = sorted({name for program in absent for name in packages.of(program, manager)})
    fix = "install it by hand, and give its path under `programs` if it is not on the PATH"
    if manager and all(packages.of(program, manager) for program in absent):
        fix = (
            f"nicbench provision {shlex.join(provision)}; or on {host.name}, where that may also "
            f"start a service: {packages.by_hand(manager, names)}"
        )
    yield Finding("unsupported", f"not installed: {', '.join(each.name for each in absent)}", fix)


def settings(host: Host, facts: Facts) -> Iterator[Finding]:
    """What the inventory says of the host, held against the host, and its CPU governor."""
    entry = host.spec.entry
    scripts = {
        "writable": f"[ -d {entry.workdir} ] && [ -w {entry.workdir} ] && echo yes",
        "free_kib": f"df -Pk {entry.workdir} | awk 'NR == 2 {{ print $4 }}'",
    }
    if "taskset" in facts["programs"]:
        allowed = "sed -n 's/^Cpus_allowed_list:[[:space:]]*//p' /proc/self/status"
        scripts |= {"usual": allowed, "pinned": f"taskset -c {entry.cpus} {allowed}"}
    said = host_facts.sections(host, scripts)
    elsewhere = "set `workdir` in the inventory to another folder"
    if not said["writable"]:
        yield Finding("failed", f"{entry.workdir} is not a folder that we can write to", elsewhere)
    elif said["free_kib"].isdecimal() and (free_mib := int(said["free_kib"]) >> 10) < _ROOM_MIB:
        problem = f"{entry.workdir} has only {free_mib} MiB free, and a trial may need {_ROOM_MIB}"
        yield Finding("warning" if free_mib else "failed", problem, elsewhere)
    # taskset takes a list of which only a part exists, and says nothing.
    if entry.cpus and "pinned" in said and cpu_set(said["pinned"]) != cpu_set(entry.cpus):
        problem = f"cannot pin to the CPUs {entry.cpus}: it offers {said['usual']}"
        yield Finding("failed", problem, "correct `cpus` in the inventory")
    if facts["governor"] not in ("performance", "none"):
        yield Finding(
            "warning",
            f"the CPU governor is {facts['governor']}, so the clock will vary",
            "echo performance | sudo tee /sys/devices/system/cpu/cpu*/cpufreq/scaling_governor",
        )


@once_a_connection
def profile(host: Host) -> Inspection:
    """The profile's own checks. The facts are the outputs of those that are `recorded`."""
    findings, recorded = [], {}
    for name, check in host.spec.profile.checks.items():
        try:
            said = (host.root if check.root else host).ask(check.command).strip()
        except Refused as error:
            findings.append(
                Finding("warning", f"its {name} was not checked: {reason(host, error)}")
            )
            continue
        if check.recorded:
            recorded[name] = said[:2000]
        if not re.search(check.expect, said):
            effect = "failed" if check.blocks else "warning"
            findings.append(Finding(effect, check.problem, check.fix))  # type: ignore[arg-type]
    return Inspection(recorded, tuple(findings))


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
        return f"cannot be used: {reason(host, error).rstrip('.')}"
    arguments = ["engine", "-tt", accelerator.engine]
    if accelerator.provider:
        arguments = ["list", "-providers", "-provider", accelerator.provider]
    environment = accelerator.environment | {"OPENSSL_CONF": "/dev/null"}
    load = host.command(OPENSSL, *arguments, environment=environment)
    said = host_facts.sections(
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


def reason(host: Host, error: Exception) -> str:
    return str(error).removeprefix(f"{host.name}: ")
