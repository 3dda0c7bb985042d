"""A Fabric connection to one host of an inventory, through whatever lies on the way."""

import logging
import shlex
import socket
import subprocess
import tempfile
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any

import fabric
import paramiko

from _released import sshconfig
from _released.shell import Sessions
from _released.sshconfig import Endpoint
from _released.sshkeys import Keys, Trust, Untrusted
from hosts.config.inventory import Inventory
from hosts.errors import Refused, Unreachable

CONNECT_TIMEOUT_S = 15
MAX_HOPS = 8

# Paramiko logs a traceback for every failure that it also raises.
logging.getLogger("paramiko").addHandler(logging.NullHandler())
logging.getLogger("paramiko").propagate = False


@dataclass(frozen=True)
class _Hop:
    transport: paramiko.Transport
    #: The arguments with which `ssh` gets there, for the commands in messages.
    login: list[str]


class Link(Sessions):
    """An open connection. Closing it closes the jump hosts and proxy commands under it too."""

    def __init__(
        self, inventory: Inventory, name: str, timeout_s: float = CONNECT_TIMEOUT_S
    ) -> None:
        self._inventory = inventory
        self._timeout_s = timeout_s
        self._config = inventory.local(path) if (path := inventory.file.ssh_config) else None
        self._stack = ExitStack()
        try:
            self.transport = self._reach(name, name).transport
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        with suppress(OSError, EOFError, paramiko.SSHException):
            self._stack.close()

    def _reach(self, name: str, label: str) -> _Hop:
        entry = self._inventory.hosts[name].entry
        gateway = self._reach(entry.via, f"{label}: via {entry.via}") if entry.via else None
        return self._hop(label, str(entry.ssh), gateway, entry.key)

    def _hop(
        self, label: str, target: str, gateway: _Hop | None, key: str | None = None, depth: int = 0
    ) -> _Hop:
        if depth > MAX_HOPS:
            raise Refused(
                f"ProxyJump goes in a circle at {target}. Correct ssh_config.", host=label
            )
        endpoint = sshconfig.resolve(target, self._config)
        options = []
        if key:
            path = self._inventory.local(key)
            endpoint = replace(endpoint, key_files=(path, *endpoint.key_files))
            options += ["-i", str(path)]
        if extra := self._inventory.file.known_hosts:
            files = (self._inventory.local(extra), *endpoint.known_hosts)
            endpoint = replace(endpoint, known_hosts=files)
        if extra or endpoint.forgets_host_keys:
            listed = " ".join(f'"{path}"' for path in endpoint.known_hosts)
            options += ["-o", f"UserKnownHostsFile={listed}"]
        for jump in endpoint.jumps if gateway is None else ():
            jump_label = label if depth else f"{label}: its jump host"
            gateway = self._hop(jump_label, jump, gateway, depth=depth + 1)
        if gateway:
            # -J would take no key or known_hosts file along to the gateway.
            forward = ["ssh", "-W", f"[{endpoint.hostname}]:{endpoint.port}", *gateway.login]
            options += ["-o", f"ProxyCommand={shlex.join(forward).replace('%', '%%')}"]
        login = [*options, *sshconfig.arguments(target, self._config)]
        return _Hop(self._open(label, target, endpoint, gateway, shlex.join(login)), login)

    def _open(
        self, label: str, target: str, endpoint: Endpoint, gateway: _Hop | None, login: str
    ) -> paramiko.Transport:
        known = sshconfig.known_keys(endpoint.key_name, endpoint.known_hosts)
        complaints = self._stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        keys = Keys(endpoint)
        connection = self._connection(endpoint, Trust(known), keys)
        try:
            connection.connect_kwargs["sock"] = self._socket(endpoint, gateway, complaints)
            self._stack.callback(connection.client.close)
            connection.open()
        except Untrusted as error:
            problem = _untrusted(endpoint, set(known.values()), str(error), login)
            raise Refused(f"the host key of {target} {problem}", host=label) from None
        except (OSError, EOFError, ValueError, paramiko.SSHException) as error:
            # Paramiko raises whatever went wrong last, so the type does not tell how far it came.
            transport = connection.client.get_transport()
            if transport and transport.initial_kex_done:
                fix = f"Name one with `key`, or run: ssh-copy-id {login}"
                if keys.locked:
                    fix = f"One is locked; run: ssh-add {shlex.quote(str(keys.locked[0]))}"
                raise Refused(
                    f"{endpoint.user}@{endpoint.hostname} accepted none of our keys. {fix}",
                    host=label,
                ) from None
            complaints.seek(0)
            cause = complaints.read(500).decode(errors="replace").strip() or _cause(error)
            raise Unreachable(
                f"cannot reach {target}: {cause}. Check that this works: ssh {login} true",
                host=label,
            ) from None
        transport = connection.transport
        assert isinstance(transport, paramiko.Transport)
        return transport

    def _connection(self, endpoint: Endpoint, trust: Trust, keys: Keys) -> Any:
        connection = fabric.Connection(
            endpoint.hostname,
            user=endpoint.user,
            port=endpoint.port,
            config=fabric.Config(lazy=True, ssh_config=paramiko.SSHConfig()),
            connect_timeout=self._timeout_s,
            connect_kwargs={
                "auth_strategy": keys,
                "transport_factory": trust.transport,
                "banner_timeout": self._timeout_s,
            },
        )
        connection.client.set_missing_host_key_policy(trust)
        return connection

    def _socket(
        self, endpoint: Endpoint, gateway: _Hop | None, complaints: IO[bytes]
    ) -> socket.socket | paramiko.Channel:
        destination = (endpoint.hostname, endpoint.port)
        if gateway:
            return gateway.transport.open_channel(
                "direct-tcpip", destination, ("127.0.0.1", 0), timeout=self._timeout_s
            )
        if not endpoint.proxy_command:
            direct = socket.create_connection(destination, self._timeout_s)
            direct.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            return self._stack.enter_context(direct)
        # Paramiko's own ProxyCommand leaves a zombie, and does not notice that the command ended.
        ours, theirs = socket.socketpair()
        with theirs:
            proxy = subprocess.Popen(
                ["sh", "-c", f"exec {endpoint.proxy_command}"],
                stdin=theirs.fileno(),
                stdout=theirs.fileno(),
                stderr=complaints,
                start_new_session=True,  # Ctrl-C must leave the link up for the clean-up.
            )
        self._stack.callback(proxy.wait)
        self._stack.callback(proxy.kill)
        return self._stack.enter_context(ours)


def _untrusted(endpoint: Endpoint, files: set[Path], fingerprint: str, login: str) -> str:
    # Plain key types only, or a host with a trusted certificate would have nothing written down.
    accept = f"ssh -o StrictHostKeyChecking=ask -o 'HostKeyAlgorithms=-*cert*' {login} true"
    if not files:
        return f"is unknown ({fingerprint}). Check that fingerprint, and accept it with: {accept}"
    forget = [shlex.join(["ssh-keygen", "-R", endpoint.key_name, "-f", str(f)]) for f in files]
    return (
        f"has changed (now {fingerprint}). If the host was reinstalled, run: "
        f"{' && '.join([*sorted(forget), accept])}"
    )


def _cause(error: Exception) -> str:
    if isinstance(error, paramiko.ChannelException):
        return f"the host before it says: {error.text}"
    if isinstance(error, EOFError) or any(words in str(error) for words in ("banner", "session")):
        return "no SSH server answered"
    return (getattr(error, "strerror", None) or str(error)).rstrip(".")
