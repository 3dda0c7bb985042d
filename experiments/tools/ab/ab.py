"""Short connections from ApacheBench.

Unlike wrk, it times a request from before it connects, never resumes a session, and sleeps while
it waits, so that its CPU time shows whether it was the limit.
"""

from dataclasses import dataclass
from typing import Protocol

from experiments.tools.openssl.tls import Tls, offering
from experiments.trial import Trial, Unsupported
from hosts.facts import once_a_connection
from hosts.host import Host
from hosts.programs import Program

AB = Program("ab", ("-V",), ("apache2-utils",), ("httpd-tools",))

#: ab needs a number of requests to make room for. One core makes far fewer handshakes a second.
_MOST_PER_S = 20_000
#: A client may spend several times as much on a handshake as the server, but no more than this.
_PROCESSES_PER_WORKER = 4


def require_tls13(client: Host) -> None:
    """An older ab would take `-f TLS1.3` for TLS 1.0, and goes no higher than 1.2 without it."""
    if "TLS1.3" not in _usage(client):
        raise Unsupported(
            f"ab on {client.name} has no TLS 1.3, which came with Apache 2.4.54. Give the path of "
            'a newer one under `programs`, or measure with tls: "1.2"'
        )


@once_a_connection
def _usage(client: Host) -> str:
    return client.ask(f"{client.command(AB, '-h')} 2>&1")


class Asked(Protocol):
    """What an experiment's settings must say. The workload `latency` gets percentiles."""

    @property
    def workload(self) -> str: ...
    @property
    def connection(self) -> Tls: ...
    @property
    def short_connections(self) -> int: ...
    @property
    def workers(self) -> int: ...
    @property
    def duration_s(self) -> int: ...
    @property
    def timeout_s(self) -> int: ...


@dataclass(frozen=True)
class Load:
    trial: Trial
    point: Asked
    url: str
    #: How many of the client's cores it may use. Each process uses one.
    cores: int

    @property
    def script(self) -> str:
        """Runs the processes side by side; empty for a point without short connections."""
        jobs = [f"({self._job(number, share)}) & " for number, share in self._shares().items()]
        return f"ulimit -n $(ulimit -Hn); rm -f ab.*; {''.join(jobs)}wait" if jobs else ""

    def collect(self) -> None:
        """Record each process's report, percentiles and CPU time as the step `ab-<number>`."""
        for number in self._shares():
            files = f"ab.{number}"
            script = f"cat {files}.errors >&2; cat {files}.report {files}.csv {files}.times 2>&-"
            self.trial.run(f"ab-{number}", self.trial.client, script, check=False)

    def _shares(self) -> dict[int, int]:
        total = self.point.short_connections
        count = min(self.cores, total, _PROCESSES_PER_WORKER * self.point.workers)
        return {place + 1: len(range(place, total, count)) for place in range(count)}

    def _job(self, number: int, connections: int) -> str:
        client, point, files = self.trial.client, self.point, f"ab.{number}"
        command = client.command(
            AB,
            # -n must follow -t, which sets it to 50,000.
            *(
                "-q",
                "-c",
                connections,
                "-t",
                point.duration_s,
                "-n",
                _MOST_PER_S * point.duration_s,
            ),
            *("-s", point.timeout_s, "-f", f"TLS{point.connection.version}"),
            *(("-e", f"{files}.csv") if point.workload == "latency" else ()),
            self.url,
            environment=offering(client, point.connection),
        )
        return f"{command} 2>&1 >{files}.report | tail -n 4 >{files}.errors; times >{files}.times"
