"""An inventory's hosts, connected on demand and again after they went away."""

import functools
import threading
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from typing import Self, TypeVar

from hosts.config.inventory import Inventory
from hosts.errors import HostError, Refused, Unreachable
from hosts.host import Host
from hosts.lab import network
from hosts.lab.lab import Lab
from hosts.ssh.claim import Holder
from hosts.ssh.connection import CONNECT_TIMEOUT_S, Connection
from hosts.ssh.passwords import Passwords

#: A host that was given up is tried again no more often than this.
_RETRY_DEAD_S = 60
#: Sites ban an address that is refused too often.
_RETRY_REFUSED_S = 10
_MAX_AT_ONCE = 8

T = TypeVar("T")
R = TypeVar("R")


class Testbed:
    __test__ = False  # pytest would collect it by its name.

    def __init__(
        self,
        inventory: Inventory,
        holder: Holder,
        say: Callable[[str], None] = lambda _: None,
        connect_timeout_s: float = CONNECT_TIMEOUT_S,
    ) -> None:
        self.inventory = inventory
        self.closing = threading.Event()
        self._holder = holder
        self._say = say
        self._connect_timeout_s = connect_timeout_s
        self._passwords = Passwords()
        self._hosts: dict[str, Host] = {}
        self._machines: dict[str, str] = {}
        self._dead: dict[str, tuple[float, Unreachable]] = {}
        self._locks = {name: threading.Lock() for name in inventory.hosts}
        self._stack = ExitStack()

    def __enter__(self) -> Self:
        if self.inventory.file.lab:
            self.inventory = self._stack.enter_context(Lab(self.inventory)).inventory
        return self

    def __exit__(self, *_: object) -> None:
        self.closing.set()
        with self._stack:
            hosts = list(self._hosts.values())
            # One host's ssh may carry another's, where they share a jump host.
            at_once(Host.release, hosts)
            at_once(Host.close, hosts)

    def host(self, name: str) -> Host:
        with self._locks[name]:
            if (host := self.connected(name)) is not None:
                return host
            since, error = self._dead.get(name, (0.0, None))
            if error and (isinstance(error, Refused) or time.monotonic() - since < _RETRY_DEAD_S):
                raise error
            lost = self._hosts.pop(name, None)
            if lost:
                lost.close()
                self._say(f"{name} went away; waiting up to {self.inventory.file.reconnect_s:g} s")
            try:
                self._hosts[name] = self._connect(
                    name, self.inventory.file.reconnect_s if lost else 0
                )
            except Unreachable as error:
                self._dead[name] = (time.monotonic(), error)
                raise
            self._dead.pop(name, None)
            return self._hosts[name]

    def connected(self, name: str) -> Host | None:
        host = self._hosts.get(name)
        return host if host and host.connected else None

    def machine(self, name: str) -> str:
        """Equal for hosts that share their CPUs: those on one kernel, and all of a lab's."""
        return "lab" if self.inventory.file.lab else self._machines.get(name, "")

    def shares_kernel(self, name: str) -> bool:
        if self.inventory.file.lab:
            return not network.is_guest(self.inventory.hosts[name])
        twins = [other for other in self._machines if self.machine(other) == self.machine(name)]
        return len(twins) > 1

    def _connect(self, name: str, patience_s: float) -> Host:
        deadline = time.monotonic() + patience_s
        while True:
            try:
                return self._open(name)
            except HostError as error:
                # Even a refusal may pass: a host that is still booting refuses logins.
                pause_s = _RETRY_REFUSED_S if isinstance(error, Refused) else 1
                if time.monotonic() >= deadline or self.closing.wait(pause_s):
                    kind = type(error) if isinstance(error, Unreachable) else Unreachable
                    raise kind(error.problem, host=error.host) from None

    def _open(self, name: str) -> Host:
        if self.closing.is_set():
            raise Unreachable("the run is stopping", host=name)
        # In the middle of a run, a question would hold up the other hosts until somebody came.
        first = name not in self._machines and name not in self._dead
        link = Connection(
            self.inventory, name, self._connect_timeout_s, self._passwords, attended=first
        )
        link.open()
        host = Host(
            self.inventory.hosts[name],
            link,
            self._holder.connecting(name),
            functools.partial(self._passwords.get, name),
        )
        try:
            self._machines[name] = host.ask("cat /proc/sys/kernel/random/boot_id").strip()
        except BaseException:
            host.close()
            raise
        return host


def at_once(work: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """Do the same on several hosts side by side. sshd turns away more than ten at a time."""
    with ThreadPoolExecutor(_MAX_AT_ONCE) as pool:
        return list(pool.map(work, items))
