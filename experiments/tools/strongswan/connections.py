"""Tells the ends' charons of the tunnels, brings those up and down, and says why one failed."""

import math
import re
import secrets
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from experiments.tools.strongswan import proposals
from experiments.tools.strongswan.associations import FIRST_REQID
from experiments.tools.strongswan.ends import End
from experiments.tools.templates import render
from experiments.tools.tunnels import routing
from experiments.tools.tunnels.layout import Tunnel
from experiments.trial import Daemon, Trial, Unsupported, secret
from hosts import daemons
from hosts.errors import HostError
from hosts.host import require_success
from store.records import Step

#: The name under which an end's loaded swanctl.conf is kept.
KEPT = "connection"

#: Of the device's one connection, and of each client's first.
_NAME = "nicbench"
_CONFIG = Path(__file__).with_name("swanctl.conf.j2")
#: How long a fast host gets to set up or take down the first tunnel, and each further one.
_FIRST_S, _FURTHER_S = 10, 0.06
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


@dataclass(frozen=True)
class Connections:
    """The tunnels of one trial, as strongSwan is asked for them. Each has an IKE SA of its own."""

    trial: Trial
    clients: Sequence[End]
    device: End
    cipher: str
    ike: str
    #: strongSwan's word for the device's offload. The clients never offload.
    hw_offload: str

    def time_limit_s(self) -> int:
        """Return how long all of the tunnels may take to come up, or to go down."""
        seconds = _FIRST_S + _FURTHER_S * (len(self.device.tunnels) - 1)
        return math.ceil(max(end.host.time_limit(seconds) for end in (*self.clients, self.device)))

    def prepare(self, end: End, daemon: Daemon) -> None:
        """Have the device accept all tunnels, or a client know its first, unless it still does."""
        first = self._config(end, {_NAME: end.tunnels[:1]})
        # The others differ only in their addresses and reqids.
        self.trial.evidence[end.step(f"{end.role} swanctl.conf")] = first
        config = self._config(end, {_NAME: end.tunnels}) if end is self.device else first

        @contextmanager
        def loaded() -> Iterator[None]:
            self._load(end, config, f"{end.role}-load")
            yield

        with self.trial.keeping(KEPT, end.host, (daemon.handle, config), loaded):
            pass

    def initiate(self, client: End) -> bool:
        """Bring a client's tunnels up, and return whether all came up.

        The first goes alone, since swanctl then tells at once if it fails.
        """
        if self._control(client, "initiate", "--child", _NAME).exit_status:
            return False
        first, *others = client.tunnels
        if not others:
            return True
        # charon starts those connections by itself that are new to it, so their names must be.
        new = secrets.token_hex(2)
        named = {_NAME: [first]} | {f"{_NAME}-{new}-{each.number}": [each] for each in others}
        self._load(client, self._config(client, named), "client-load-others")
        count = len(client.tunnels)
        none_pending = f"{client.swanctl('--stats', '--raw')} | grep -q 'half-open=0'"
        waited_for = f"{count} tunnels to come up"
        self.trial.wait(client.host, none_pending, waited_for, self.time_limit_s())
        listing = client.swanctl("--list-sas", "--raw")
        return client.host.ask(f"{listing} | grep -c state=INSTALLED").strip() == str(count)

    def terminate(self) -> None:
        """Take all tunnels down. Only the device knows several by one name."""
        end = self.device if len(self.device.tunnels) > 1 else self.clients[0]
        require_success(self._control(end, "terminate", "--ike", _NAME, "--loglevel", "-1"))

    def failure(self, client: Daemon, device: Daemon) -> Exception:
        """Return the exception that says why a tunnel did not come up.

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
        if self.hw_offload != "no" and "unable to install" in logs[device.host.name]:
            return Unsupported(
                f"the device did not take the SAs with hw_offload = {self.hw_offload}: {cause}. "
                "`nicbench doctor` looks for the usual causes"
            )
        for host, log in logs.items():
            if missing := re.search(_MISSING_ALGORITHM, log):
                return Unsupported(f"{host}: {self.cipher} does not load: {missing[0]}")
        return HostError(f"the tunnel did not come up: {cause}")

    def _control(self, end: End, action: str, *arguments: str) -> Step:
        limit_s = self.time_limit_s()
        command = end.swanctl(f"--{action}", *arguments, "--timeout", limit_s)
        return self.trial.run(end.step(action), end.host, command, limit_s + 15, check=False)

    def _load(self, end: End, config: str, step_name: str) -> None:
        end.host.write("vpn/swanctl.conf", config)
        command = end.swanctl("--load-all", "--noprompt")
        if len(end.tunnels) > 1:  # It would print a line for each.
            command = f"{{ {command}; }} >/dev/null"
        limit_s = self.time_limit_s() + 15
        step = self.trial.run(end.step(step_name), end.host, command, limit_s, check=False)
        if error := re.search(r"invalid value for: (esp_)?proposals", step.stdout + step.stderr):
            refused = proposals.for_swanctl(self.cipher) if error[1] else self.ike
            raise Unsupported(f"{end.host.name}: strongSwan does not take the proposal {refused}")
        require_success(step)

    def _config(self, end: End, connections: Mapping[str, Sequence[Tunnel]]) -> str:
        """Return an end's swanctl.conf, given the tunnels of each connection by its name."""
        on_device = end is self.device
        accepted = [proposals.for_swanctl(self.cipher)]
        # The client offers one. Taking all the usual ones spares a slow device a new load each trial.
        if on_device and accepted[0] in proposals.PROPOSALS.values():
            accepted = list(proposals.PROPOSALS.values())
        peers = [client.host.address for client in self.clients]
        if any(tunnel.has_own_outer for tunnel in end.tunnels):
            peers.append(routing.networks_of_tunnels(end.host.address).outer)
        return render(
            _CONFIG,
            on_device=on_device,
            connections=connections,
            first_name=_NAME,
            device=self.device,
            peers=peers,
            local_port=end.port,
            remote_port=(self.clients[0] if on_device else self.device).port,
            first_reqid=FIRST_REQID,
            key=secret("psk"),
            esp=accepted,
            ike=self.ike,
            hw_offload=self.hw_offload if on_device else "no",
        )
