"""A private charon on the client and on the device, and one tunnel between them."""

import re
import shlex
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from experiments import accelerators
from experiments.definition import Facts, Port
from experiments.trial import Daemon, Invalid, Trial, Unsupported, render, secret
from experiments.vpn import inner
from hosts.errors import HostError
from hosts.facts import at_least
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
PORT = Port("ike", "udp", 4500)
USERSPACE_PLUGIN = "kernel-libipsec"
PROPOSALS = {
    "aes-256-cbc": "aes256-sha1",
    "aes-256-gcm": "aes256gcm16",
    "chacha20-poly1305": "chacha20poly1305",
}
#: Tells our SAs from everyone else's.
REQID = 0x6E6963

#: Compiled into charon. The second is Fedora's.
_PID_FILES = "/var/run/charon.pid /var/run/strongswan/charon.pid"
_FOLDER = Path(__file__).parent
#: What user-space ESP, and the kernel (ENOSYS, ENOENT), say to a cipher that they lack.
_NO_CIPHER = r"ESP context: unsupported \w+ algorithm.*|netlink error: .*\((?:38|2)\)"
_TROUBLE = (
    r"\] (.*(?:unable|fail|error|not support|no acceptable|no matching|giving up|mismatch).*)"
)


@dataclass(frozen=True)
class End:
    name: str
    host: Host
    interface: str
    inner: str

    @property
    def port(self) -> int:
        return PORT.on(self.host.spec)

    def swanctl(self, *arguments: object) -> str:
        folder = self.host.path("vpn")
        environment = {"STRONGSWAN_CONF": f"{folder}/strongswan.conf", "SWANCTL_DIR": folder}
        return self.host.command(SWANCTL, *arguments, environment=environment)


def plugins(facts: Facts) -> list[str]:
    """Only openssl computes, so a profile's mask holds. kdf, once part of the core, calls on it."""
    kdf = ["kdf"] if at_least(facts["versions"]["charon"], 5, 9, 6) else []
    return ["openssl", *kdf, "nonce", "kernel-netlink", "socket-default", "vici"]


def ends(trial: Trial) -> tuple[End, End]:
    client, device = inner.addresses(trial.address)
    return (
        End("client", trial.client.root, trial.facts["client"]["interface"], client),
        End("device", trial.device.root, trial.facts[trial.spec.name]["interface"], device),
    )


@contextmanager
def tunnel(trial: Trial, cipher: str, *, userspace: bool, hw_offload: str) -> Iterator[None]:
    """Only the device offloads. Afterwards, the steps named `*-sa` hold both ends' counters."""
    client, device = ends(trial)
    with ExitStack() as stack:
        setups, daemons = [], []
        for local, remote in ((client, device), (device, client)):
            setups.append(
                stack.enter_context(accelerators.using(trial, "none", cipher, local.host))
            )
            daemons.append(
                stack.enter_context(
                    _charon(trial, local, remote, userspace, setups[-1].environment)
                )
            )
            _load(trial, local, remote, cipher, hw_offload if local is device else "no")
        initiate = client.swanctl("--initiate", "--child", "nicbench", "--timeout", 10)
        if trial.run("initiate", client.host, initiate, check=False).exit_status:
            raise _why_not(daemons, cipher, hw_offload)
        yield
        for end in (client, device):
            note_counters(trial, end, f"{end.name}-sa")
        if not userspace:
            # The other lines hold the keys, which must not leave the host.
            states = f"ip xfrm state list reqid {REQID} | grep -E '^src |offload parameters'"
            trial.run("device-xfrm", device.host, states, check=False)
        setups[-1].look(daemons[-1].handle)


def note_counters(trial: Trial, end: End, step: str) -> None:
    trial.run(step, end.host, end.swanctl("--list-sas", "--raw"))


@contextmanager
def _charon(
    trial: Trial, local: End, remote: End, userspace: bool, environment: dict[str, str]
) -> Iterator[Daemon]:
    host = local.host
    socket, pid = host.path("vpn/vici"), host.path("vpn/pid")
    config = render(
        _FOLDER / "strongswan.conf.j2",
        # Of two plugins that can hold SAs, the first gets them.
        plugins=[USERSPACE_PLUGIN] * userspace + plugins(trial.facts[host.name]),
        port=local.port,
        interface=local.interface,
        socket=socket,
        ipv6=":" in host.address,
    )
    environment = environment | {"STRONGSWAN_CONF": host.write("vpn/strongswan.conf", config)}
    command = f"echo $$ >{pid}; exec {host.command(CHARON, environment=environment)}"
    with host.undoing(_removal(local, remote, pid, socket)):
        # Should the tunnel vanish, its traffic must not follow the default route.
        host.run(
            f"ip address add {local.inner} dev lo && ip route add unreachable {remote.inner} metric 65535"
        )
        name = f"{local.name}-charon"
        with trial.serve(name, host, f"sh -c {shlex.quote(command)}", f"[ -S {socket} ]") as daemon:
            yield daemon


def _removal(local: End, remote: End, pid: str, socket: str) -> str:
    """All that a killed charon leaves, picked out so that nobody else's is touched."""
    family, bits = ("-6", 128) if ":" in local.inner else ("-4", 32)
    return f"""ip xfrm state deleteall reqid {REQID}
ip xfrm policy deleteall src {local.inner} dst {remote.inner}
ip xfrm policy deleteall src {remote.inner} dst {local.inner}
ip {family} route flush {remote.inner}
ip address delete {local.inner}/{bits} dev lo
read -r ours <{pid} && for file in {_PID_FILES}; do
    [ -f $file ] && read -r noted <$file && [ "$noted" = "$ours" ] && rm -f $file
done
rm -f {pid} {socket}
"""


def _load(trial: Trial, local: End, remote: End, cipher: str, hw_offload: str) -> None:
    config = render(
        _FOLDER / "swanctl.conf.j2",
        local=local,
        remote=remote,
        proposal=PROPOSALS[cipher],
        reqid=REQID,
        hw_offload=hw_offload,
        key=secret("psk"),
    )
    trial.evidence[f"{local.name} swanctl.conf"] = config
    path = local.host.write("vpn/swanctl.conf", config)
    trial.run(
        f"{local.name}-load", local.host, local.swanctl("--load-all", "--noprompt", "--file", path)
    )


def _why_not(daemons: list[Daemon], cipher: str, hw_offload: str) -> Exception:
    """The client hears only NO_PROPOSAL_CHOSEN, so the cause is sought in the device's log first."""
    logs = {daemon.host.name: daemon.host.ask(f"cat {daemon.log}") for daemon in reversed(daemons)}
    said = [f"{host}: {line}" for host, log in logs.items() for line in re.findall(_TROUBLE, log)]
    cause = "; ".join(said[:2]) or "the device did not answer. Is its IKE port open to the client?"
    if hw_offload != "no" and "unable to install" in next(iter(logs.values())):
        return Invalid(f"the device did not take the SAs with hw_offload = {hw_offload}: {cause}")
    for host, log in logs.items():
        if found := re.search(_NO_CIPHER, log):
            return Unsupported(f"{host}: {cipher} does not load: {found[0]}")
    return HostError(f"the tunnel did not come up: {cause}")
