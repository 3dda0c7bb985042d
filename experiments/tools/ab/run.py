"""Opens short connections with ApacheBench.

Unlike wrk, it times a request from before it connects, never resumes a session, and sleeps while
it waits, so that its CPU time shows whether it was the limit.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from experiments.tools.load_generator.pacing import share_of
from experiments.tools.openssl.tls import Tls, client_environment
from experiments.trial import Trial, Unsupported
from hosts.facts import cached_per_connection
from hosts.host import Host
from hosts.programs import Program

AB = Program("ab", ("-V",), ("apache2-utils",), ("httpd-tools",))

#: ab needs a number of requests to make room for. One core makes far fewer handshakes a second.
_MAX_REQUESTS_PER_S = 20_000


@dataclass(frozen=True)
class Load:
    """The short connections of one trial."""

    url: str
    tls: Tls
    #: How many are open at once, over all processes.
    connections: int
    #: The most processes that may share them. Each uses one core.
    max_processes: int
    duration_s: int
    timeout_s: int
    #: Whether to record the percentiles of the latency. Those of several processes cannot be joined.
    percentiles: bool = False


def require_tls13(client: Host) -> None:
    """Refuse an ab that would take `-f TLS1.3` for TLS 1.0, and goes no higher than 1.2 without it."""
    if "TLS1.3" not in _usage(client):
        raise Unsupported(
            f"ab on {client.name} has no TLS 1.3, which came with Apache 2.4.54. Give the path of "
            'a newer one under `programs`, or measure with tls: "1.2"'
        )


@cached_per_connection
def _usage(client: Host) -> str:
    return client.ask(f"{client.command(AB, '-h')} 2>&1")


def measure(trial: Trial, load: Load) -> None:
    """Run the load on its own."""
    limit_s = load.duration_s + load.timeout_s + 15
    with script_for(trial, load) as script:
        trial.measure("ab", trial.client, script, load.duration_s, timeout_s=limit_s)


@contextmanager
def script_for(trial: Trial, load: Load) -> Iterator[str]:
    """Yield the script that runs the load, for the block to run. It is empty without connections.

    Afterwards the step `ab-<number>` holds each process's report, percentiles and CPU time.
    """
    processes = min(load.max_processes, load.connections)
    jobs = ""
    for index in range(processes):
        connections = share_of(load.connections, index, processes)
        jobs += f"({_job(trial.client, load, f'ab.{index + 1}', connections)}) & "
    yield f"ulimit -n $(ulimit -Hn); rm -f ab.*; {jobs}wait" if jobs else ""
    for number in range(1, processes + 1):
        stem = f"ab.{number}"
        script = f"cat {stem}.errors >&2; cat {stem}.report {stem}.csv {stem}.times 2>&-"
        trial.run(f"ab-{number}", trial.client, script, check=False)


def _job(client: Host, load: Load, stem: str, connections: int) -> str:
    """Return the command of one process, whose output goes to files that begin with `stem`."""
    arguments = ["-q", "-c", connections, "-t", load.duration_s]
    # -n must follow -t, which sets it to 50,000.
    arguments += ["-n", _MAX_REQUESTS_PER_S * load.duration_s]
    arguments += ["-s", load.timeout_s, "-f", f"TLS{load.tls.version}"]
    if load.percentiles:
        arguments += ["-e", f"{stem}.csv"]
    environment = client_environment(client, load.tls)
    command = client.command(AB, *arguments, load.url, environment=environment)
    return f"{command} 2>&1 >{stem}.report | tail -n 4 >{stem}.errors; times >{stem}.times"
