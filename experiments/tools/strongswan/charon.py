"""A private charon on one host: how it is started, spoken to, and cleared away."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from experiments.definition import Port
from experiments.tools.tunnels import inner
from experiments.trial import Daemon, Trial, render
from hosts.facts import Facts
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
#: Tells our SAs from everyone else's.
REQID = 0x6E6963

#: Compiled into charon. The second is Fedora's.
_PID_FILES = "/var/run/charon.pid /var/run/strongswan/charon.pid"
_CONFIG = Path(__file__).with_name("strongswan.conf.j2")


@dataclass(frozen=True)
class End:
    name: str
    host: Host
    facts: Facts
    inner: str

    @property
    def port(self) -> int:
        return PORT.on(self.host.spec)

    @property
    def folder(self) -> str:
        return self.host.path("vpn")

    def seen_as(self, allowed: str) -> str:
        """Debian's AppArmor profiles let strongSwan read only /run/charon.* and /etc/swanctl.

        It stays confined, and finds our folder at those paths in a mount namespace of its own.
        """
        return allowed if self.facts["apparmor"] else self.folder

    def mounted(self, command: str) -> str:
        if not self.facts["apparmor"]:
            return command
        mounts = "".join(
            f"mount -n --bind {self.folder} {at} && " for at in ("/etc/swanctl", "/run")
        )
        return shlex.join(["unshare", "--mount", "sh", "-c", mounts + command])

    def swanctl(self, *arguments: object) -> str:
        folder = self.seen_as("/etc/swanctl")
        environment = {"STRONGSWAN_CONF": f"{folder}/charon.conf", "SWANCTL_DIR": folder}
        return self.mounted(self.host.command(SWANCTL, *arguments, environment=environment))


@contextmanager
def running(
    trial: Trial, local: End, remote: End, environment: dict[str, str], *, userspace: bool
) -> Iterator[Daemon]:
    host, folder = local.host, local.seen_as("/run")
    config = render(
        _CONFIG,
        # Of two plugins that can hold SAs, the first gets them.
        plugins=(USERSPACE_PLUGIN,) * userspace + (*PLUGINS, _KDF_PLUGIN),
        port=local.port,
        interface=local.facts["interface"],
        socket=f"{folder}/charon.vici",
        ipv6=":" in host.address,
    )
    host.write("vpn/charon.conf", config)
    command = host.command(
        CHARON, environment=environment | {"STRONGSWAN_CONF": f"{folder}/charon.conf"}
    )
    if local.facts["apparmor"]:
        # The profile would refuse our log file too, but not a pipe.
        command = local.mounted(f"{command} 2>&1 | cat")
    else:
        command = shlex.join(["sh", "-c", f"echo $$ >{local.folder}/charon.pid; exec {command}"])
    with inner.fenced(host, remote.inner), host.undoing(_removal(local, remote)):
        host.run(f"ip address add {local.inner} dev lo")
        ready = f"[ -S {local.folder}/charon.vici ]"
        with trial.serve(f"{local.name}-charon", host, command, ready) as daemon:
            yield daemon


def _removal(local: End, remote: End) -> str:
    """All that a killed charon leaves, picked out so that nobody else's is touched."""
    bits = 128 if ":" in local.inner else 32
    return f"""ip xfrm state deleteall reqid {REQID}
ip xfrm policy deleteall src {local.inner} dst {remote.inner}
ip xfrm policy deleteall src {remote.inner} dst {local.inner}
ip address delete {local.inner}/{bits} dev lo
read -r ours <{local.folder}/charon.pid && for file in {_PID_FILES}; do
    [ -f $file ] && read -r noted <$file && [ "$noted" = "$ours" ] && rm -f $file
done
rm -f {local.folder}/charon.pid {local.folder}/charon.vici
"""
