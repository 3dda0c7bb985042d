"""One IPsec tunnel from the client to the device, and the counters that show what it carried."""

import math
import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path

from experiments.tools.openssl import accelerators
from experiments.tools.strongswan import charon, proposals
from experiments.tools.strongswan.charon import REQID, End
from experiments.tools.templates import render
from experiments.tools.tunnels import inner
from experiments.trial import Daemon, Invalid, Trial, Unsupported, secret
from hosts import daemons as running
from hosts.errors import HostError
from hosts.host import checked
from hosts.testbed import at_once

_CONFIG = Path(__file__).with_name("swanctl.conf.j2")
#: What user-space ESP, IKE, and the kernel (ENOSYS, ENOENT) say to an algorithm that they lack.
_NO_CIPHER = (
    r"ESP context: unsupported \w+ algorithm.*|netlink error: .*\((?:38|2)\)"
    r"|algorithm \w+ not supported by kernel|[A-Z_]+ \w+ (?:\(key size \d+\) )?not supported!"
    r"|(?:DH group|key exchange method) \w+ not supported|IPsec SA: .* not supported"
)
#: Up to the last of these, a log tells of charon's start and of earlier trials.
_EARLIER = r" vici connection|IKE_SA deleted"
_TROUBLE = (
    r"\] (.*(?:unable|fail|error|not support|no acceptable|no matching|giving up|mismatch).*)"
)
#: The other lines of `ip xfrm state` hold the keys, which must not leave the host. The kernel wraps
#: each of ESP's algorithms in a generator of IVs, and says which driver stands behind it.
_KERNEL = (
    f"ip xfrm state list reqid {REQID} | sed -n -e '/^src /p' -e '/offload parameters/p' "
    "-e '/^name *: seqiv/,/^refcnt/p' -e '/^name *: echainiv/,/^refcnt/p' - /proc/crypto"
)


def ends(trial: Trial) -> tuple[End, End]:
    client, device = inner.addresses(trial.address)
    gateway = trial.placement == "split"
    return (
        End("client", trial.client.root, trial.facts["client"], client),
        End("device", trial.device.root, trial.facts[trial.spec.name], device, gateway),
    )


@contextmanager
def up(
    trial: Trial,
    cipher: str,
    *,
    userspace: bool,
    hw_offload: str,
    client_userspace: bool | None = None,
    ike: str = proposals.IKE,
    look: bool = True,
) -> Iterator[None]:
    """Each trial has new SAs. Afterwards, the steps named `*-sa` hold both ends' counters.

    Only the device offloads. `userspace` holds for both ends, unless the client's is given.
    With `look`, what the device's charon has loaded is recorded.
    """
    client, device = ends(trial)
    wanted = {"proposal": proposals.written(cipher), "ike": ike}

    @contextmanager
    def started(
        local: End, remote: End, setup: accelerators.Setup, userspace: bool, offload: str
    ) -> Iterator[Daemon]:
        with charon.running(trial, local, remote, setup.environment, userspace=userspace) as daemon:
            _configure(trial, local, remote, wanted | {"hw_offload": offload}, daemon)
            yield daemon

    def ask(step: str, *arguments: str) -> int:
        limit_s = math.ceil(max(end.host.patience(10) for end in (client, device)))
        command = client.swanctl(f"--{step}", *arguments, "--timeout", limit_s)
        return trial.run(step, client.host, command, limit_s + 15, check=False).exit_status

    on_clients_end = userspace if client_userspace is None else client_userspace
    with (
        accelerators.using(trial, "none", cipher, client.host) as on_client,
        accelerators.using(trial, "none", cipher, device.host) as on_device,
        _side_by_side(
            started(client, device, on_client, on_clients_end, "no"),
            started(device, client, on_device, userspace, hw_offload),
        ) as daemons,
    ):
        if ask("initiate", "--child", "nicbench"):
            raise _why_not(daemons, cipher, hw_offload)
        yield
        at_once(lambda end: note_counters(trial, end, f"{end.name}-sa"), (client, device))
        if look:
            on_device.look(daemons[-1].handle)
        if not userspace:
            trial.look("device-xfrm", device.host, _KERNEL)
        if ask("terminate", "--ike", "nicbench"):
            checked(trial.steps["terminate"])


def note_counters(trial: Trial, end: End, step: str) -> None:
    trial.look(step, end.host, end.swanctl("--list-sas", "--raw"))


@contextmanager
def _side_by_side(*daemons: AbstractContextManager[Daemon]) -> Iterator[list[Daemon]]:
    """Starting and stopping charon is most of what a trial costs beyond its load."""
    stacks = [ExitStack() for _ in daemons]

    def leave(error: BaseException | None) -> None:
        details = (type(error), error, error.__traceback__) if error else (None, None, None)
        # Not at_once: when one end fails, that may never begin on the other.
        with ThreadPoolExecutor() as pool:
            leaving = [pool.submit(stack.__exit__, *details) for stack in stacks]
        for each in leaving:
            each.result()

    try:
        yield at_once(lambda n: stacks[n].enter_context(daemons[n]), range(len(daemons)))
    except BaseException as error:
        leave(error)
        raise
    leave(None)


def _configure(
    trial: Trial, local: End, remote: End, wanted: dict[str, str], daemon: Daemon
) -> None:
    accepted = [wanted["proposal"]]
    # The client offers one. Taking all the usual ones spares a slow device a new load each trial.
    if local.name == "device" and accepted[0] in proposals.PROPOSALS.values():
        accepted = list(proposals.PROPOSALS.values())
    config = render(
        _CONFIG, local=local, remote=remote, reqid=REQID, key=secret("psk"), esp=accepted, **wanted
    )
    trial.evidence[f"{local.name} swanctl.conf"] = config

    @contextmanager
    def loaded() -> Iterator[None]:
        local.host.write("vpn/swanctl.conf", config)
        command = local.swanctl("--load-all", "--noprompt")
        step = trial.run(f"{local.name}-load", local.host, command, check=False)
        if refused := re.search(r"invalid value for: (esp_)?proposals", step.stdout + step.stderr):
            proposal = wanted["proposal" if refused[1] else "ike"]
            raise Unsupported(
                f"{local.host.name}: strongSwan does not take the proposal {proposal}"
            )
        checked(step)
        yield

    with trial.keeping(charon.CONNECTION, local.host, (daemon.handle, config), loaded):
        pass


def _why_not(daemons: list[Daemon], cipher: str, hw_offload: str) -> Exception:
    """The client hears only NO_PROPOSAL_CHOSEN, so the cause is sought in the device's log first."""
    logs = {
        daemon.host.name: re.split(_EARLIER, running.output(daemon))[-1]
        for daemon in reversed(daemons)
    }
    said = [f"{host}: {line}" for host, log in logs.items() for line in re.findall(_TROUBLE, log)]
    cause = "; ".join(said[:2]) or "the device did not answer. Is its IKE port open to the client?"
    if hw_offload != "no" and "unable to install" in logs[daemons[-1].host.name]:
        return Invalid(f"the device did not take the SAs with hw_offload = {hw_offload}: {cause}")
    for host, log in logs.items():
        if found := re.search(_NO_CIPHER, log):
            return Unsupported(f"{host}: {cipher} does not load: {found[0]}")
    return HostError(f"the tunnel did not come up: {cause}")
