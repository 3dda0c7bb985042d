"""Programs that stay up on a host: waiting for them, and keeping them from trial to trial."""

import threading
from collections.abc import Callable, Collection
from contextlib import AbstractContextManager, ExitStack, suppress
from dataclasses import dataclass
from typing import Any

from hosts.errors import HostError
from hosts.host import TIMEOUT_S, Host

_LOG_BYTES = 8000
#: Between two looks at a condition. Each starts `sleep`, at the cost of the daemon that is awaited,
#: so a slow host looks less often: by this much for each step of its pace.
_POLL_S = 0.005
_POLL_STEP_S = 0.015
_LONGEST_POLL_S = 0.25


@dataclass(frozen=True)
class Daemon:
    host: Host
    handle: str
    log: str
    #: An earlier trial started it, so its counters and logs do not begin at zero.
    reused: bool = False


def wait(
    host: Host, condition: str, what: str, timeout_s: float = TIMEOUT_S, unless_gone: str = ""
) -> bool:
    """Until a shell condition holds. False if the process with the handle `unless_gone` ends first."""
    alive = f"nb_running {unless_gone} || exit; " if unless_gone else ""
    nap = f"nb_nap {min(_POLL_S + _POLL_STEP_S * (host.pace - 1), _LONGEST_POLL_S):.3f}"
    script = f"until {condition}; do {alive}{nap}; done >/dev/null; echo held"
    return "held" in host.ask(script, timeout_s, what=what)


def alive(daemon: Daemon) -> bool:
    return bool(daemon.host.ask(f"nb_running {daemon.handle} && echo yes", builtins=True))


def output(daemon: Daemon) -> str:
    return daemon.host.ask(f"exec tail -c {_LOG_BYTES} {daemon.log}")


def last_words(daemon: Daemon) -> str:
    return " ".join(" ".join(output(daemon).splitlines()[-4:]).split())[-400:] or "it said nothing"


@dataclass(frozen=True)
class Entry:
    host: Host
    key: object
    value: Any
    stack: ExitStack


class Kept:
    """Contexts that outlast the trial that entered them, by host and name."""

    def __init__(self) -> None:
        self._entries: dict[tuple[str, str], Entry] = {}
        self._lock = threading.Lock()

    def get(self, host: Host, name: str, key: object) -> Entry | None:
        """What was entered under this key, over this very connection."""
        entry = self._entries.get((host.name, name))
        return entry if entry and entry.host is host and entry.key == key else None

    def enter(
        self, host: Host, name: str, key: object, make: Callable[[], AbstractContextManager[Any]]
    ) -> Entry:
        stack = ExitStack()
        entry = Entry(host, key, stack.enter_context(make()), stack)
        with self._lock:
            self._entries[host.name, name] = entry
        return entry

    def end(
        self, hosts: Collection[str] | None = None, but: Collection[tuple[str, str]] = ()
    ) -> None:
        """Leave those of these hosts, or of all, the latest first."""
        with self._lock:
            ours = [at for at in self._entries if hosts is None or at[0] in hosts]
            ending = [self._entries.pop(at) for at in reversed(ours) if at not in but]
        for entry in ending:
            with suppress(HostError):
                entry.stack.close()
