"""The readiness checks that hold for a host whatever the experiment. They change nothing."""

import re
import shlex
from collections.abc import Iterator

from experiments.definition import Finding, Inspection
from hosts import facts as host_facts
from hosts.config.fields import cpu_set
from hosts.errors import Refused
from hosts.facts import Facts, once_a_connection
from hosts.host import Host
from hosts.programs import Program
from nicbench.readiness import packages

#: NGINX's log of a long trial can take this much.
_ROOM_MIB = 200


def missing(
    host: Host, programs: list[Program], provision: list[str], in_image: bool = False
) -> Iterator[Finding]:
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
    fix += "".join(f" ({each.otherwise})" for each in absent if each.otherwise)
    if in_image:
        fix = "none: the emulated card's image is fixed, and does not have it"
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
            findings.append(Finding("warning", f"its {name} was not checked: {error.problem}"))
            continue
        if check.recorded:
            recorded[name] = said[:2000]
        if not re.search(check.expect, said):
            effect = "failed" if check.blocks else "warning"
            findings.append(Finding(effect, check.problem, check.fix))  # type: ignore[arg-type]
    return Inspection(recorded, tuple(findings))
