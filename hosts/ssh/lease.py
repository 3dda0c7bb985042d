"""A run's lease on a host: private folders that the host itself removes when heartbeats stop."""

import getpass
import os
import re
import secrets
import shlex
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from hosts.errors import HostError
from hosts.ssh.shell import START_TIMEOUT_S, Shell
from store.records import digest

HEARTBEAT_S = 2
#: The host ends a lease after about this long without a heartbeat; see nb_keep in remote.sh.
SILENCE_S = 30
_RELEASE_TIMEOUT_S = 10
#: nb_keep's answer, with the control folder and the work folder.
_GRANTED = r"kept (/[\w./+-]+) (/[\w./+-]+)\n"


@dataclass(frozen=True)
class Holder:
    """The run in whose name a lease is taken."""

    #: The same for every launch into one run folder, so that a run can take over from itself.
    run: str
    #: The user and process, for messages to others.
    who: str
    #: `<host>:<random>`. A lease for the same run and host from another connection is stale.
    connection: str = "-"

    @classmethod
    def for_run(cls, folder: Path) -> Self:
        """Return the holder for this process, measuring into a run folder."""
        try:
            user = getpass.getuser()
        except (KeyError, OSError):
            user = str(os.getuid())
        account = f"{user}@{socket.gethostname()}"
        since = time.strftime("%Y-%m-%d %H:%M %Z")
        return cls(
            run=digest([account, str(folder.resolve())]),
            who=f"{account} (process {os.getpid()}, since {since})",
        )

    @classmethod
    def visitor(cls) -> Self:
        """Return the holder for a command that takes no lease, to which every run is another's."""
        return cls("visitor", "a visitor")

    def for_connection(self, host: str) -> Self:
        """Return this holder with the id of a new connection to `host`."""
        return replace(self, connection=f"{host}:{secrets.token_hex(6)}")

    def replaces(self, other: "Holder") -> bool:
        """Return whether `other` is an earlier connection of this run to the same host."""
        same_host = self.connection.split(":")[0] == other.connection.split(":")[0]
        return self.run == other.run and same_host and self.connection != other.connection


def live_holders(ask: Callable[[str], str]) -> dict[str, Holder]:
    """Return the holder of each live lease on a machine, by the lease's control folder."""
    holders = {}
    for line in ask("nb_holders").splitlines():
        match line.split(" ", 3):
            case [control_folder, run, connection, who]:
                holders[control_folder] = Holder(run, who, connection)
    return holders


class Lease:
    """A lease on one host, which a thread renews until `release`.

    `control_folder` lists our processes and what to undo. `work_folder` holds the daemons' files.
    """

    def __init__(
        self,
        shell: Shell,
        workdir: str,
        holder: Holder,
        on_silence: Callable[[], None],
        slowdown: float,
    ) -> None:
        """Take the lease, using up `shell`. `on_silence` is called if the host stops answering."""
        self._shell = shell
        self._slowdown = slowdown
        self._lapsed = False
        self._released = threading.Event()
        label = f"{holder.run} {holder.connection} {holder.who}"
        shell.send(shlex.join(["nb_keep", secrets.token_hex(5), workdir, label]))
        try:
            answer = shell.read_until(
                lambda out, _: bool(re.search(_GRANTED.encode(), out)), START_TIMEOUT_S, "mkdir"
            )
        except HostError as error:
            shell.close()
            raise HostError(f"cannot make a private folder in {workdir}: {error}") from None
        self.control_folder, self.work_folder = re.findall(_GRANTED, answer)[0]
        self._last_heartbeat = time.time()
        threading.Thread(target=self._send_heartbeats, args=(on_silence,), daemon=True).start()

    @property
    def held(self) -> bool:
        """False for good once the host has ended it, or may be about to, as after a laptop's sleep."""
        # The wall clock, since the monotonic one stands still while this machine sleeps.
        if time.time() - self._last_heartbeat > SILENCE_S - HEARTBEAT_S or self._shell.ended:
            self._lapsed = True
        return not self._lapsed

    def _send_heartbeats(self, on_silence: Callable[[], None]) -> None:
        last_reply = time.monotonic()
        while not self._released.wait(HEARTBEAT_S):
            if not self.held or time.monotonic() - last_reply > SILENCE_S * self._slowdown:
                if not self._released.is_set():
                    on_silence()
                return
            self._last_heartbeat = time.time()
            with suppress(HostError):
                if self._shell.discard_output():
                    last_reply = time.monotonic()
                self._shell.send("")

    def release(self) -> None:
        """End the lease, and wait until the host is clean. One that is silent cleans up by itself."""
        self._released.set()
        self._shell.finish(_RELEASE_TIMEOUT_S * self._slowdown)
