"""A private FreeRADIUS that knows one user, whose password it holds only as a SHA-256 hash."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from experiments.definition import Port
from experiments.trial import Trial, render
from hosts.programs import Program

FREERADIUS = Program("freeradius", ("-v",), ("freeradius",), ("freeradius",), places=("radiusd",))
PORT = Port("radius", "udp", 18120)
READY = "Ready to process requests"

_CONFIG = Path(__file__).with_name("radiusd.conf.j2")


@dataclass(frozen=True)
class Login:
    secret: str = field(repr=False)
    user: str
    password: str = field(repr=False)


def files(address: str, port: int, login: Login, workers: int = 0) -> dict[str, str]:
    """The configuration folder, by file name."""
    hashed = hashlib.sha256(login.password.encode()).hexdigest()
    config = render(_CONFIG, address=address, port=port, secret=login.secret, workers=workers)
    return {"radiusd.conf": config, "users": f"{login.user} SHA2-Password := 0x{hashed}\n"}


@contextmanager
def serving(trial: Trial, login: Login, threaded: bool) -> Iterator[int]:
    """Gives the port. Afterwards the step `threads` holds the kernel's count of them."""
    host, port = trial.device, PORT.on(trial.spec)
    workers = (trial.facts[host.name]["cores"] or 1) if threaded else 0
    for name, text in files(host.address, port, login, workers).items():
        host.write(f"raddb/{name}", text)
        trial.evidence[name] = text
    command = host.command(
        FREERADIUS, "-f", *([] if threaded else ["-t"]), "-d", host.path("raddb")
    )
    ready = f"grep -q '{READY}' {host.path('freeradius.log')}"
    with trial.serve("freeradius", host, command, ready) as daemon:
        yield port
        status = f"/proc/$(cut -d' ' -f1 {daemon.handle})/status"
        trial.run("threads", host, f"grep Threads: {status}", check=False)
