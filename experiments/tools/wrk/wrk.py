"""Load from wrk."""

import math
import re
from pathlib import Path

from experiments.tools.nginx.nginx import Server
from experiments.tools.openssl.tls import Tls, offering
from experiments.tools.wrk import fetched
from experiments.trial import Trial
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
LONGEST_S = 60

#: How long a lone request may take on a fast device.
_ONCE_S = 3
#: wrk holds the page of a lone request in its memory.
_LARGEST_B = 16 << 20
#: By daemon, the time of a full handshake. It may be kept for many trials.
_HANDSHAKE_S: dict[str, float] = {}


def load(
    trial: Trial,
    url: str,
    tls: Tls | None,
    *,
    connections: int,
    duration_s: int,
    timeout_s: int,
    keep_alive: bool = False,
    threads: int = 1,
    beside: str = "",
) -> None:
    """`beside` is a script that starts with wrk, and is waited for."""
    client = trial.client
    environment = offering(client, tls) if tls else {}
    command = client.command(
        WRK,
        *("--threads", threads, "--connections", connections, "--duration", f"{duration_s}s"),
        *("--timeout", f"{timeout_s}s", "--script", _script(client, "report.lua")),
        *(() if keep_alive else ("--header", "Connection: close")),
        url,
        environment=environment | {"NICBENCH_CONNECTIONS": str(connections)},
    )
    if beside:
        command = f"({beside}) & {command}; status=$?; wait; exit $status"
    trial.evidence[fetched.LABEL] = fetched.MEASURED
    trial.measure("wrk", client, command, duration_s, timeout_s=duration_s + timeout_s + 15)


def require_even(connections: int, threads: int) -> None:
    if connections % threads:
        raise ValueError(
            f"{threads} threads cannot share {connections} connections evenly, and wrk would open "
            "fewer. Make connections a multiple of threads"
        )


def most_threads(connections: int, cores: int) -> int:
    """As many as the cores allow and as share the connections evenly."""
    return max(count for count in range(1, cores + 1) if connections % count == 0)


def warmed(
    trial: Trial,
    server: Server,
    tls: Tls,
    duration_s: int,
    handshakes: float,
    size: int | None = None,
) -> int:
    """Warm the server up, and give the trial's length: `duration_s`, or on a device that is too
    slow for that, the time of so many full `handshakes`. A server's first takes many times longer.

    With `size`, each is followed by a download of that page.
    """
    handle = server.daemon.handle
    url = server.warming_url(size if size and size <= _LARGEST_B else None)
    if handle not in _HANDSHAKE_S:
        _HANDSHAKE_S[handle] = _once(trial, server, tls, url)
    if _HANDSHAKE_S[handle] * handshakes > duration_s:
        _HANDSHAKE_S[handle] = min(_HANDSHAKE_S[handle], _once(trial, server, tls, url))
    needed_s = min(math.ceil(_HANDSHAKE_S[handle] * handshakes), LONGEST_S)
    if needed_s > duration_s:
        trial.evidence["lengthened_to_s"] = needed_s
    return max(duration_s, needed_s)


def _once(trial: Trial, server: Server, tls: Tls, url: str) -> float:
    """0 if nothing answers: the load itself then shows why."""
    client, limit_s = trial.client, math.ceil(server.daemon.host.patience(_ONCE_S))
    command = client.command(
        WRK,
        *("--threads", 1, "--connections", 1, "--duration", f"{limit_s}s"),
        *("--script", _script(client, "once.lua"), url),
        environment=offering(client, tls),
    )
    trial.evidence["warm_ups"] = trial.evidence.get("warm_ups", 0) + 1
    step = trial.run("warm-up", client, command, limit_s + 15, check=False, lasts_s=limit_s)
    took = re.search(r"^took ([\d.]+)$", step.stderr, re.MULTILINE)
    return float(took[1]) if took else 0


def _script(client: Host, name: str) -> str:
    return client.write(name, Path(__file__).with_name(name).read_text(encoding="utf-8"))
