"""The readiness checks that no experiment owns: those of one host.

They change nothing. A finding that is no warning keeps an experiment from running there.
"""

import re
import shlex
from collections.abc import Iterator
from fnmatch import fnmatchcase

from experiments.definition import Finding, Inspection, Needs
from hosts import network
from hosts.config.fields import cpu_set
from hosts.errors import Refused
from hosts.facts import MAX_FACT_LENGTH, Facts, ask_batch, cached_per_connection
from hosts.host import Host
from hosts.programs import Program
from nicbench.readiness import packages

#: NGINX's log of a long trial can take this much.
_MIN_FREE_MIB = 200


def report_missing(
    host: Host, missing: list[Program], provision_command: str, *, fixed_image: bool
) -> Iterator[Finding]:
    """Yield the findings for programs that a host lacks, each with how to install it.

    With `fixed_image` the host is the emulated Arm card, where nothing can be installed.
    """
    given_paths = host.spec.entry.programs
    for program in missing:
        if program.name in given_paths:
            problem = f"this host has no program at {given_paths[program.name]}"
            yield Finding("failed", problem, f"correct programs.{program.name} in the inventory")
    if absent := [program for program in missing if program.name not in given_paths]:
        if fixed_image:
            fix = "leave this experiment out, since nothing can be installed on the emulated card"
        else:
            fix = _install_advice(host, absent, provision_command)
        names = ", ".join(program.name for program in absent)
        yield Finding("unsupported", f"not installed: {names}", fix)


def _install_advice(host: Host, programs: list[Program], provision_command: str) -> str:
    manager = packages.find_manager(host.ask)
    if manager and all(packages.providing(program, manager) for program in programs):
        names = {name for program in programs for name in packages.providing(program, manager)}
        advice = (
            f"run `{provision_command}`, which starts no service. Or install by hand on "
            f"{host.name}: {packages.install_command(manager, sorted(names))}"
        )
    else:
        advice = "install it by hand, and give its path under `programs` if it is not on the PATH"
    return advice + "".join(f" ({program.otherwise})" for program in programs if program.otherwise)


def check_settings(host: Host, facts: Facts) -> Iterator[Finding]:
    """Check that the host can meet its `workdir` and `cpus`, and that its CPU clock is steady."""
    entry = host.spec.entry
    scripts = {
        "writable": f"[ -d {entry.workdir} ] && [ -w {entry.workdir} ] && echo yes",
        "free_kib": f"df -Pk {entry.workdir} | awk 'NR == 2 {{ print $4 }}'",
    }
    if "taskset" in facts["programs"]:
        allowed_cpus = "sed -n 's/^Cpus_allowed_list:[[:space:]]*//p' /proc/self/status"
        scripts |= {"unpinned": allowed_cpus, "pinned": f"taskset -c {entry.cpus} {allowed_cpus}"}
    output = ask_batch(host, scripts)

    fix = "set `workdir` in the inventory to another folder"
    if not output["writable"]:
        yield Finding("failed", f"{entry.workdir} is not a folder that nicbench can write to", fix)
    elif output["free_kib"].isdecimal():
        free_mib = int(output["free_kib"]) // 1024
        if free_mib < _MIN_FREE_MIB:
            problem = (
                f"{entry.workdir} has only {free_mib} MiB free, "
                f"and a trial may need {_MIN_FREE_MIB}"
            )
            yield Finding("warning" if free_mib else "failed", problem, fix)
    # taskset takes a list of which only a part exists, and says nothing.
    if entry.cpus and "pinned" in output and cpu_set(output["pinned"]) != cpu_set(entry.cpus):
        problem = f"cannot pin to the CPUs {entry.cpus}: it offers {output['unpinned']}"
        yield Finding("failed", problem, "correct `cpus` in the inventory")
    if facts["governor"] not in ("performance", "none"):
        yield Finding(
            "warning",
            f"the CPU governor is {facts['governor']}, so the clock will vary",
            "echo performance | sudo tee /sys/devices/system/cpu/cpu*/cpufreq/scaling_governor",
        )


def root_problem(host: Host) -> str | None:
    """Return why we cannot become root on the host, or None if we can."""
    try:
        _ = host.root
    except Refused as error:
        return error.problem
    return None


def check_root_and_ports(host: Host, needs: Needs) -> Iterator[Finding]:
    """Check that an experiment gets root if it needs it, and can listen on its ports."""
    if needs.root and (problem := root_problem(host)):
        yield Finding("failed" if host.spec.entry.sudo else "unsupported", problem)
    for port in needs.ports:
        number = port.on(host.spec)
        fix = f"choose another in the inventory: ports: {{{port.name}: NUMBER}}"
        if number in network.taken_ports(host, port.protocol):
            yield Finding("failed", f"{port.protocol} port {number} is in use", fix)
        elif number != port.default and not needs.root and number < network.lowest_port(host):
            yield Finding("failed", f"only root may listen on port {number}", fix)


@cached_per_connection
def run_profile_checks(host: Host) -> Inspection:
    """Run the checks of the host's profile. The facts are the outputs of those that are `recorded`."""
    findings = []
    recorded = {}
    for name, check in host.spec.profile.checks.items():
        try:
            output = (host.root if check.root else host).ask(check.command).strip()
        except Refused as error:
            findings.append(Finding("warning", f"its {name} was not checked: {error.problem}"))
            continue
        if check.recorded:
            recorded[name] = output[:MAX_FACT_LENGTH]
        if not re.search(check.expect, output):
            findings.append(
                Finding("failed" if check.blocks else "warning", check.problem, check.fix)
            )
    return Inspection(recorded, tuple(findings))


def check_interface(host: Host) -> Inspection:
    """Check that the host's `address` is on an interface that is up, and meant for test traffic."""
    interface = network.data_interface(host)
    fix = "set `address` to that of the data interface, as `ip addr` shows it there"
    if interface is None:
        return Inspection(findings=(Finding("failed", f"no interface has {host.address}", fix),))
    findings = []
    where = f"{host.address} is on {interface.name}"
    management = host.spec.profile.management_interfaces
    if any(fnmatchcase(interface.name, pattern) for pattern in management):
        findings.append(Finding("failed", f"{where}, a management link", fix))
    elif not interface.up:
        fix = f"check its cable, and there: sudo ip link set {shlex.quote(interface.name)} up"
        findings.append(Finding("failed", f"{where}, which is down", fix))
    elif interface.carries_ssh:
        findings.append(Finding("warning", f"{where}, which also carries SSH", fix))
    facts = {"interface": interface.name, "link_bit_s": interface.link_bit_s, "mtu": interface.mtu}
    return Inspection(facts, tuple(findings))
