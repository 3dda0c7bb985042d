"""A Fabric connection to one host of an inventory, through whatever lies on the way."""

import logging
import shlex
import socket
import subprocess
import tempfile
from contextlib import ExitStack, suppress
from dataclasses import replace
from typing import Any, cast

import fabric
import paramiko
from paramiko.hostkeys import HostKeyEntry

from hosts import sshconfig
from hosts.errors import Refused, Unreachable
from hosts.inventory import Inventory
from hosts.sshconfig import Endpoint

CONNECT_TIMEOUT_S = 15
MAX_HOPS = 8

# Paramiko logs a traceback for every failure that it also raises.
logging.getLogger("paramiko").addHandler(logging.NullHandler())
logging.getLogger("paramiko").propagate = False


class _UnknownKey(Exception):
    pass


class _RefuseUnknownKeys(paramiko.MissingHostKeyPolicy):
    def missing_host_key(self, client: object, hostname: str, key: paramiko.PKey) -> None:
        raise _UnknownKey(key.fingerprint)


class Link:
    """An open connection. Closing it closes the jump hosts and proxy commands under it too."""

    def __init__(self, inventory: Inventory, name: str) -> None:
        self._inventory = inventory
        self._config = inventory.local(path) if (path := inventory.file.ssh_config) else None
        self._stack = ExitStack()
        self._hops: list[str] = []
        try:
            self.transport = self._reach(name)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        with suppress(OSError, EOFError, paramiko.SSHException):
            self._stack.close()

    def _reach(self, name: str) -> paramiko.Transport:
        entry = self._inventory.hosts[name].entry
        gateway = self._reach(entry.via) if entry.via else None
        return self._hop(name, str(entry.ssh), gateway, entry.key)

    def _hop(
        self,
        name: str,
        target: str,
        gateway: paramiko.Transport | None,
        key: str | None = None,
        depth: int = 0,
    ) -> paramiko.Transport:
        if depth > MAX_HOPS:
            raise Refused(f"{name}: ProxyJump goes in a circle at {target}. Correct ssh_config.")
        endpoint = sshconfig.resolve(target, self._config)
        if key:
            if not (path := self._inventory.local(key)).is_file():
                raise Refused(f"{name}: the key file {path} does not exist. Correct its `key`.")
            endpoint = replace(endpoint, key_files=(path, *endpoint.key_files))
        if extra := self._inventory.file.known_hosts:
            files = (self._inventory.local(extra), *endpoint.known_hosts)
            endpoint = replace(endpoint, known_hosts=files)
        for jump in endpoint.jumps if gateway is None else ():
            gateway = self._hop(f"{name}'s jump host", jump, gateway, depth=depth + 1)
        transport = self._open(name, target, endpoint, gateway)
        self._hops.append(target)
        return transport

    def _open(
        self, name: str, target: str, endpoint: Endpoint, gateway: paramiko.Transport | None
    ) -> paramiko.Transport:
        through = ["-J", ",".join(self._hops)] if self._hops and not endpoint.jumps else []
        login = shlex.join([*through, *sshconfig.arguments(target, self._config)])
        known = sshconfig.known_keys(endpoint.key_name, endpoint.known_hosts)
        complaints = self._stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        connection = _connection(endpoint)
        try:
            connection.connect_kwargs["sock"] = self._socket(endpoint, gateway, complaints)
            self._stack.callback(connection.client.close)
            listed = sshconfig.listed_name(endpoint.hostname, endpoint.port)
            for entry in filter(None, (HostKeyEntry.from_line(f"host {key}") for key in known)):
                connection.client.get_host_keys().add(listed, entry.key.get_name(), entry.key)
            connection.open()
        except _UnknownKey as error:
            store = endpoint.known_hosts[0]
            option = shlex.quote(f'UserKnownHostsFile="{store}"')
            raise Refused(
                f"{name}: the host key of {target} is unknown ({error}). Check that fingerprint, "
                f"and accept it with: ssh -o {option} {login} true"
            ) from None
        except paramiko.BadHostKeyException as error:
            forget = ["ssh-keygen", "-R", endpoint.key_name, "-f", str(next(iter(known.values())))]
            raise Refused(
                f"{name}: the host key of {target} has changed (now {error.key.fingerprint}). If "
                f"the host was reinstalled, run: {shlex.join(forget)} && ssh {login} true"
            ) from None
        except (OSError, EOFError, ValueError, paramiko.SSHException) as error:
            # Paramiko raises whatever went wrong last, so the type does not tell how far it came.
            transport = connection.client.get_transport()
            if transport and transport.initial_kex_done:
                raise Refused(
                    f"{name}: {endpoint.user}@{endpoint.hostname} accepted none of our keys. Load "
                    f"one with ssh-add, name one with `key`, or run: ssh-copy-id {login}"
                ) from None
            complaints.seek(0)
            cause = complaints.read(500).decode(errors="replace").strip() or str(error)
            raise Unreachable(
                f"{name}: cannot reach {target}: {cause or 'the connection was closed'}. "
                f"Check that this works: ssh {login} true"
            ) from None
        return cast(paramiko.Transport, connection.transport)

    def _socket(
        self, endpoint: Endpoint, gateway: paramiko.Transport | None, complaints: Any
    ) -> socket.socket | paramiko.Channel:
        destination = (endpoint.hostname, endpoint.port)
        if gateway:
            return gateway.open_channel(
                "direct-tcpip", destination, ("127.0.0.1", 0), timeout=CONNECT_TIMEOUT_S
            )
        if not endpoint.proxy_command:
            direct = socket.create_connection(destination, CONNECT_TIMEOUT_S)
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


def _connection(endpoint: Endpoint) -> Any:
    connection = fabric.Connection(
        endpoint.hostname,
        user=endpoint.user,
        port=endpoint.port,
        config=fabric.Config(lazy=True, ssh_config=paramiko.SSHConfig()),
        connect_timeout=CONNECT_TIMEOUT_S,
        connect_kwargs={
            "key_filename": [str(path) for path in endpoint.key_files if path.is_file()],
            "allow_agent": endpoint.use_agent,
            "look_for_keys": False,
            "banner_timeout": CONNECT_TIMEOUT_S,
        },
    )
    connection.client.set_missing_host_key_policy(_RefuseUnknownKeys())
    return connection
