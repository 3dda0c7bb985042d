"""Our hold on a host: private folders that the host itself removes when we are gone."""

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

BEAT_S = 2
#: The host gives up on us after about as long; see nb_keep in remote.sh.
SILENCE_S = 30
_RELEASE_S = 10


@dataclass(frozen=True)
class Holder:
    #: The same for every launch into one run folder, so that a run can take over from itself.
    run: str
    who: str
    #: `<host>:<random>`. A claim for the same run and host from another connection is stale.
    connection: str = "-"

    @classmethod
    def for_run(cls, folder: Path) -> Self:
        try:
            user = getpass.getuser()
        except (KeyError, OSError):
            user = str(os.getuid())
        who = f"{user}@{socket.gethostname()}"
        since = time.strftime("%Y-%m-%d %H:%M %Z")
        return cls(
            digest([who, str(folder.resolve())]), f"{who} (process {os.getpid()}, since {since})"
        )

    @classmethod
    def visitor(cls) -> Self:
        """For a command that claims nothing, to which every run is another's."""
        return cls("visitor", "a visitor")

    def connecting(self, host: str) -> Self:
        return replace(self, connection=f"{host}:{secrets.token_hex(6)}")

    def succeeds(self, other: "Holder") -> bool:
        same_host = self.connection.split(":")[0] == other.connection.split(":")[0]
        return self.run == other.run and same_host and self.connection != other.connection


def holders(ask: Callable[[str], str]) -> dict[str, Holder]:
    """Who holds the machine, by control folder."""
    lines = [line.split(" ", 3) for line in ask("nb_holders").splitlines()]
    return {words[0]: Holder(words[1], words[3], words[2]) for words in lines if len(words) == 4}


class Claim:
    def __init__(
        self,
        shell: Shell,
        workdir: str,
        holder: Holder,
        on_silence: Callable[[], None],
        pace: float = 1,
    ) -> None:
        """Takes `shell` over. `on_silence` is called if the host stops answering."""
        self._shell = shell
        self._pace = pace
        self._lapsed = False
        self._released = threading.Event()
        label = f"{holder.run} {holder.connection} {holder.who}"
        shell.send(shlex.join(["nb_keep", secrets.token_hex(5), workdir, label]))
        pattern = r"kept (/[\w./+-]+) (/[\w./+-]+)\n"
        try:
            answer = shell.await_output(
                lambda out, _: bool(re.search(pattern.encode(), out)), START_TIMEOUT_S, "mkdir"
            )
        except HostError as error:
            shell.close()
            raise HostError(f"cannot make a private folder in {workdir}: {error}") from None
        self.control, self.folder = re.findall(pattern, answer)[0]
        self._beaten = time.time()
        threading.Thread(target=self._beat, args=(on_silence,), daemon=True).start()

    @property
    def held(self) -> bool:
        """False for good once the host has let go, or may be about to, as after a laptop's sleep."""
        # The wall clock, since the monotonic one stands still while this machine sleeps.
        if time.time() - self._beaten > SILENCE_S - BEAT_S or self._shell.ended:
            self._lapsed = True
        return not self._lapsed

    def _beat(self, on_silence: Callable[[], None]) -> None:
        heard = time.monotonic()
        while not self._released.wait(BEAT_S):
            if not self.held or time.monotonic() - heard > SILENCE_S * self._pace:
                if not self._released.is_set():
                    on_silence()
                return
            self._beaten = time.time()
            with suppress(HostError):
                if self._shell.heard():
                    heard = time.monotonic()
                self._shell.send("")

    def release(self) -> None:
        """Returns when the host is clean, or cannot be heard; then it cleans up by itself."""
        self._released.set()
        self._shell.finish(_RELEASE_S * self._pace)
