"""`nicbench clean`: removes what dead runs left on the hosts, and nothing else."""

from collections.abc import Callable

from hosts.config.inventory import Inventory
from hosts.errors import HostError
from hosts.ssh.claim import Holder
from hosts.terminal import printable
from hosts.testbed import Testbed, at_once
from store.errors import UserError


def clean(inventory: Inventory, say: Callable[[str], None]) -> None:
    if inventory.file.lab:
        say("Nothing to clean: the lab's hosts end with the run that made them.")
        return
    names = [name for name, spec in inventory.hosts.items() if not spec.entry.external]
    with Testbed(inventory, Holder.visitor()) as testbed:
        outcomes = at_once(lambda name: _clean(testbed, name), names)
    for lines, _ in outcomes:
        for line in lines:
            say(printable(line))
    if problems := [printable(problem) for _, problem in outcomes if problem]:
        raise UserError("\n  ".join(["not every host could be cleaned:", *problems]))


def _clean(testbed: Testbed, name: str) -> tuple[list[str], str]:
    """What was done on a host, and what went wrong there."""
    lines = []
    try:
        host = testbed.host(name)
        lines += [f"{name}: removed {path}" for path in host.clean()]
        if host.spec.entry.sudo:
            lines += [f"{name}: removed {path}" for path in host.root.clean()]
        living = sorted({holder.who for holder in host.other_holders()})
    except HostError as error:
        return lines, str(error)
    lines += [f"{name}: left alone the living run of {who}" for who in living]
    return lines or [f"{name}: nothing to remove"], ""
