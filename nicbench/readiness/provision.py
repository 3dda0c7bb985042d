"""`nicbench provision`: the packages that each machine lacks for some experiments."""

import functools
import os
import shutil
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace

from experiments import registry
from hosts.config.inventory import HostSpec, Inventory
from hosts.errors import Held, HostError
from hosts.host import Host
from hosts.lab import lab
from hosts.programs import BASICS, Program, locate
from hosts.ssh.claim import Holder
from hosts.terminal import printable
from hosts.testbed import Testbed, at_once
from nicbench.readiness import examination, packages
from nicbench.readiness.packages import Ask, Manager
from store.errors import UserError


@dataclass(frozen=True)
class Order:
    """What one machine lacks."""

    machine: str
    manager: Manager | None = None
    packages: list[str] = field(default_factory=list)
    #: What installing cannot mend.
    problems: list[str] = field(default_factory=list)
    #: Those that the packages are for.
    programs: list[Program] = field(default_factory=list)


def provision(
    inventory: Inventory,
    experiments: Sequence[str],
    extra: Sequence[str],
    say: Callable[[str], None],
    agreed: Callable[[], bool],
) -> bool:
    """Say the plan and, if `agreed`, carry it out. Gives whether anything was missing."""
    for name in extra:
        if not packages.NAME.fullmatch(name):
            raise UserError(f"--package: {name!r} is not the name of a package")
    with ExitStack() as stack:
        if inventory.file.lab:
            orders = [_lab_order(inventory, experiments, extra)]
            as_root: Callable[[str], Ask] = _root_here
        else:
            testbed = stack.enter_context(Testbed(inventory, Holder.visitor()))
            names = [name for name, spec in inventory.hosts.items() if not spec.entry.external]
            orders = at_once(lambda name: _host_order(testbed, name, experiments, extra), names)
            as_root = lambda name: _root_on(testbed.host(name))  # noqa: E731

        problems = [problem for order in orders for problem in order.problems]
        orders = [order for order in orders if order.packages]
        for order in orders:
            say(f"{order.machine}: to install with {order.manager}: {' '.join(order.packages)}")
        if orders and not agreed():
            say("Nothing was installed. Add --yes to install; no service is started or enabled.")
        else:
            for order in orders:
                if problem := _carry_out(order, as_root):
                    problems.append(problem)
                else:
                    say(f"{order.machine}: installed")
    if problems:
        raise UserError("\n".join(printable(line) for line in "\n".join(problems).splitlines()))
    return bool(orders)


def _carry_out(order: Order, as_root: Callable[[str], Ask]) -> str:
    assert order.manager
    try:
        said = packages.install(as_root(order.machine), order.manager, order.packages)
    except (HostError, Held) as error:
        return f"{error} To install by hand: {packages.by_hand(order.manager, order.packages)}"
    lacking = packages.unknown(said, order.packages)
    lost = [each for each in order.programs if set(packages.of(each, order.manager)) & set(lacking)]
    if not lost:
        return said and f"{order.machine}: {order.manager} failed:\n{said}"
    # One package that does not exist keeps all the others from being installed.
    rest = [name for name in order.packages if name not in lacking]
    lines = [_no_package(order.machine, order.manager, lost)]
    if rest:
        done = f"{order.machine}: the other packages were installed."
        lines.append(_carry_out(replace(order, packages=rest), as_root) or done)
    return "\n".join(lines)


def _no_package(
    machine: str, manager: Manager | None, lost: Sequence[Program], extra: Sequence[str] = ()
) -> str:
    why = f"{manager} has no package for" if manager else "it has neither apt nor dnf to install"
    names = [*sorted({each.name for each in lost}), *extra]
    sentences = [
        f"{machine}: {why} {', '.join(names)}.",
        packages.otherwise(lost, manager),
        "If you install by hand, give any path under `programs`.",
    ]
    return " ".join(filter(None, sentences))


def _lab_order(inventory: Inventory, experiments: Sequence[str], extra: Sequence[str]) -> Order:
    needed = lab.programs(inventory)
    optional: list[Program] = []
    for spec in inventory.hosts.values():
        must, may = _programs(inventory, spec, experiments)
        needed += must
        optional += may
    return _order("this machine", packages.here, needed, optional, extra)


def _host_order(
    testbed: Testbed, name: str, experiments: Sequence[str], extra: Sequence[str]
) -> Order:
    try:
        host = testbed.host(name)
        return _order(name, host.ask, *_programs(testbed.inventory, host.spec, experiments), extra)
    except HostError as error:
        return Order(name, problems=[str(error)])


def _programs(
    inventory: Inventory, spec: HostSpec, experiments: Sequence[str]
) -> tuple[list[Program], list[Program]]:
    """Those that a host needs and those that it can use, but for any whose path it was given."""
    needed = list(BASICS)
    optional: list[Program] = []
    for experiment in map(registry.load, experiments):
        takes_part = any(
            spec.name in site.hosts for site in examination.sites(inventory, experiment)
        )
        if takes_part and (not experiment.client or "client" in inventory.hosts):
            needed += examination.required(experiment, spec)
            optional += examination.needs(experiment, spec).optional

    def unnamed(programs: Iterable[Program]) -> list[Program]:
        return [p for p in programs if p.name not in spec.entry.programs and not p.only_if_named]

    return unnamed(needed), unnamed(optional)


def _order(
    machine: str, ask: Ask, needed: list[Program], optional: list[Program], extra: Sequence[str]
) -> Order:
    manager = packages.manager(ask)
    offered = {program: packages.of(program, manager) for program in [*needed, *optional]}
    found = locate(ask, offered, {})
    lost = [each for each in needed if each.name not in found and not offered[each]]
    unserved = () if manager else extra
    problems = [_no_package(machine, manager, lost, unserved)] if lost or unserved else []
    wanted = _absent(ask, manager, offered, found, extra) if manager else []
    return Order(machine, manager, wanted, problems, list(offered))


def _absent(
    ask: Ask,
    manager: Manager,
    offered: Mapping[Program, tuple[str, ...]],
    found: Mapping[str, str],
    extra: Sequence[str],
) -> list[str]:
    have = packages.installed(
        ask, manager, {*extra, *(n for each in offered.values() for n in each)}
    )
    # A program that came from none of its packages is the user's own build, and is left alone.
    wanted = {
        name
        for program, names in offered.items()
        if program.name not in found or have.intersection(names)
        for name in names
    }
    return sorted({*wanted, *extra} - have)


def _root_here(machine: str) -> Ask:
    if os.geteuid() == 0:
        return packages.here
    if not shutil.which("sudo"):
        raise HostError(f"{machine}: installing needs root, and there is no sudo.")
    return lambda script: packages.here(script, "sudo")


def _root_on(host: Host) -> Ask:
    if others := host.other_holders():
        raise Held(f"{host.name} is in use by a nicbench run of {others[0].who}. Wait for its end.")
    return functools.partial(host.root.ask, timeout_s=packages.INSTALL_TIMEOUT_S)
