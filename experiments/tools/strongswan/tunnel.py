"""One IPsec tunnel from the client to the device, and the counters that show what it carried."""

import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path

from experiments.tools.openssl import accelerators
from experiments.tools.strongswan import charon
from experiments.tools.strongswan.charon import REQID, End
from experiments.tools.tunnels import inner
from experiments.trial import Daemon, Invalid, Trial, Unsupported, render, secret
from hosts.errors import HostError
from hosts.testbed import at_once

PROPOSALS = {
    "aes-256-cbc": "aes256-sha1",
    "aes-256-gcm": "aes256gcm16",
    "chacha20-poly1305": "chacha20poly1305",
}

_CONFIG = Path(__file__).with_name("swanctl.conf.j2")
#: What user-space ESP, and the kernel (ENOSYS, ENOENT), say to a cipher that they lack.
_NO_CIPHER = r"ESP context: unsupported \w+ algorithm.*|netlink error: .*\((?:38|2)\)"
_TROUBLE = (
    r"\] (.*(?:unable|fail|error|not support|no acceptable|no matching|giving up|mismatch).*)"
)


def ends(trial: Trial) -> tuple[End, End]:
    client, device = inner.addresses(trial.address)
    return (
        End("client", trial.client.root, trial.facts["client"], client),
        End("device", trial.device.root, trial.facts[trial.spec.name], device),
    )


@contextmanager
def up(trial: Trial, cipher: str, *, userspace: bool, hw_offload: str) -> Iterator[None]:
    """Only the device offloads. Afterwards, the steps named `*-sa` hold both ends' counters."""
    client, device = ends(trial)

    @contextmanager
    def started(
        local: End, remote: End, setup: accelerators.Setup, offload: str
    ) -> Iterator[Daemon]:
        with charon.running(trial, local, remote, setup.environment, userspace=userspace) as daemon:
            _configure(trial, local, remote, cipher, offload)
            yield daemon

    with (
        accelerators.using(trial, "none", cipher, client.host) as on_client,
        accelerators.using(trial, "none", cipher, device.host) as on_device,
        _side_by_side(
            started(client, device, on_client, "no"), started(device, client, on_device, hw_offload)
        ) as daemons,
    ):
        initiate = client.swanctl("--initiate", "--child", "nicbench", "--timeout", 10)
        if trial.run("initiate", client.host, initiate, check=False).exit_status:
            raise _why_not(daemons, cipher, hw_offload)
        yield
        at_once(lambda end: note_counters(trial, end, f"{end.name}-sa"), (client, device))
        if not userspace:
            # The other lines hold the keys, which must not leave the host.
            states = f"ip xfrm state list reqid {REQID} | grep -E '^src |offload parameters'"
            trial.run("device-xfrm", device.host, states, check=False)
        on_device.look(daemons[-1].handle)


def note_counters(trial: Trial, end: End, step: str) -> None:
    trial.run(step, end.host, end.swanctl("--list-sas", "--raw"))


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


def _configure(trial: Trial, local: End, remote: End, cipher: str, hw_offload: str) -> None:
    config = render(
        _CONFIG,
        local=local,
        remote=remote,
        proposal=PROPOSALS[cipher],
        reqid=REQID,
        hw_offload=hw_offload,
        key=secret("psk"),
    )
    trial.evidence[f"{local.name} swanctl.conf"] = config
    local.host.write("vpn/swanctl.conf", config)
    trial.run(f"{local.name}-load", local.host, local.swanctl("--load-all", "--noprompt"))


def _why_not(daemons: list[Daemon], cipher: str, hw_offload: str) -> Exception:
    """The client hears only NO_PROPOSAL_CHOSEN, so the cause is sought in the device's log first."""
    logs = {
        daemon.host.name: daemon.host.ask(f"sed '1,/added vici connection/d' {daemon.log}")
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
