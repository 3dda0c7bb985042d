"""Load from wrk."""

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
    *,
    connections: int,
    duration_s: int,
    timeout_s: int,
    keep_alive: bool = False,
) -> None:
    client = trial.client
    command = client.command(
        WRK,
        *("--threads", 1, "--connections", connections, "--duration", f"{duration_s}s"),
        *("--timeout", f"{timeout_s}s", "--script", client.write("unrounded.lua", _UNROUNDED)),
        *(() if keep_alive else ("--header", "Connection: close")),
        url,
    )
    trial.measure("wrk", client, command, duration_s)
