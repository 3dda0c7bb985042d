"""Programs that stay up on a host: waiting for them, and keeping them from trial to trial."""

import threading
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, suppress
from dataclasses import dataclass
from typing import Any

from hosts.errors import HostError
from hosts.host import TIMEOUT_S, Host

_LOG_BYTES = 8000
#: The pause between two tests of a condition, on a fast host.
_POLL_S = 0.005
#: Each pause starts `sleep`, at the cost of the daemon that is awaited, so a slow host pauses
#: longer: by this much for each unit of `Host.slowdown`.
_POLL_STEP_S = 0.015
_LONGEST_POLL_S = 0.25


@dataclass(frozen=True)
class Daemon:
    """A process that `Host.start` has started, with the file that takes its output."""

    host: Host
    handle: str
    log: str
    #: An earlier trial started it, so its counters and logs do not begin at zero.
    reused: bool = False


def wait(
    host: Host, condition: str, what: str, timeout_s: float = TIMEOUT_S, unless_gone: str = ""
) -> bool:
    """Wait until a shell condition holds, and return True.

    Return False if the process with the handle `unless_gone` ends first. `what` says in the
    message of a time-out what was waited for.
    """
    exit_if_gone = f"{_is_running(unless_gone, '$nb_pid')} || exit; " if unless_gone else ""
    pause_s = min(_POLL_S + _POLL_STEP_S * (host.slowdown - 1), _LONGEST_POLL_S)
    loop = f"until {condition}; do {exit_if_gone}nb_nap {pause_s:.3f}; done >/dev/null"
    script = f"nb_pid=0; {loop}; echo held"
    return "held" in host.ask(script, timeout_s, what=what)


def alive(daemon: Daemon) -> bool:
    """Return whether the daemon's first process is still running."""
    condition = _is_running(daemon.handle, str(daemon.host.daemon_ids.get(daemon.handle, 0)))
    return bool(daemon.host.ask(f"{condition} && echo yes", builtins=True))


def _is_running(handle: str, process_id: str) -> str:
    """Return a shell condition that holds while the first process of a group runs. It sets nb_pid.

    A process that has ended has no current folder. That is much quicker to see than its state, which
    a shell reads byte by byte, but another user's process hides it.
    """
    return f"{{ [ -e /proc/{process_id}/cwd ] || nb_running {handle}; }}"


def output(daemon: Daemon) -> str:
    """Return the end of the daemon's log."""
    return daemon.host.ask(f"exec tail -c {_LOG_BYTES} {daemon.log}")


def log_tail(daemon: Daemon) -> str:
    """Return the last lines of the daemon's log as one short line, for an error message."""
    lines = output(daemon).splitlines()[-4:]
    return " ".join(word for line in lines for word in line.split())[-400:] or "it said nothing"


@dataclass(frozen=True)
class OpenContext:
    """A context manager that has been entered, and the value that it gave."""

    host: Host
    #: What it was made from, such as a daemon's command and configuration.
    key: object
    value: Any
    stack: ExitStack


class OpenContexts:
    """The contexts that stay open after the trial that entered them, by host and name."""

    def __init__(self) -> None:
        self._contexts: dict[tuple[str, str], OpenContext] = {}
        self._lock = threading.Lock()

    def get(self, host: Host, name: str, key: object) -> OpenContext | None:
        """Return the context of this name, if it was entered with this key over this connection."""
        context = self._contexts.get((host.name, name))
        return context if context and context.host is host and context.key == key else None

    def enter(
        self, host: Host, name: str, key: object, make: Callable[[], AbstractContextManager[Any]]
    ) -> OpenContext:
        """Enter `make()`, and keep it open under this name until `end`."""
        stack = ExitStack()
        context = OpenContext(host, key, stack.enter_context(make()), stack)
        with self._lock:
            self._contexts[host.name, name] = context
        return context

    def end(
        self, hosts: Collection[str] | None = None, but: Collection[tuple[str, str]] = ()
    ) -> None:
        """Exit the contexts of these hosts, or of all, each host's latest first.

        The hosts do so side by side. Those whose host and name are in `but` stay open.
        """
        with self._lock:
            ending = [
                self._contexts.pop((host, name))
                for host, name in list(self._contexts)
                if (hosts is None or host in hosts) and (host, name) not in but
            ]

        def close(host: str) -> None:
            for context in reversed(ending):
                if context.host.name == host:
                    with suppress(HostError):
                        context.stack.close()

        with ThreadPoolExecutor() as pool:
            exits = [pool.submit(close, host) for host in {each.host.name for each in ending}]
        for each in exits:
            each.result()
