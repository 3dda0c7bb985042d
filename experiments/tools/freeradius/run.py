"""Starts a private FreeRADIUS, and loads it from the clients with our generator or with radperf.

The server knows one user, whose password it holds only as a SHA-256 hash.
"""

import hashlib
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path, PurePosixPath

from experiments.definition import Finding, Inspection, Needs, Port
from experiments.tools.freeradius import generator, read
from experiments.tools.load_generator import run as load_generator
from experiments.tools.load_generator.pacing import MAX_COUNT
from experiments.tools.templates import render
from experiments.trial import Share, Trial, secret
from hosts import network
from hosts.facts import Facts, version_at_least
from hosts.host import Host
from hosts.programs import PYTHON, Program
from parsers import ParseError

FREERADIUS = Program("freeradius", ("-v",), ("freeradius",), ("freeradius",), places=("radiusd",))
RADPERF = Program("radperf", ("-v",), only_if_named=True)
PORT = Port("radius", "udp", 18120)
DEVICE_NEEDS = Needs(programs=(FREERADIUS,), ports=(PORT,))
READY = "Ready to process requests"

#: A driver may charge a socket a whole page for each packet, so that the usual buffer holds under 64.
_PACKET_B = 4096
_CONFIG = Path(__file__).with_name("radiusd.conf.j2")
#: A batch or a closed loop slower than this, in requests a second, is taken to hang.
_MIN_RATE = 100
_MAX_TIMEOUT_S = 60


@dataclass(frozen=True)
class Login:
    """The secret that client and server share, and the one user's name and password."""

    secret: str = field(repr=False)
    user: str
    password: str = field(repr=False)


@dataclass(frozen=True)
class Load:
    """The requests of one trial."""

    #: None for as many as the server answers in `saturate_s`.
    requests: int | None
    #: Requests a second. Without it they are a closed loop, in which `window` may be unanswered.
    rate: int | None
    timeout_s: float
    window: int = 1
    #: Of our generator, on all clients together.
    processes: int = 1
    saturate_s: float = 0

    @property
    def duration_s(self) -> float:
        """The time that the load is asked to last. A batch is asked for none."""
        return self.requests / self.rate if self.rate and self.requests else self.saturate_s


def random_login() -> Login:
    """Return the login of this run, whose secrets are scrubbed from the records."""
    return Login(secret("radius-secret"), "nicbench", secret("radius-password"))


def inspect(host: Host, facts: Facts) -> Inspection:
    """Check that a device's FreeRADIUS, or the client's Python, is new enough."""
    if host.spec.role != "client":
        name, major, minor = FREERADIUS.name, 3, 0
    elif RADPERF.name in facts["programs"]:
        return Inspection()
    else:
        name, major, minor = PYTHON.name, 3, 6
    version = facts["versions"].get(name, "")
    if version_at_least(version, major, minor):
        return Inspection()
    problem = f"this needs {name} {major}.{minor} or later, and found {version or 'none'}"
    return Inspection(findings=(Finding("unsupported", problem, f"name one in programs.{name}"),))


def config_files(
    address: str, port: int, login: Login, workers: int = 0, prefix: str = "/usr", window: int = 0
) -> dict[str, str]:
    """Return the server's configuration by file name. `prefix` is where it is installed."""
    prefixes = ["/usr"]
    if prefix != "/usr" and re.fullmatch(r"[\w./+-]+", prefix, re.ASCII):
        prefixes.insert(0, prefix)
    folders = ("lib64/freeradius", "lib/freeradius", "lib")
    config = render(
        _CONFIG,
        address=address,
        port=port,
        secret=login.secret,
        workers=workers,
        libraries=[f"{each}/{folder}" for each in prefixes for folder in folders],
        buffer_b=max(window, 64) * _PACKET_B if window else 0,
    )
    hashed = hashlib.sha256(login.password.encode()).hexdigest()
    return {"radiusd.conf": config, "users": f"{login.user} SHA2-Password := 0x{hashed}\n"}


@contextmanager
def serve(trial: Trial, login: Login, threaded: bool, window: int = 0) -> Iterator[int]:
    """Run FreeRADIUS on the device, and yield its port.

    `window` is how many requests of a closed loop its socket must have room for. Afterwards the
    step `threads` holds the kernel's count of its threads.
    """
    host, port = trial.device, PORT.on(trial.spec)
    facts = trial.facts[host.name]
    trial.evidence["threading"] = "multi" if threaded else "single"
    workers = (facts["cores"] or 1) if threaded else 0
    prefix = PurePosixPath(facts["programs"][FREERADIUS.name]).parent.parent
    config = config_files(host.address, port, login, workers, str(prefix), window)
    for name, text in config.items():
        host.write(f"raddb/{name}", text)
        trial.evidence[name] = text
    mode = ["-f"] if threaded else ["-f", "-t"]
    command = host.command(FREERADIUS, *mode, "-l", "stdout", "-d", host.path("raddb"))
    ready = f"grep -q '{READY}' {host.path('freeradius.log')}"
    # It remembers no request. But threads have a long queue, which an overload would leave full.
    keep = not threaded
    with trial.serve("freeradius", host, command, ready, keep=keep, config=config) as daemon:
        yield port
        tasks = f'read -r pid _ <{daemon.handle} && set -- /proc/$pid/task/* && [ -d "$1" ]'
        trial.query("threads", host, f"{tasks} && echo Threads: $#")


def measure(trial: Trial, port: int, login: Login, load: Load) -> None:
    """Send the load as the step `load`.

    radperf sends it if the first client's entry names it, and the load has a set number of requests.
    """
    use_radperf = RADPERF.name in trial.client.spec.entry.programs and load.requests is not None
    name = trial.evidence["generator"] = read.RADPERF if use_radperf else read.OUR_GENERATOR
    trial.evidence["load"] = {"requests": load.requests, "rate": load.rate}
    send = _send_with_radperf if use_radperf else _send_with_generator
    send(trial, port, login, load)
    with suppress(ParseError):  # Reading the record reports it.
        last_reply_s = read.whole_report(trial.steps, name)["last_reply_s"]
        trial.narrow_cpu_window(max(load.duration_s, last_reply_s))


def _send_with_radperf(trial: Trial, port: int, login: Login, load: Load) -> None:
    assert load.requests
    client = trial.client
    request = f"User-Name={login.user},User-Password={login.password},Message-Authenticator=0x00\n"
    arguments = ["-s", "-f", client.write("radius/request", request), "-c", load.requests]
    # As the published study calls it. Beside -n, -p may take the place of the pacing.
    arguments += ["-n", load.rate] if load.rate else ["-p", load.window]
    arguments += [network.endpoint(trial.address, port), "auth", login.secret]
    serving_s = trial.device.time_limit(load.requests / _MIN_RATE)
    limit_s = 3 * load.duration_s + serving_s + read.RADPERF_GIVES_UP_S + 15
    # radperf's exit status is not relied on: its summary decides.
    command = client.command(RADPERF, *arguments)
    trial.measure("load", client, command, load.duration_s, timeout_s=limit_s, check=False)


def _send_with_generator(trial: Trial, port: int, login: Login, load: Load) -> None:
    def command(client: Host, *options: object) -> str:
        script = load_generator.install(client, generator)
        credentials = client.write("radius/login.json", json.dumps(asdict(login)))
        target = (trial.address, port, "--credentials", credentials)
        return client.command(PYTHON, *script, *target, *options)

    # Once this is answered, a new server is warm and a kept one has nothing left to do.
    patient_s = min(trial.device.time_limit(load.timeout_s), _MAX_TIMEOUT_S)
    first = command(trial.client, "--count", 1, "--timeout", patient_s)
    trial.run("first-request", trial.client, first, patient_s + 15, check=False)

    # A slow server only slows a closed loop down, so there the wait follows its pace.
    timeout_s = load.timeout_s if load.rate else patient_s
    serving_s = 3 * load.duration_s or trial.device.time_limit((load.requests or 0) / _MIN_RATE)
    commands = {
        share.client: command(share.client, *_load_options(load, share), "--timeout", timeout_s)
        for share in trial.shares(load.processes)
    }
    limit_s = serving_s + timeout_s + 15
    trial.measure_together("load", commands, load.duration_s, timeout_s=limit_s, waits_itself=True)


def _load_options(load: Load, share: Share) -> list[object]:
    """Return the generator's options for one client's share of the load."""
    options: list[object] = ["--count", share.of(load.requests or MAX_COUNT)]
    if load.rate:
        options += ["--rate", load.rate * share.fraction]
    else:
        options += ["--window", share.of(load.window)]
    if load.saturate_s:
        options += ["--duration", load.saturate_s]
    return [*options, "--processes", share.processes]
