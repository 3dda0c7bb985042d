"""An inventory's hosts, connected on demand and again after they went away."""

import functools
import threading
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from typing import Self, TypeVar

import tenacity

from hosts.config.inventory import Inventory
from hosts.errors import HostError, Refused, Unreachable
from hosts.host import Host
from hosts.lab import cpus
from hosts.lab.lab import Lab
from hosts.lab.topology import is_guest
from hosts.ssh.connection import CONNECT_TIMEOUT_S, Connection
from hosts.ssh.lease import Holder
from hosts.ssh.prompts import Prompter

#: A host that was given up is tried again no more often than this.
_RETRY_GIVEN_UP_S = 60
#: Sites ban an address that is refused too often.
_RETRY_REFUSED_S = 10
_RETRY_UNREACHABLE_S = 1
#: sshd turns away more than ten logins at a time.
_MAX_THREADS = 8

T = TypeVar("T")
R = TypeVar("R")


class Testbed:
    """The connections to an inventory's hosts. Entering it starts the lab, if the inventory is one."""

    __test__ = False  # pytest would collect it by its name.

    def __init__(
        self,
        inventory: Inventory,
        holder: Holder,
        say: Callable[[str], None] = lambda _: None,
        connect_timeout_s: float = CONNECT_TIMEOUT_S,
    ) -> None:
        self.inventory = inventory
        #: Once it is set, no new connection is made.
        self.closing = threading.Event()
        self._holder = holder
        self._say = say
        self._connect_timeout_s = connect_timeout_s
        self._prompter = Prompter()
        self._hosts: dict[str, Host] = {}
        self._boot_ids: dict[str, str] = {}
        #: For each host that could not be reached, when that was and why.
        self._given_up: dict[str, tuple[float, Unreachable]] = {}
        self._lab_cpus: dict[str, str] = {}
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
            in_parallel(Host.release, hosts)
            in_parallel(Host.close, hosts)

    def host(self, name: str) -> Host:
        """Return a host, connecting if need be. One that went away is awaited for `reconnect_s`."""
        with self._locks[name]:
            if (host := self.connected(name)) is not None:
                return host
            if name in self._given_up:
                since, error = self._given_up[name]
                if isinstance(error, Refused) or time.monotonic() - since < _RETRY_GIVEN_UP_S:
                    raise error
            wait_s = 0.0
            if lost := self._hosts.pop(name, None):
                lost.close()
                wait_s = self.inventory.file.reconnect_s
                self._say(f"{name} went away; waiting up to {wait_s:g} s")
            try:
                self._hosts[name] = self._connect_within(name, wait_s)
            except Unreachable as failure:
                self._given_up[name] = (time.monotonic(), failure)
                raise
            self._given_up.pop(name, None)
            return self._hosts[name]

    def connected(self, name: str) -> Host | None:
        """Return a host if it is connected now. This makes no connection."""
        host = self._hosts.get(name)
        return host if host and host.connected else None

    def separate_cpus(self, wanted: bool) -> None:
        """On the lab, give the clients and the devices CPUs of their own from now on, or stop that."""
        self._lab_cpus = cpus.share_out(self.inventory) if wanted else {}
        for name, host in self._hosts.items():
            host.lab_cpus = self._lab_cpus.get(name)

    def machine(self, name: str) -> str:
        """Return an id that is equal for hosts that share their CPUs: on one kernel, or in a lab."""
        return "lab" if self.inventory.file.lab else self._boot_ids.get(name, "")

    def shares_kernel(self, name: str) -> bool:
        """Return whether another host of the testbed runs on this one's kernel."""
        if self.inventory.file.lab:
            return not is_guest(self.inventory.hosts[name])
        return list(self._boot_ids.values()).count(self.machine(name)) > 1

    def _connect_within(self, name: str, wait_s: float) -> Host:
        """Try to connect until `wait_s` have passed, and at least once."""
        retrying = tenacity.Retrying(
            # Even a refusal may pass: a host that is still booting refuses logins.
            retry=tenacity.retry_if_exception_type(HostError),
            stop=tenacity.stop_after_delay(wait_s) | tenacity.stop_when_event_set(self.closing),
            wait=_retry_pause_s,
            sleep=tenacity.sleep_using_event(self.closing),
            reraise=True,
        )
        try:
            return retrying(self._connect, name)
        except Unreachable:
            raise
        except HostError as error:
            raise Unreachable(error.problem, host=error.host) from None

    def _connect(self, name: str) -> Host:
        if self.closing.is_set():
            raise Unreachable("the run is stopping", host=name)
        # In the middle of a run, a question would hold up the other hosts until somebody came.
        first_try = name not in self._boot_ids and name not in self._given_up
        connection = Connection(
            self.inventory, name, self._connect_timeout_s, self._prompter, attended=first_try
        )
        connection.open()
        host = Host(
            self.inventory.hosts[name],
            connection,
            self._holder.for_connection(name),
            functools.partial(self._prompter.sudo_password, name),
        )
        host.lab_cpus = self._lab_cpus.get(name)
        try:
            self._boot_ids[name] = host.ask("cat /proc/sys/kernel/random/boot_id").strip()
        except BaseException:
            host.close()
            raise
        return host


def _retry_pause_s(state: tenacity.RetryCallState) -> float:
    refused = state.outcome and isinstance(state.outcome.exception(), Refused)
    return _RETRY_REFUSED_S if refused else _RETRY_UNREACHABLE_S


def in_parallel(work: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """Call `work` on each item in parallel, and return the results in the items' order."""
    with ThreadPoolExecutor(_MAX_THREADS) as pool:
        return list(pool.map(work, items))
