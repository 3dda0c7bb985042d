"""A private FreeRADIUS that knows one user, whose password it holds only as a SHA-256 hash."""

import hashlib
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from experiments.definition import Port
from experiments.tools.templates import render
from experiments.trial import Trial
from hosts.programs import Program

FREERADIUS = Program("freeradius", ("-v",), ("freeradius",), ("freeradius",), places=("radiusd",))
PORT = Port("radius", "udp", 18120)
READY = "Ready to process requests"

#: A driver may charge a socket a whole page for each packet, so that the usual buffer holds under 64.
_PACKET_B = 4096
_CONFIG = Path(__file__).with_name("radiusd.conf.j2")


@dataclass(frozen=True)
class Login:
    secret: str = field(repr=False)
    user: str
    password: str = field(repr=False)


def files(
    address: str, port: int, login: Login, workers: int = 0, prefix: str = "/usr", window: int = 0
) -> dict[str, str]:
    """The configuration folder, by file name. `prefix` is where FreeRADIUS is installed."""
    prefixes = dict.fromkeys(
        [prefix, "/usr"] if re.fullmatch(r"[\w./+-]+", prefix, re.A) else ["/usr"]
    )
    libraries = [
        f"{at}/{lib}" for at in prefixes for lib in ("lib64/freeradius", "lib/freeradius", "lib")
    ]
    hashed = hashlib.sha256(login.password.encode()).hexdigest()
    config = render(
        _CONFIG,
        address=address,
        port=port,
        secret=login.secret,
        workers=workers,
        libraries=libraries,
        buffer_b=window and max(window, 64) * _PACKET_B,
    )
    return {"radiusd.conf": config, "users": f"{login.user} SHA2-Password := 0x{hashed}\n"}


@contextmanager
def serving(trial: Trial, login: Login, threaded: bool, window: int = 0) -> Iterator[int]:
    """Gives the port. Afterwards the step `threads` holds the kernel's count of them.

    `window` is how many requests of a closed loop its socket must have room for.
    """
    host, port = trial.device, PORT.on(trial.spec)
    facts = trial.facts[host.name]
    trial.evidence["threading"] = "multi" if threaded else "single"
    workers = (facts["cores"] or 1) if threaded else 0
    prefix = PurePosixPath(facts["programs"][FREERADIUS.name]).parent.parent
    config = files(host.address, port, login, workers, str(prefix), window)
    for name, text in config.items():
        host.write(f"raddb/{name}", text)
        trial.evidence[name] = text
    command = host.command(
        FREERADIUS, "-f", *([] if threaded else ["-t"]), "-l", "stdout", "-d", host.path("raddb")
    )
    ready = f"grep -q '{READY}' {host.path('freeradius.log')}"
    # It remembers no request. But threads have a long queue, which an overload would leave full.
    with trial.serve(
        "freeradius", host, command, ready, keep=not threaded, config=config
    ) as daemon:
        yield port
        tasks = f'read -r pid _ <{daemon.handle} && set -- /proc/$pid/task/* && [ -d "$1" ]'
        trial.look("threads", host, f"{tasks} && echo Threads: $#")
