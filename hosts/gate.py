"""Starting a command on several hosts at the same moment, and checking that they ran together.

Each command waits at a *gate*, which is a named pipe on its host. Once all are waiting, the
controller writes to every pipe. All times are the controller's, so the hosts' clocks need not agree.
"""

import time
from collections.abc import Callable, Collection, Mapping
from concurrent.futures import FIRST_EXCEPTION, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass

from hosts import daemons
from hosts.errors import HostError
from hosts.host import Host
from store.records import Step

#: A program that waits by itself finds the pipe's path in this variable. It opens the pipe, makes
#: the file of that path plus `.ready`, and reads a line.
VARIABLE = "NICBENCH_GATE"
#: For how long only some of the hosts may be running: seconds, plus a share of the whole time.
#: wrk looks at its clock ten times a second, so two that start together can end 0.1 s apart.
_MAX_APART_S, _MAX_APART_SHARE = 0.15, 0.05

#: Runs a script on a host under a handle, and returns its step.
RunStep = Callable[[Host, str, str], Step]


@dataclass(frozen=True)
class Span:
    """When one host's command ran, in seconds since the first gate was opened."""

    #: Its gate was opened between these two times.
    earliest_start_s: float
    latest_start_s: float
    end_s: float


class Gate:
    """Holds back one host's command until `open`."""

    def __init__(self, host: Host) -> None:
        self.host = host
        self.handle = host.new_handle()
        self._pipe = f"{self.handle.rpartition('/')[0]}/gate"
        host.run(f"rm -f {self._pipe} {self._pipe}.ready && mkfifo {self._pipe}")

    def script(self, command: str, waits_itself: bool) -> str:
        """Return a script that runs `command` behind the gate."""
        ready = f"true >{self._pipe}.ready"
        waiting = "" if waits_itself else f"{ready}; read -r _ <&9; "
        # A command that ends before it waits counts as ready, so that its own error is the one told.
        return (
            f"export {VARIABLE}={self._pipe}; exec 9<>{self._pipe}; {waiting}(\n{command}\n) 9>&-; "
            f"status=$?; {ready}; exit $status"
        )

    def wait_until_ready(self) -> None:
        daemons.wait(self.host, f"[ -e {self._pipe}.ready ]", "its load to be ready")

    def open(self) -> tuple[float, float]:
        """Let the command go on. Return two times between which that happened."""
        before = time.monotonic()
        self.host.ask(f"echo 1<>{self._pipe}", builtins=True)
        return before, time.monotonic()


def run_together(
    gates: Collection[Gate], commands: Mapping[Host, str], run: RunStep, waits_itself: bool
) -> dict[str, Span]:
    """Run each host's command from the same moment on, and return the spans by host.

    If one fails, the others are ended, and its error is raised.
    """

    def run_behind(gate: Gate) -> float:
        run(gate.host, gate.script(commands[gate.host], waits_itself), gate.handle)
        return time.monotonic()

    with ThreadPoolExecutor(2 * len(gates)) as pool:
        running = [pool.submit(run_behind, gate) for gate in gates]
        try:
            list(pool.map(Gate.wait_until_ready, gates))
            _raise_first_error(running)
            opened = list(pool.map(Gate.open, gates))
            wait(running, return_when=FIRST_EXCEPTION)
            _raise_first_error(running)
        except BaseException:
            for gate in gates:
                with suppress(HostError):
                    gate.host.stop(gate.handle)
            raise
    zero = min(before for before, _ in opened)
    return {
        gate.host.name: Span(*(round(moment - zero, 4) for moment in (*start, ended.result())))
        for gate, start, ended in zip(gates, opened, running, strict=True)
    }


def _raise_first_error(futures: Collection[Future[float]]) -> None:
    for future in futures:
        if future.done():
            future.result()


def require_overlap(spans: Mapping[str, Span], sending_s: float | None = None) -> None:
    """Raise a HostError unless all hosts were running for nearly all of the time.

    `sending_s` is for how long the commands send, if they may then go on to await late replies.
    """
    ends_s = {name: span.end_s for name, span in spans.items()}
    if sending_s:
        ends_s = {name: min(end_s, sending_s) for name, end_s in ends_s.items()}
    last_to_start = max(spans, key=lambda name: spans[name].latest_start_s)
    first_to_end = min(ends_s, key=ends_s.__getitem__)
    whole_s = max(ends_s.values())
    late_s, early_s = spans[last_to_start].latest_start_s, whole_s - ends_s[first_to_end]
    if late_s + early_s <= min(_MAX_APART_S + _MAX_APART_SHARE * whole_s, whole_s / 2):
        return
    if late_s > early_s:
        host, how = last_to_start, "it may have started well after the others"
    else:
        host, how = first_to_end, "it ended well before the others"
    raise HostError(f"the clients' loads did not overlap: {how}", host=host)
