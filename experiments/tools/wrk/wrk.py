"""Load from wrk."""

from experiments.tools.openssl.tls import Tls, offering
from experiments.trial import Trial
from hosts.programs import Program

WRK = Program("wrk", ("-v",), ("wrk",))

#: wrk's own report rounds to three digits. A script with only `done` costs the load nothing.
_UNROUNDED = """done = function(summary, latency)
  io.stderr:write(string.format("unrounded %d %.0f %.3f %d %d %d\\n", summary.duration, summary.bytes,
    latency.mean, latency:percentile(50), latency:percentile(99), latency.max))
end
"""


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
    command = client.command(
        WRK,
        *("--threads", threads, "--connections", connections, "--duration", f"{duration_s}s"),
        *("--timeout", f"{timeout_s}s", "--script", client.write("unrounded.lua", _UNROUNDED)),
        *(() if keep_alive else ("--header", "Connection: close")),
        url,
        environment=offering(client, tls) if tls else None,
    )
    if beside:
        command = f"({beside}) & {command}; status=$?; wait; exit $status"
    trial.measure("wrk", client, command, duration_s, timeout_s=duration_s + timeout_s + 15)
