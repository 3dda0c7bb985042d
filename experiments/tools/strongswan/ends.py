"""The ends of a trial's tunnels: how to speak to each one's charon, and what it must leave behind."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal

from experiments.definition import Port
from experiments.tools.strongswan.associations import OUR_REQID
from experiments.tools.tunnels import routing
from experiments.tools.tunnels.layout import Layout, Tunnel
from experiments.trial import Trial
from hosts.facts import Facts, version_at_least
from hosts.host import Host
from hosts.programs import Program

# `swanctl --version` would call on the system's charon.
SWANCTL = Program("swanctl", ("--help",), ("strongswan-swanctl",), ("strongswan",))
PORT = Port("ike", "udp", 14500)

#: Compiled into charon. The second is Fedora's.
_PID_FILES = "/var/run/charon.pid /var/run/strongswan/charon.pid"
#: Deletes the kernel's SAs that are ours.
DELETE_OUR_SAS = (
    f"ip xfrm state | awk '/^src / {{ ends = $0 }} / reqid {OUR_REQID} / "
    '{ print "xfrm state delete", ends, "proto esp spi", $4 }\' | ip -force -batch -'
)


@dataclass(frozen=True)
class End:
    """The device, or one of the clients, with the tunnels that end there."""

    role: Literal["client", "device"]
    host: Host
    facts: Facts
    tunnels: tuple[Tunnel, ...]
    #: The addresses that it needs beside its data address.
    addresses: tuple[str, ...]
    #: The networks inside the tunnels on its side, and on the other. A gateway's own address is in
    #: its network with the server's, as user-space ESP needs that.
    network: str
    remote_network: str

    def step(self, name: str) -> str:
        """Return the name of one of its steps. Those of a further client end in `@HOST`."""
        is_first = self.tunnels[0].number == 0
        return name if is_first else f"{name}@{self.host.name}"

    @property
    def needs_mounts(self) -> bool:
        """Whether strongSwan must find our folder at /run and /etc/swanctl, in a mount namespace.

        AppArmor lets it read only a few paths, and before 5.7.2 it knows only /etc/swanctl.
        """
        version = self.facts["versions"].get("charon", "")
        is_old = version_at_least(version, 5) and not version_at_least(version, 5, 7, 2)
        return bool(self.facts["apparmor"] or is_old)

    @property
    def port(self) -> int:
        return PORT.on(self.host.spec)

    @property
    def folder(self) -> str:
        return self.host.path("vpn")

    def visible_folder(self, mount_point: str) -> str:
        """Return the path under which strongSwan finds our folder."""
        return mount_point if self.needs_mounts else self.folder

    def with_mounts(self, command: str) -> str:
        """Return the command, inside a mount namespace of its own if it needs one."""
        if not self.needs_mounts:
            return command
        mounts = [f"mount -n --bind {self.folder} {path}" for path in ("/etc/swanctl", "/run")]
        return shlex.join(["unshare", "--mount", "sh", "-c", " && ".join([*mounts, command])])

    def swanctl(self, *arguments: object) -> str:
        """Return a swanctl command that speaks to this end's charon."""
        folder = self.visible_folder("/etc/swanctl")
        environment = {"STRONGSWAN_CONF": f"{folder}/charon.conf", "SWANCTL_DIR": folder}
        uri = f"unix://{self.visible_folder('/run')}/charon.vici"
        return self.with_mounts(
            self.host.command(SWANCTL, *arguments, "--uri", uri, environment=environment)
        )


def ends(trial: Trial, layout: Layout) -> tuple[list[End], End]:
    """Return the clients' ends, and the device's."""
    far = routing.inner_addresses(trial.address).device
    near_network, far_network = (
        layout.inner_network,
        routing.prefix(far, pair=trial.placement == "split"),
    )
    clients = []
    for client, tunnels in layout.by_client.items():
        outer = [tunnel.outer for tunnel in tunnels if tunnel.has_own_outer]
        addresses = (*(tunnel.inner for tunnel in tunnels), *outer)
        facts = trial.facts[client.name]
        clients.append(
            End("client", client.root, facts, tuple(tunnels), addresses, near_network, far_network)
        )
    host, facts = trial.device.root, trial.facts[trial.spec.name]
    return clients, End("device", host, facts, layout.tunnels, (far,), far_network, near_network)


@contextmanager
def holding_addresses(end: End) -> Iterator[None]:
    """Give an end its addresses, and keep the tunnels' traffic off its default route.

    At the end every route to the other side goes: `address_conflicts` has shown that none is
    someone else's. So does all that a killed charon has left.
    """
    on_loopback = [f"{routing.prefix(address)} dev lo" for address in end.addresses]
    undo = [
        *(f"address delete {each}" for each in on_loopback),
        f"route flush root {end.remote_network}",
    ]
    with end.host.undoing(_charon_cleanup(end) + routing.ip_batch(end.host, undo, force=True)):
        commands = [f"route add unreachable {end.remote_network} metric 65535"]
        commands += [f"address add {each}" for each in on_loopback]
        end.host.run(routing.ip_batch(end.host, commands))
        yield


def _charon_cleanup(end: End) -> str:
    """Return a script that removes all that a killed charon leaves, and nothing of anyone else's.

    A charon that ends in good order removes its socket last of all that.
    """
    return f"""if [ -S {end.folder}/charon.vici ]; then
    {DELETE_OUR_SAS}
    ip xfrm policy deleteall src {end.network} dst {end.remote_network}
    ip xfrm policy deleteall src {end.remote_network} dst {end.network}
    rm -f {end.folder}/charon.vici
fi
read -r ours <{end.folder}/charon.pid && for file in {_PID_FILES}; do
    [ -f $file ] && read -r noted <$file && [ "$noted" = "$ours" ] && rm -f $file
done
true >{end.folder}/charon.pid
"""
