"""A private charon on one host: how it is started, spoken to, and cleared away."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from experiments.definition import Port
from experiments.tools.templates import render
from experiments.tools.tunnels import inner
from experiments.trial import Daemon, Trial
from hosts.facts import Facts, at_least
from hosts.host import Host
from hosts.programs import Program

CHARON = Program(
    "charon",
    apt=("strongswan-charon", "libstrongswan-standard-plugins", "libcharon-extra-plugins"),
    dnf=("strongswan", "strongswan-libipsec"),
    places=(
        "/usr/lib/ipsec/charon",
        "/usr/libexec/strongswan/charon",
        "/usr/libexec/ipsec/charon",
        "/usr/local/libexec/ipsec/charon",
    ),
)
# `swanctl --version` would call on the system's charon.
SWANCTL = Program("swanctl", ("--help",), ("strongswan-swanctl",), ("strongswan",))
PORT = Port("ike", "udp", 14500)
#: Only openssl computes, so a profile's mask holds.
PLUGINS = ("openssl", "nonce", "kernel-netlink", "socket-default", "vici")
#: Derives keys by way of openssl. Only some builds need it, and only those have it.
_KDF_PLUGIN = "kdf"
USERSPACE_PLUGIN = "kernel-libipsec"
#: The name under which a loaded swanctl.conf is kept.
CONNECTION = "connection"
#: Tells our SAs from everyone else's.
REQID = 0x6E6963

_INSIDE = "inner address"
#: Compiled into charon. The second is Fedora's.
_PID_FILES = "/var/run/charon.pid /var/run/strongswan/charon.pid"
_CONFIG = Path(__file__).with_name("strongswan.conf.j2")


@dataclass(frozen=True)
class End:
    name: str
    host: Host
    facts: Facts
    inner: str
    #: Whether the server's inner address lies behind it.
    gateway: bool = False

    @property
    def selector(self) -> str:
        """A gateway's own address is in it too, as user-space ESP routes only from such a one."""
        return inner.network(self.inner, pair=self.gateway)

    @property
    def needs_mounts(self) -> bool:
        """AppArmor lets it read only a few paths, and before 5.7.2 it knows only /etc/swanctl."""
        version = self.facts["versions"].get("charon", "")
        return bool(self.facts["apparmor"] or (at_least(version, 5) > at_least(version, 5, 7, 2)))

    @property
    def port(self) -> int:
        return PORT.on(self.host.spec)

    @property
    def folder(self) -> str:
        return self.host.path("vpn")

    def seen_as(self, allowed: str) -> str:
        """Where it must, it finds our folder at /run and /etc/swanctl, in its own mount namespace."""
        return allowed if self.needs_mounts else self.folder

    def mounted(self, command: str) -> str:
        if not self.needs_mounts:
            return command
        mounts = "".join(
            f"mount -n --bind {self.folder} {at} && " for at in ("/etc/swanctl", "/run")
        )
        return shlex.join(["unshare", "--mount", "sh", "-c", mounts + command])

    def swanctl(self, *arguments: object) -> str:
        folder = self.seen_as("/etc/swanctl")
        environment = {"STRONGSWAN_CONF": f"{folder}/charon.conf", "SWANCTL_DIR": folder}
        uri = f"unix://{self.seen_as('/run')}/charon.vici"
        return self.mounted(
            self.host.command(SWANCTL, *arguments, "--uri", uri, environment=environment)
        )


@contextmanager
def running(
    trial: Trial, local: End, remote: End, environment: dict[str, str], *, userspace: bool
) -> Iterator[Daemon]:
    """It stays up for the next trial, which finds it with no SA."""
    host, folder = local.host, local.seen_as("/run")
    config = render(
        _CONFIG,
        # Of two plugins that can hold SAs, the first gets them.
        plugins=(USERSPACE_PLUGIN,) * userspace + (*PLUGINS, _KDF_PLUGIN),
        port=local.port,
        interface=local.facts["interface"],
        socket=f"{folder}/charon.vici",
        ipv6=":" in host.address,
        retransmit_s=round(max(end.host.patience(1) for end in (local, remote))),
    )
    host.write("vpn/charon.conf", config)
    command = host.command(
        CHARON, environment=environment | {"STRONGSWAN_CONF": f"{folder}/charon.conf"}
    )
    if local.needs_mounts:
        # AppArmor would refuse our log file too, but not a pipe.
        command = local.mounted(f"{command} 2>&1 | cat")
    else:
        command = shlex.join(["sh", "-c", f"echo $$ >{local.folder}/charon.pid; exec {command}"])
    name, ready = f"{local.name}-charon", f"[ -S {local.folder}/charon.vici ]"
    key = (command, config, remote.selector)
    with (
        trial.keeping(_INSIDE, host, key, lambda: _inside(local, remote)),
        trial.serve(name, host, command, ready, keep=True, config=config) as daemon,
    ):
        yield daemon


def spare(trial: Trial, end: End) -> None:
    """With no SA it does nothing, so it may stay up through a trial in plaintext."""
    trial.spare(end.host, _INSIDE, f"{end.name}-charon", CONNECTION)


@contextmanager
def _inside(local: End, remote: End) -> Iterator[None]:
    with inner.fenced(local.host, remote.selector), local.host.undoing(_removal(local, remote)):
        local.host.run(f"ip address add {local.inner} dev lo")
        yield


def _removal(local: End, remote: End) -> str:
    """All that a killed charon leaves, picked out so that nobody else's is touched."""
    ours, theirs = (inner.network(end.inner, pair=end.name != "client") for end in (local, remote))
    return f"""ip xfrm state deleteall reqid {REQID}
ip xfrm policy deleteall src {ours} dst {theirs}
ip xfrm policy deleteall src {theirs} dst {ours}
ip address delete {inner.network(local.inner)} dev lo
read -r ours <{local.folder}/charon.pid && for file in {_PID_FILES}; do
    [ -f $file ] && read -r noted <$file && [ "$noted" = "$ours" ] && rm -f $file
done
rm -f {local.folder}/charon.pid {local.folder}/charon.vici
"""
