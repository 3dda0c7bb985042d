"""Runs a private charon, strongSwan's IKE daemon, at each end, and brings a tunnel up between them."""

import math
import re
import shlex
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path

from experiments.definition import Port
from experiments.tools.openssl import accelerators
from experiments.tools.strongswan import offload, proposals
from experiments.tools.templates import render
from experiments.tools.tunnels import routing
from experiments.trial import Daemon, Trial, Unsupported, secret
from hosts import daemons
from hosts.errors import HostError
from hosts.facts import Facts, version_at_least
from hosts.host import Host, require_success
from hosts.programs import Program
from hosts.testbed import in_parallel
from store.records import Step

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
USERSPACE_PLUGIN = "kernel-libipsec"
#: Derives keys by way of openssl. Only some builds need it, and only those have it.
_KDF_PLUGIN = "kdf"
#: Tells our SAs from everyone else's.
_REQID = 0x6E6963

#: The names under which an end's inner address and its loaded swanctl.conf are kept.
_KEPT_ADDRESS, _KEPT_CONNECTION = "inner address", "connection"
#: Compiled into charon. The second is Fedora's.
_PID_FILES = "/var/run/charon.pid /var/run/strongswan/charon.pid"
_CHARON_CONFIG = Path(__file__).with_name("strongswan.conf.j2")
_SWANCTL_CONFIG = Path(__file__).with_name("swanctl.conf.j2")
#: What user-space ESP, IKE, and the kernel (ENOSYS, ENOENT) log for an algorithm that they lack.
_MISSING_ALGORITHM = (
    r"ESP context: unsupported \w+ algorithm.*|netlink error: .*\((?:38|2)\)"
    r"|algorithm \w+ not supported by kernel|[A-Z_]+ \w+ (?:\(key size \d+\) )?not supported!"
    r"|(?:DH group|key exchange method) \w+ not supported|IPsec SA: .* not supported"
)
#: Up to the last of these, a log tells of charon's start and of earlier trials.
_END_OF_EARLIER_LOG = r" vici connection|IKE_SA deleted"
_ERROR_LINE = (
    r"\] (.*(?:unable|fail|error|not support|no acceptable|no matching|giving up|mismatch).*)"
)
#: The other lines of `ip xfrm state` hold the keys, which must not leave the host. The kernel wraps
#: each of ESP's algorithms in a generator of IVs, and says which driver stands behind it.
_LIST_KERNEL_STATE = (
    f"ip -s xfrm state list reqid {_REQID} | sed -n -e '/^src /p' -e '/offload parameters/p' "
    "-e '/ replay [0-9]* failed /p' "
    "-e '/^name *: seqiv/,/^refcnt/p' -e '/^name *: echainiv/,/^refcnt/p' - /proc/crypto"
)


@dataclass(frozen=True)
class End:
    """One end of a tunnel."""

    #: `client` or `device`.
    name: str
    host: Host
    facts: Facts
    #: Its address inside the tunnel.
    inner: str
    #: Whether the server's inner address lies behind it.
    gateway: bool = False

    @property
    def selector(self) -> str:
        """The traffic selector. A gateway's own address is in it, as user-space ESP needs that."""
        return routing.prefix(self.inner, pair=self.gateway)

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


def ends(trial: Trial) -> tuple[End, End]:
    """Return the client's end and the device's."""
    inner, gateway = routing.inner_addresses(trial.address), trial.placement == "split"
    return (
        End("client", trial.client.root, trial.facts["client"], inner.client),
        End("device", trial.device.root, trial.facts[trial.spec.name], inner.device, gateway),
    )


@contextmanager
def tunnel(
    trial: Trial, cipher: str, ike: str, esp: Mapping[str, str], hw_offload: str
) -> Iterator[None]:
    """Keep a tunnel with new SAs up. Afterwards the steps `*-sa` hold both ends' counters.

    `esp` says for each end whether its ESP is in the `kernel` or in `userspace`. Only the device
    offloads.
    """
    client, device = ends(trial)

    @contextmanager
    def start(local: End, remote: End, setup: accelerators.Setup, mode: str) -> Iterator[Daemon]:
        userspace = esp[local.name] == "userspace"
        with _serve(trial, local, remote, setup.environment, userspace) as daemon:
            _load_connection(trial, local, remote, daemon, cipher, ike, mode)
            yield daemon

    def control(action: str, *arguments: str) -> Step:
        limit_s = math.ceil(max(end.host.time_limit(10) for end in (client, device)))
        command = client.swanctl(f"--{action}", *arguments, "--timeout", limit_s)
        return trial.run(action, client.host, command, limit_s + 15, check=False)

    with (
        nullcontext() if hw_offload == "no" else offload.unloading_module(device.host, _REQID),
        accelerators.use(trial, "none", cipher, client.host) as client_setup,
        accelerators.use(trial, "none", cipher, device.host) as device_setup,
        _in_parallel(
            start(client, device, client_setup, "no"),
            start(device, client, device_setup, hw_offload),
        ) as (client_daemon, device_daemon),
    ):
        if control("initiate", "--child", "nicbench").exit_status:
            raise _failure(client_daemon, device_daemon, cipher, hw_offload)
        yield
        in_parallel(lambda end: record_counters(trial, end, f"{end.name}-sa"), (client, device))
        if esp["device"] == "userspace":
            device_setup.record_modules(device_daemon)
        for end in (client, device):
            if esp[end.name] == "kernel":  # charon then encrypts none of the traffic.
                script = f"ls -d {offload.module_path(end.host)} 2>/dev/null; {_LIST_KERNEL_STATE}"
                trial.query(f"{end.name}-xfrm", end.host, script)
        require_success(control("terminate", "--ike", "nicbench"))


def record_counters(trial: Trial, end: End, step: str) -> None:
    """Record an end's SAs, with their algorithms and counters."""
    trial.query(step, end.host, end.swanctl("--list-sas", "--raw"))


def leave_running(trial: Trial, end: End) -> None:
    """Let an end's charon stay up through a trial in plaintext. With no SA it does nothing."""
    trial.leave_running(end.host, _KEPT_ADDRESS, f"{end.name}-charon", _KEPT_CONNECTION)


@contextmanager
def _serve(
    trial: Trial, local: End, remote: End, environment: dict[str, str], userspace: bool
) -> Iterator[Daemon]:
    """Run charon at one end. It stays up for the next trial, which finds it with no SA."""
    host, folder = local.host, local.visible_folder("/run")
    plugins = [*PLUGINS, _KDF_PLUGIN]
    if userspace:
        # Of two plugins that can hold SAs, the first gets them.
        plugins.insert(0, USERSPACE_PLUGIN)
    config = render(
        _CHARON_CONFIG,
        plugins=plugins,
        port=local.port,
        interface=local.facts["interface"],
        socket=f"{folder}/charon.vici",
        ipv6=":" in host.address,
        retransmit_s=round(max(end.host.time_limit(1) for end in (local, remote))),
    )
    host.write("vpn/charon.conf", config)
    command = host.command(
        CHARON, environment=environment | {"STRONGSWAN_CONF": f"{folder}/charon.conf"}
    )
    if local.needs_mounts:
        # AppArmor would refuse our log file too, but not a pipe.
        command = local.with_mounts(f"{command} 2>&1 | cat")
    else:
        command = shlex.join(["sh", "-c", f"echo $$ >{local.folder}/charon.pid; exec {command}"])
    name, ready = f"{local.name}-charon", f"[ -S {local.folder}/charon.vici ]"
    key = (command, config, remote.selector)
    with (
        trial.keeping(_KEPT_ADDRESS, host, key, lambda: _inner_address(local, remote)),
        trial.serve(name, host, command, ready, keep=True, config=config) as daemon,
    ):
        yield daemon


@contextmanager
def _inner_address(local: End, remote: End) -> Iterator[None]:
    with (
        routing.no_default_route(local.host, remote.selector),
        local.host.undoing(_cleanup_script(local, remote)),
    ):
        local.host.run(f"ip address add {local.inner} dev lo")
        yield


def _cleanup_script(local: End, remote: End) -> str:
    """Return a script that removes all that a killed charon leaves, and nothing of anyone else's."""
    ours, theirs = (routing.prefix(end.inner, pair=end.name != "client") for end in (local, remote))
    return f"""ip xfrm state deleteall reqid {_REQID}
ip xfrm policy deleteall src {ours} dst {theirs}
ip xfrm policy deleteall src {theirs} dst {ours}
ip address delete {routing.prefix(local.inner)} dev lo
read -r ours <{local.folder}/charon.pid && for file in {_PID_FILES}; do
    [ -f $file ] && read -r noted <$file && [ "$noted" = "$ours" ] && rm -f $file
done
rm -f {local.folder}/charon.pid {local.folder}/charon.vici
"""


@contextmanager
def _in_parallel(*contexts: AbstractContextManager[Daemon]) -> Iterator[list[Daemon]]:
    """Enter and leave the contexts side by side. charon's start and stop are most of the set-up."""
    stacks = [ExitStack() for _ in contexts]

    def leave(error: BaseException | None) -> None:
        details = (type(error), error, error.__traceback__) if error else (None, None, None)
        # Not in_parallel: when one end fails, that may never begin on the other.
        with ThreadPoolExecutor() as pool:
            exits = [pool.submit(stack.__exit__, *details) for stack in stacks]
        for each in exits:
            each.result()

    try:
        yield in_parallel(lambda n: stacks[n].enter_context(contexts[n]), range(len(contexts)))
    except BaseException as error:
        leave(error)
        raise
    leave(None)


def _load_connection(
    trial: Trial, local: End, remote: End, daemon: Daemon, cipher: str, ike: str, hw_offload: str
) -> None:
    """Load swanctl.conf into one end's charon, unless it has the same one from an earlier trial."""
    proposal = proposals.for_swanctl(cipher)
    accepted = [proposal]
    # The client offers one. Taking all the usual ones spares a slow device a new load each trial.
    if local.name == "device" and proposal in proposals.PROPOSALS.values():
        accepted = list(proposals.PROPOSALS.values())
    config = render(
        _SWANCTL_CONFIG,
        local=local,
        remote=remote,
        reqid=_REQID,
        key=secret("psk"),
        esp=accepted,
        ike=ike,
        hw_offload=hw_offload,
    )
    trial.evidence[f"{local.name} swanctl.conf"] = config

    @contextmanager
    def loaded() -> Iterator[None]:
        local.host.write("vpn/swanctl.conf", config)
        command = local.swanctl("--load-all", "--noprompt")
        step = trial.run(f"{local.name}-load", local.host, command, check=False)
        if error := re.search(r"invalid value for: (esp_)?proposals", step.stdout + step.stderr):
            refused = proposal if error[1] else ike
            raise Unsupported(f"{local.host.name}: strongSwan does not take the proposal {refused}")
        require_success(step)
        yield

    with trial.keeping(_KEPT_CONNECTION, local.host, (daemon.handle, config), loaded):
        pass


def _failure(client: Daemon, device: Daemon, cipher: str, hw_offload: str) -> Exception:
    """Return the exception that says why the tunnel did not come up.

    The client hears only NO_PROPOSAL_CHOSEN, so the cause is sought in the device's log first.
    """
    logs = {
        daemon.host.name: re.split(_END_OF_EARLIER_LOG, daemons.output(daemon))[-1]
        for daemon in (device, client)
    }
    errors = [
        f"{host}: {line}" for host, log in logs.items() for line in re.findall(_ERROR_LINE, log)
    ]
    silence = "the device did not answer. Is its IKE port open to the client?"
    cause = "; ".join(errors[:2]) or silence
    if hw_offload != "no" and "unable to install" in logs[device.host.name]:
        return Unsupported(
            f"the device did not take the SAs with hw_offload = {hw_offload}: {cause}. "
            "`nicbench doctor` looks for the usual causes"
        )
    for host, log in logs.items():
        if missing := re.search(_MISSING_ALGORITHM, log):
            return Unsupported(f"{host}: {cipher} does not load: {missing[0]}")
    return HostError(f"the tunnel did not come up: {cause}")
