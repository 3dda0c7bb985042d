"""Offers NGINX full handshakes at a set rate, from our generator on the client."""

import math
from contextlib import AbstractContextManager, suppress
from dataclasses import asdict

from experiments.definition import Needs
from experiments.tools.handshakes import generator, read
from experiments.tools.load_generator import run as load_generator
from experiments.tools.load_generator.pacing import MAX_COUNT
from experiments.tools.load_generator.read import parse
from experiments.tools.nginx import run as nginx
from experiments.tools.openssl.tls import Tls, client_environment
from experiments.trial import Trial, Unsupported
from hosts.programs import PYTHON
from parsers import ParseError

CLIENT_NEEDS = Needs(programs=(PYTHON,))

#: The generator gets a process for each of these many handshakes a second.
_RATE_PER_PROCESS = 250
#: NGINX is given room for all connections that can be open at once, up to this.
_MAX_OPEN = 16_000
#: How long the one connection before the load may take, on a fast device.
_FIRST_TIMEOUT_S = 10


def serve(
    trial: Trial, tls: Tls, *, rate: float, timeout_s: float, workers: int = 1
) -> AbstractContextManager[nginx.Server]:
    """Run NGINX in the trial's placement, with the page and the room that such a load needs."""
    connections = min(math.ceil(rate * timeout_s), _MAX_OPEN)
    return nginx.serve_in_placement(
        trial, tls, sizes=[read.PAGE_SIZE], workers=workers, connections=connections
    )


def measure(
    trial: Trial,
    server: nginx.Server,
    tls: Tls,
    *,
    rate: float,
    duration_s: float,
    timeout_s: float = 1,
) -> None:
    """Send the load. A connection that has no page `timeout_s` after it was due is lost."""
    client, count = trial.client, max(1, round(rate * duration_s))
    if count > MAX_COUNT:
        raise Unsupported(f"{count} handshakes are more than the {MAX_COUNT} that a trial may have")
    first_timeout_s = server.daemon.host.time_limit(_FIRST_TIMEOUT_S)
    trial.evidence["connection"] = asdict(tls)
    arguments: list[object] = [*load_generator.install(client, generator)]
    arguments += [trial.address, server.port, f"/{read.PAGE_SIZE}", "--size", read.PAGE_SIZE]
    arguments += ["--rate", rate, "--count", count, "--ciphers", tls.ciphers]
    arguments += ["--timeout", timeout_s, "--first-timeout", first_timeout_s]
    arguments += ["--processes", load_generator.processes_for(trial, rate, _RATE_PER_PROCESS)]
    command = client.command(PYTHON, *arguments, environment=client_environment(client, tls))
    limit_s = count / rate + first_timeout_s + timeout_s + 15
    step = trial.measure(read.STEP, client, command, count / rate, timeout_s=limit_s)
    with suppress(ParseError, KeyError):  # Reading the record reports it.
        trial.narrow_cpu_window(read.duration_s(parse(step.stdout)))
