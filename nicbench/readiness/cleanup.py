"""`nicbench clean`: removing what dead runs left on the hosts, and nothing else."""

from collections.abc import Callable

from hosts.config.inventory import Inventory
from hosts.errors import HostError
from hosts.ssh.lease import Holder
from hosts.testbed import Testbed, in_parallel
from store.errors import UserError, printable


def clean(inventory: Inventory, say: Callable[[str], None]) -> None:
    """Clean every host, and `say` what was removed. Raise a UserError if any could not be cleaned."""
    if inventory.file.lab:
        say("Nothing to clean: the lab's hosts end with the run that made them.")
        return
    with Testbed(inventory, Holder.visitor()) as testbed:
        outcomes = in_parallel(lambda name: _clean_host(testbed, name), inventory.ssh_hosts)
    for lines, _ in outcomes:
        for line in lines:
            say(printable(line))
    if problems := [printable(str(error)) for _, error in outcomes if error]:
        raise UserError("\n  ".join(["not every host could be cleaned:", *problems]))


def _clean_host(testbed: Testbed, name: str) -> tuple[list[str], HostError | None]:
    """Return the lines that say what was done on a host, and the error that cut it short."""
    lines = []
    try:
        host = testbed.host(name)
        lines += [f"{name}: removed {path}" for path in host.clean()]
        if host.spec.entry.sudo:
            lines += [f"{name}: removed {path}" for path in host.root.clean()]
        other_runs = sorted({holder.who for holder in host.other_holders()})
    except HostError as error:
        return lines, error
    lines += [f"{name}: a run of {who} is still going, and was left alone" for who in other_runs]
    return lines or [f"{name}: nothing to remove"], None
