"""Which host keys are trusted, and which of the user's keys are offered, as OpenSSH has it."""

import socket
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import paramiko
from cryptography.exceptions import UnsupportedAlgorithm
from paramiko.agent import AgentSSH
from paramiko.auth_strategy import AuthSource, AuthStrategy, InMemoryPrivateKey
from paramiko.pkey import UnknownKeyType

from _released.sshconfig import Endpoint, readable

#: An agent may wait for its owner to allow a signature.
_AGENT_TIMEOUT_S = 60


class Untrusted(Exception):
    """Holds the fingerprint of a host key that no known_hosts file lists for the host."""


class Trust(paramiko.MissingHostKeyPolicy):
    """Paramiko's own list holds one key of each type, and asks the host only for the first type."""

    def __init__(self, known: Collection[str]) -> None:
        self._known = known

    def transport(self, sock: socket.socket, **options: Any) -> paramiko.Transport:
        made = paramiko.Transport(sock, **options)
        listed = {key.split()[0] for key in self._known}
        security = made.get_security_options()
        security.key_types = sorted(
            security.key_types,
            key=lambda kind: ("ssh-rsa" if "rsa" in kind else kind) not in listed,
        )
        return made

    def missing_host_key(self, client: object, hostname: str, key: paramiko.PKey) -> None:
        if _line(key) not in self._known:
            raise Untrusted(key.fingerprint)


class Keys(AuthStrategy):
    """Named keys go first, since sshd hangs up after six that it does not know."""

    def __init__(self, endpoint: Endpoint) -> None:
        super().__init__(paramiko.SSHConfig())
        self._endpoint = endpoint
        #: Key files that need a passphrase or a token, and that the agent does not hold.
        self.locked: list[Path] = []

    def get_sources(self) -> Iterator[AuthSource]:
        with socket.socket(socket.AF_UNIX) as connection:
            for key in self._keys(_agent_keys(connection, self._endpoint.agent)):
                yield InMemoryPrivateKey(self._endpoint.user, key)

    def _keys(self, held: dict[str, paramiko.PKey]) -> Iterator[paramiko.PKey]:
        for path in filter(readable, dict.fromkeys(self._endpoint.key_files)):
            try:
                yield paramiko.PKey.from_path(path)
            except (OSError, ValueError, TypeError, *_UNUSABLE):
                public = path if path.suffix == ".pub" else Path(f"{path}.pub")
                words = public.read_text(errors="replace").split() if readable(public) else []
                if key := held.pop(" ".join(words[:2]), None):
                    yield key
                else:
                    self.locked.append(path)
        # Without its public half, a locked key cannot be told from the agent's others.
        if self.locked or not self._endpoint.identities_only:
            yield from held.values()


_UNUSABLE = (paramiko.SSHException, UnknownKeyType, UnsupportedAlgorithm)


def _agent_keys(connection: socket.socket, path: str | None) -> dict[str, paramiko.PKey]:
    # paramiko.Agent reads only SSH_AUTH_SOCK, and IdentityAgent may name another socket.
    agent = AgentSSH()
    if path:
        with suppress(OSError, paramiko.SSHException):
            connection.settimeout(_AGENT_TIMEOUT_S)
            connection.connect(path)
            agent._connect(connection)  # type: ignore[attr-defined]
    return {_line(key): key for key in agent.get_keys()}


def _line(key: paramiko.PKey) -> str:
    return f"{key.get_name()} {key.get_base64()}"
