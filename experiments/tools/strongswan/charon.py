"""Runs a private charon, strongSwan's IKE daemon, at each end, and keeps the tunnels up."""

import shlex
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path

from experiments.tools.openssl import accelerators
from experiments.tools.strongswan import connections, offload
from experiments.tools.strongswan.associations import OUR_REQID
from experiments.tools.strongswan.connections import Connections
from experiments.tools.strongswan.ends import End, holding_addresses
from experiments.tools.templates import render
from experiments.trial import Daemon, Trial
from hosts.programs import Program
from hosts.testbed import in_parallel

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
#: Only openssl computes, so a profile's mask holds.
PLUGINS = ("openssl", "nonce", "kernel-netlink", "socket-default", "vici")
USERSPACE_PLUGIN = "kernel-libipsec"
#: Derives keys by way of openssl. Only some builds need it, and only those have it.
_KDF_PLUGIN = "kdf"

#: The name under which an end's addresses are kept.
_KEPT_ADDRESSES = "inner address"
_CONFIG = Path(__file__).with_name("strongswan.conf.j2")
#: The other lines of `ip xfrm state` hold the keys, which must not leave the host. The kernel wraps
#: each of ESP's algorithms in a generator of IVs, and says which driver stands behind it.
_LIST_KERNEL_STATE = f"""ip -s xfrm state | awk '
/^src / {{ ends = $0; ours = 0 }}
/ reqid {OUR_REQID}[( ]/ {{ ours = 1; print ends }}
ours && /offload parameters| replay [0-9]* failed /
/^name *: (seqiv|echainiv)/, /^refcnt/' - /proc/crypto"""
#: Halves the list of many SAs, by leaving out fields that prove nothing.
_SHORTEN = (
    "sed -E 's/ (version|name|uniqueid|mode|protocol|established|install-time|use-(in|out)"
    "|(local|remote)-(id|port)|initiator|(initiator|responder)-spi)=[^ {}]*//g'"
)


@contextmanager
def tunnels(trial: Trial, wanted: Connections, esp: Mapping[str, str]) -> Iterator[None]:
    """Keep the tunnels up, with new SAs. Afterwards the steps `*-sa` hold all ends' counters.

    `esp` says for each role whether its ESP is in the `kernel` or in `userspace`.
    """
    device, ends = wanted.device, (*wanted.clients, wanted.device)

    @contextmanager
    def start(end: End, setup: accelerators.Setup) -> Iterator[Daemon]:
        with _serve(trial, end, wanted, setup.environment, esp[end.role] == "userspace") as daemon:
            wanted.prepare(end, daemon)
            yield daemon

    def record(end: End) -> None:
        record_counters(trial, end, f"{end.role}-sa")
        if esp[end.role] == "kernel":  # charon then encrypts none of the traffic.
            module = offload.module_path(end.host)
            script = f"[ -d {module} ] && echo {module}; {_LIST_KERNEL_STATE}"
            trial.query(end.step(f"{end.role}-xfrm"), end.host, script)

    with ExitStack() as stack:
        if wanted.hw_offload != "no":
            stack.enter_context(offload.unloading_module(device.host))
        setups = [
            stack.enter_context(accelerators.use(trial, "none", wanted.cipher, end.host))
            for end in ends
        ]
        *client_daemons, device_daemon = stack.enter_context(
            _in_parallel(*map(start, ends, setups))
        )
        came_up = in_parallel(wanted.initiate, wanted.clients)
        if not all(came_up):
            raise wanted.failure(client_daemons[came_up.index(False)], device_daemon)
        yield
        in_parallel(record, ends)
        if esp["device"] == "userspace":
            setups[-1].record_modules(device_daemon)
        wanted.terminate()


def record_counters(trial: Trial, end: End, step: str) -> None:
    """Record an end's SAs, with their algorithms and counters."""
    command = end.swanctl("--list-sas", "--raw")
    script = f"{command} | {_SHORTEN}" if len(end.tunnels) > 1 else f"exec {command}"
    trial.query(end.step(step), end.host, script)


def leave_running(trial: Trial, end: End) -> None:
    """Let an end's charon stay up through a trial in plaintext. With no SA it does nothing."""
    trial.leave_running(end.host, _KEPT_ADDRESSES, f"{end.role}-charon", connections.KEPT)


@contextmanager
def _serve(
    trial: Trial, end: End, wanted: Connections, environment: dict[str, str], userspace: bool
) -> Iterator[Daemon]:
    """Run charon at one end. It stays up for the next trial, which finds it with no SA."""
    host, folder = end.host, end.visible_folder("/run")
    plugins = [*PLUGINS, _KDF_PLUGIN]
    if userspace:
        # Of two plugins that can hold SAs, the first gets them.
        plugins.insert(0, USERSPACE_PLUGIN)
    interfaces = [end.facts["interface"]]
    if end.role == "client" and any(tunnel.has_own_outer for tunnel in end.tunnels):
        interfaces.append("lo")
    config = render(
        _CONFIG,
        plugins=plugins,
        port=end.port,
        interfaces=interfaces,
        socket=f"{folder}/charon.vici",
        ipv6=":" in host.address,
        retransmit_s=round(max(each.time_limit(1) for each in (host, wanted.device.host))),
        set_up_s=wanted.time_limit_s(),
    )
    host.write("vpn/charon.conf", config)
    command = host.command(
        CHARON, environment=environment | {"STRONGSWAN_CONF": f"{folder}/charon.conf"}
    )
    if end.needs_mounts:
        # AppArmor would refuse our log file too, but not a pipe.
        command = end.with_mounts(f"{command} 2>&1 | cat")
    else:
        command = shlex.join(["sh", "-c", f"echo $$ >{end.folder}/charon.pid; exec {command}"])
    name, ready = end.step(f"{end.role}-charon"), f"[ -S {end.folder}/charon.vici ]"
    key = (command, config, end.addresses, end.network, end.remote_network)
    with (
        trial.keeping(_KEPT_ADDRESSES, host, key, lambda: holding_addresses(end)),
        trial.serve(name, host, command, ready, keep=True, config=config) as daemon,
    ):
        yield daemon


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
