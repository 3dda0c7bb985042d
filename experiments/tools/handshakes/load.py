"""Full handshakes at a set rate, from our generator on the client."""

import math
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from experiments.definition import Needs
from experiments.tools.handshakes import shaken
from experiments.tools.handshakes.generator import MAX_COUNT
from experiments.tools.nginx import nginx, placed
from experiments.tools.openssl.tls import Tls, offering
from experiments.trial import Trial, Unsupported
from hosts.programs import PYTHON
from parsers import ParseError

DEVICE, CLIENT = placed.NEEDS, Needs(programs=(PYTHON,))

_GENERATOR = Path(__file__).with_name("generator.py")
#: One more process for each of these many handshakes a second, while the client has cores.
_PER_PROCESS = 250
#: NGINX is given room for all that can be open at once, up to this.
_MOST_OPEN = 16_000
#: How long the one connection before the load may take, on a fast device.
_FIRST_S = 10


def measure(
    trial: Trial,
    tls: Tls,
    *,
    rate: float,
    duration_s: float,
    workers: int = 1,
    timeout_s: float = 1,
) -> None:
    """A whole trial: NGINX in the trial's placement, and the load. `shaken.read` reads it."""
    held = min(math.ceil(rate * timeout_s), _MOST_OPEN)
    with placed.serving(
        trial, tls, sizes=[shaken.PAGE_SIZE], workers=workers, connections=held
    ) as server:
        send(trial, server, tls, rate=rate, duration_s=duration_s, timeout_s=timeout_s)


def send(
    trial: Trial,
    server: nginx.Server,
    tls: Tls,
    *,
    rate: float,
    duration_s: float,
    timeout_s: float = 1,
) -> None:
    """A connection that has no page `timeout_s` after it was due is lost."""
    client, count = trial.client, max(1, round(rate * duration_s))
    if count > MAX_COUNT:
        raise Unsupported(f"{count} handshakes are more than the {MAX_COUNT} that a trial may have")
    # One core of the client is left to its kernel's network stack.
    cores = max(1, (trial.facts["client"]["cores"] or 1) - 1)
    first_s = server.daemon.host.patience(_FIRST_S)
    trial.evidence["tls_asked"] = asdict(tls)
    command = client.command(
        PYTHON,
        *("-IS", client.write("handshakes.py", _GENERATOR.read_text(encoding="utf-8"))),
        *(trial.address, server.endpoint.rpartition(":")[2], f"/{shaken.PAGE_SIZE}"),
        *("--size", shaken.PAGE_SIZE, "--rate", rate, "--count", count, "--ciphers", tls.ciphers),
        *("--timeout", timeout_s, "--first-timeout", first_s),
        *("--processes", min(cores, math.ceil(rate / _PER_PROCESS))),
        environment=offering(client, tls),
    )
    limit_s = count / rate + first_s + timeout_s + 15
    step = trial.measure(shaken.STEP, client, command, count / rate, timeout_s=limit_s)
    with suppress(ParseError, KeyError):
        trial.narrow_cpu_window(shaken.load_s(shaken.parse(step.stdout)))
