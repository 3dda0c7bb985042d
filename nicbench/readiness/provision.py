"""`nicbench provision`: finding and installing the packages that each machine lacks."""

import functools
import os
import shutil
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace

from experiments import registry
from hosts.config.inventory import HostSpec, Inventory
from hosts.errors import HostError, InUse
from hosts.lab import lab
from hosts.programs import BASICS, Program, locate
from hosts.ssh.lease import Holder
from hosts.testbed import Testbed, in_parallel
from nicbench.readiness import packages, site_checks
from nicbench.readiness.packages import Ask, Manager
from store import status_line
from store.errors import UserError, printable

#: Takes a machine's name, and returns what runs scripts there as root.
_BecomeRoot = Callable[[str], Ask]


@dataclass(frozen=True)
class InstallPlan:
    """The packages to install on one machine."""

    machine: str
    manager: Manager | None = None
    packages: list[str] = field(default_factory=list)
    #: What installing cannot put right.
    problems: list[str] = field(default_factory=list)
    #: The programs that the packages are for.
    programs: list[Program] = field(default_factory=list)


def provision(
    inventory: Inventory,
    experiments: Sequence[str],
    extra_packages: Sequence[str],
    say: Callable[[str], None],
    confirm: Callable[[], bool],
) -> bool:
    """Say what is missing, and install it if `confirm` agrees. Return whether anything was missing."""
    for name in extra_packages:
        if not packages.VALID_NAME.fullmatch(name):
            raise UserError(f"--package: {name!r} is not the name of a package")
    if inventory.file.lab:
        plan = _plan_for_lab(inventory, experiments, extra_packages)
        return _install_all([plan], _local_root, say, confirm)
    with Testbed(inventory, Holder.visitor()) as testbed:
        plans = in_parallel(
            lambda name: _plan_for_host(testbed, name, experiments, extra_packages),
            inventory.ssh_hosts,
        )
        return _install_all(plans, functools.partial(_remote_root, testbed), say, confirm)


def _plan_for_lab(
    inventory: Inventory, experiments: Sequence[str], extra_packages: Sequence[str]
) -> InstallPlan:
    """Plan for this machine, whose programs all of the lab's hosts run."""
    required = lab.programs(inventory)
    optional: list[Program] = []
    for spec in inventory.hosts.values():
        host_required, host_optional = _programs_of(inventory, spec, experiments)
        required += host_required
        optional += host_optional
    return _plan("this machine", packages.ask_locally, required, optional, extra_packages)


def _plan_for_host(
    testbed: Testbed, name: str, experiments: Sequence[str], extra_packages: Sequence[str]
) -> InstallPlan:
    try:
        host = testbed.host(name)
        required, optional = _programs_of(testbed.inventory, host.spec, experiments)
        return _plan(name, host.ask, required, optional, extra_packages)
    except HostError as error:
        return InstallPlan(name, problems=[str(error)])


def _programs_of(
    inventory: Inventory, spec: HostSpec, experiments: Sequence[str]
) -> tuple[list[Program], list[Program]]:
    """Return a host's required and its optional programs, without those whose path is given."""
    required = list(BASICS)
    optional: list[Program] = []
    for experiment in map(registry.load, experiments):
        sites = site_checks.sites(inventory, experiment)
        can_run = not experiment.client or inventory.clients
        if can_run and any(spec.name in site.hosts for site in sites):
            required += site_checks.required_programs(experiment, spec)
            optional += site_checks.needs(experiment, spec).optional

    def installable(programs: Iterable[Program]) -> list[Program]:
        return [p for p in programs if p.name not in spec.entry.programs and not p.only_if_named]

    return installable(required), installable(optional)


def _plan(
    machine: str,
    ask: Ask,
    required: list[Program],
    optional: list[Program],
    extra_packages: Sequence[str],
) -> InstallPlan:
    manager = packages.find_manager(ask)
    providers = {each: packages.providing(each, manager) for each in [*required, *optional]}
    present = locate(ask, providers, {})
    unpackaged = [each for each in required if each.name not in present and not providers[each]]
    if manager is None:
        if not unpackaged and not extra_packages:
            return InstallPlan(machine)
        return InstallPlan(
            machine, problems=[_no_package(machine, None, unpackaged, extra_packages)]
        )

    installed = packages.installed(ask, manager, set(extra_packages).union(*providers.values()))
    wanted = set(extra_packages)
    for program, names in providers.items():
        # A program that came from none of its packages is the user's own build, and is left alone.
        if program.name not in present or installed.intersection(names):
            wanted.update(names)
    problems = [_no_package(machine, manager, unpackaged)] if unpackaged else []
    return InstallPlan(machine, manager, sorted(wanted - installed), problems, list(providers))


def _no_package(
    machine: str,
    manager: Manager | None,
    programs: Sequence[Program],
    extra_packages: Sequence[str] = (),
) -> str:
    """Return the message that these programs and packages cannot be installed, and what to do."""
    why = f"{manager} has no package for" if manager else "it has neither apt nor dnf to install"
    names = [*sorted({program.name for program in programs}), *extra_packages]
    sentences = [
        f"{machine}: {why} {', '.join(names)}.",
        *packages.other_sources(programs, manager),
        "If you install by hand outside the PATH, give the path under `programs` in the inventory.",
    ]
    return " ".join(sentences)


def _install_all(
    plans: Sequence[InstallPlan],
    become_root: _BecomeRoot,
    say: Callable[[str], None],
    confirm: Callable[[], bool],
) -> bool:
    """Show the plans, carry them out if confirmed, and then raise all their problems at once."""
    problems = [problem for plan in plans for problem in plan.problems]
    plans = [plan for plan in plans if plan.packages]
    for plan in plans:
        say(f"{plan.machine}: to install with {plan.manager}: {' '.join(plan.packages)}")
    if plans and not confirm():
        say(
            "Nothing was installed. To install these packages, add --yes. No service will be started."
        )
    else:
        for plan in plans:
            status_line.say(f"{plan.machine}: installing...")
            if problem := _install(plan, become_root):
                problems.append(problem)
            else:
                say(f"{plan.machine}: installed")
    if problems:
        raise UserError("\n".join(printable(line) for line in "\n".join(problems).splitlines()))
    return bool(plans)


def _install(plan: InstallPlan, become_root: _BecomeRoot) -> str | None:
    """Carry out a plan, and return what went wrong, if anything did."""
    manager = plan.manager
    assert manager
    try:
        failure = packages.install(become_root(plan.machine), manager, plan.packages)
    except (HostError, InUse) as error:
        return f"{error} To install by hand: {packages.install_command(manager, plan.packages)}"
    if failure is None:
        return None
    unavailable = packages.unavailable(failure).intersection(plan.packages)
    unpackaged = [
        program
        for program in plan.programs
        if unavailable.intersection(packages.providing(program, manager))
    ]
    if not unpackaged:
        return f"{plan.machine}: {manager} failed:\n{failure}"
    lines = [_no_package(plan.machine, manager, unpackaged)]
    # One package that does not exist keeps all the others from being installed.
    if rest := [name for name in plan.packages if name not in unavailable]:
        problem = _install(replace(plan, packages=rest), become_root)
        lines.append(problem or f"{plan.machine}: the other packages were installed.")
    return "\n".join(lines)


def _local_root(machine: str) -> Ask:
    if os.geteuid() == 0:
        return packages.ask_locally
    if not shutil.which("sudo"):
        raise HostError(f"{machine}: installing needs root, and there is no sudo.")
    return functools.partial(packages.ask_locally, sudo=True)


def _remote_root(testbed: Testbed, name: str) -> Ask:
    host = testbed.host(name)
    host.require_unused()
    return functools.partial(host.root.ask, timeout_s=packages.INSTALL_TIMEOUT_S)
