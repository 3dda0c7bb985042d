"""Offers NGINX new TLS connections at a set rate, from our generator on the clients."""

import math
from contextlib import AbstractContextManager, suppress
from dataclasses import asdict

from experiments.definition import Needs
from experiments.tools.handshakes import generator, read
from experiments.tools.load_generator import run as load_generator
from experiments.tools.load_generator.pacing import MAX_COUNT
from experiments.tools.nginx import run as nginx
from experiments.tools.openssl.tls import Tls, client_environment
from experiments.trial import Trial, Unsupported
from hosts.host import Host
from hosts.programs import PYTHON
from parsers import ParseError

CLIENT_NEEDS = Needs(programs=(PYTHON,))

#: The generator gets a process for each of these many handshakes a second.
_RATE_PER_PROCESS = 250
#: NGINX is given room for all connections that can be open at once, up to this.
_MAX_OPEN = 16_000
#: How long the one connection before the load may take, on a fast device.
_FIRST_TIMEOUT_S = 10
#: By default NGINX refuses a session after five minutes, and a step may last ten.
_LONG_SESSIONS = "ssl_session_timeout 1d"


def most_open(rate: float, timeout_s: float) -> int:
    """Return for how many connections at once a server needs room."""
    return min(math.ceil(rate * timeout_s), _MAX_OPEN)


def serve(
    trial: Trial,
    tls: Tls,
    *,
    rate: float,
    timeout_s: float,
    workers: int = 1,
    size: int = read.SMALLEST_PAGE_B,
) -> AbstractContextManager[nginx.Server]:
    """Run NGINX in the trial's placement, with the page and the room that such a load needs."""
    return nginx.serve_in_placement(
        trial,
        tls,
        sizes=[size],
        workers=workers,
        connections=most_open(rate, timeout_s),
        directives=[_LONG_SESSIONS] if tls.resumption else [],
    )


def measure(
    trial: Trial,
    server: nginx.Server,
    tls: Tls,
    *,
    rate: float,
    duration_s: float,
    timeout_s: float = 1,
    size: int = read.SMALLEST_PAGE_B,
    resumed_percent: int = 0,
) -> None:
    """Send the load. A connection that has no page `timeout_s` after it was due is lost."""
    count = max(1, round(rate * duration_s))
    if count > MAX_COUNT:
        raise Unsupported(f"{count} handshakes are more than the {MAX_COUNT} that a trial may have")
    first_timeout_s = server.daemon.host.time_limit(_FIRST_TIMEOUT_S)
    trial.evidence["connection"] = asdict(tls)
    address = server.endpoint.rpartition(":")[0].strip("[]")
    commands: dict[Host, str] = {}
    for share in load_generator.shares_for(trial, rate, _RATE_PER_PROCESS):
        client = share.client
        arguments: list[object] = [*load_generator.install(client, generator)]
        arguments += [address, server.port, f"/{size}", "--size", size]
        arguments += ["--rate", rate * share.fraction, "--count", share.of(count)]
        arguments += ["--processes", share.processes, "--resumed-percent", resumed_percent]
        arguments += ["--timeout", timeout_s, "--first-timeout", first_timeout_s]
        arguments += ["--ciphers", tls.ciphers]
        environment = client_environment(client, tls)
        commands[client] = client.command(PYTHON, *arguments, environment=environment)
    limit_s = count / rate + first_timeout_s + timeout_s + 15
    trial.measure_together(read.STEP, commands, count / rate, timeout_s=limit_s, waits_itself=True)
    with suppress(ParseError, KeyError):  # Reading the record reports it.
        trial.narrow_cpu_window(read.duration_s(read.whole_report(trial.steps)))
