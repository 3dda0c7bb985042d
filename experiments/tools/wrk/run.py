"""Loads a web server with wrk, after warming the server up."""

import math
import re
from pathlib import Path

from experiments.tools.nginx.run import Server
from experiments.tools.openssl.tls import Tls, client_environment
from experiments.tools.wrk.read import LABEL, MEASURED
from experiments.trial import Share, Trial
from hosts.host import Host
from hosts.programs import Program

WRK = Program(
    "wrk",
    ("-v",),
    ("wrk",),
    otherwise="Ubuntu 18.04 and 20.04 and Enterprise Linux have no wrk: build it from "
    "github.com/wg/wrk with `make`, which needs gcc, perl and unzip.",
)
#: A trial on a slow device is made longer, up to this.
MAX_DURATION_S = 60

#: How long a lone request may take on a fast device.
_WARM_UP_TIMEOUT_S = 3
#: wrk holds the page of a lone request in its memory.
_MAX_WARM_UP_PAGE_B = 16 << 20
#: More connections than this may not fit under the usual limit of 1,024 open files.
_USUAL_MAX_CONNECTIONS = 700
#: The time of a full handshake, by the daemon's handle. A daemon may be kept for many trials.
_handshake_s: dict[str, float] = {}


def measure(
    trial: Trial,
    url: str,
    tls: Tls,
    *,
    connections: int,
    duration_s: int,
    timeout_s: int,
    keep_alive: bool = False,
    threads: int = 1,
    beside: str = "",
) -> None:
    """Run the load as the step `wrk`, with its threads dealt out to the trial's clients.

    `beside` is a script that starts with it on the first client, and is waited for.
    """

    def command(share: Share) -> str:
        client, own = share.client, share.of(connections)
        environment = client_environment(client, tls) | {"NICBENCH_CONNECTIONS": str(own)}
        arguments = ["--threads", share.processes, "--connections", own]
        arguments += ["--duration", f"{duration_s}s", "--timeout", f"{timeout_s}s"]
        arguments += ["--script", _install(client, "report.lua")]
        if not keep_alive:
            arguments += ["--header", "Connection: close"]
        wrk = client.command(WRK, *arguments, url, environment=environment)
        return f'ulimit -Sn "$(ulimit -Hn)"; {wrk}' if own > _USUAL_MAX_CONNECTIONS else wrk

    commands = {share.client: command(share) for share in trial.shares(threads)}
    if beside:
        first = trial.client
        commands[first] = f"({beside}) & {commands[first]}; status=$?; wait; exit $status"
    trial.evidence[LABEL] = MEASURED
    trial.measure_together("wrk", commands, duration_s, timeout_s=duration_s + timeout_s + 15)


def require_even_share(connections: int, threads: int) -> None:
    """Raise `ValueError` unless the threads can share the connections evenly."""
    if connections % threads:
        raise ValueError(
            f"{threads} threads cannot share {connections} connections evenly, and wrk would open "
            "fewer. Make connections a multiple of threads"
        )


def max_threads(connections: int, cores: int) -> int:
    """Return the most threads that the cores allow and that share the connections evenly."""
    return max(count for count in range(1, cores + 1) if connections % count == 0)


def warm_up(
    trial: Trial,
    server: Server,
    tls: Tls,
    duration_s: int,
    handshakes: float,
    size: int | None = None,
) -> int:
    """Warm the server up, and return how long the trial must last.

    That is `duration_s`, or the time of so many full `handshakes` if the device needs longer for
    them. With `size`, each handshake is followed by a download of that page.
    """
    handle = server.daemon.handle
    url = server.warm_up_url(size if size and size <= _MAX_WARM_UP_PAGE_B else None)
    if handle not in _handshake_s:
        _handshake_s[handle] = _time_one_request(trial, server, tls, url)
    if _handshake_s[handle] * handshakes > duration_s:
        # A server's first handshake takes many times longer than the rest.
        _handshake_s[handle] = min(_handshake_s[handle], _time_one_request(trial, server, tls, url))
    needed_s = min(math.ceil(_handshake_s[handle] * handshakes), MAX_DURATION_S)
    if needed_s > duration_s:
        trial.evidence["lengthened_to_s"] = needed_s
    return max(duration_s, needed_s)


def _time_one_request(trial: Trial, server: Server, tls: Tls, url: str) -> float:
    """Return the seconds of a lone request, or 0 if nothing answers: the load then shows why."""
    client = trial.client
    limit_s = math.ceil(server.daemon.host.time_limit(_WARM_UP_TIMEOUT_S))
    arguments = ["--threads", 1, "--connections", 1, "--duration", f"{limit_s}s"]
    arguments += ["--script", _install(client, "once.lua"), url]
    command = client.command(WRK, *arguments, environment=client_environment(client, tls))
    trial.evidence["warm_ups"] = trial.evidence.get("warm_ups", 0) + 1
    step = trial.run("warm-up", client, command, limit_s + 15, check=False, lasts_s=limit_s)
    took = re.search(r"^took ([\d.]+)$", step.stderr, re.MULTILINE)
    return float(took[1]) if took else 0


def _install(client: Host, script: str) -> str:
    return client.write(script, Path(__file__).with_name(script).read_text(encoding="utf-8"))
