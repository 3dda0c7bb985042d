"""Starts and probes a server of the user's own, such as a prototype, in place of NGINX."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Annotated, Self

from pydantic import BeforeValidator, model_validator

from experiments.handshake.read import Exchange
from experiments.handshake.settings import Settings
from experiments.tools.factors import Count
from experiments.tools.nginx import run as nginx
from experiments.tools.openssl.algorithms import Cipher, Key, Version
from experiments.tools.openssl.tls import client_environment, key_files
from experiments.trial import Daemon, Invalid, Trial, Unsupported
from hosts import daemons, network
from hosts.config.fields import Name, Seconds, matching
from hosts.config.inventory import HostSpec
from hosts.config.yamlfile import Model
from hosts.errors import HostError
from hosts.programs import OPENSSL

_ONE_OR_LIST = BeforeValidator(lambda given: given if isinstance(given, list) else [given])
_PAGE_PATH = matching(
    r"/[\w./?=&-]*\{size\}[\w./?=&-]*", "write a path with {size}, like /{size}.bin"
)
#: How long a server that was told to stop may go on answering.
_LINGER_S = 3
_PROBE_TIMEOUT_S = 5
#: The factors whose levels a server may restrict, and gets as variables.
_SERVER_FACTORS = ("workers", "tls", "key", "exchange", "cipher")


class Options(Model):
    start: str | None = None
    """A shell command that starts your own TLS server for each trial. If you give no `stop`, the
    command must stay in the foreground."""
    stop: str | None = None
    """A shell command that stops your server. It runs after each trial, even if the controller
    dies."""
    run_on: Name | None = None
    """The host on which `start` and `stop` run. Default: the device, or the server if the device is
    `external`."""
    start_timeout_s: Seconds = 60
    """How long your TLS server may take to start answering. A slow host is allowed more time."""
    page: Annotated[str, *_PAGE_PATH] = "/{size}"
    """The URL path at which your TLS server serves a page of a given size. nicbench replaces
    `{size}` with the number of bytes that it wants."""
    workers: Annotated[list[Count], _ONE_OR_LIST] = []
    """The worker counts that your TLS server can run with, such as [1, 2, 4]. You must give them,
    because nicbench cannot tell from outside how many workers your server has."""
    tls: Annotated[list[Version], _ONE_OR_LIST] = []
    """The TLS versions that your server supports. Default: all."""
    key: Annotated[list[Key], _ONE_OR_LIST] = []
    """The types of certificate key that your server supports. Default: all."""
    exchange: Annotated[list[Exchange], _ONE_OR_LIST] = []
    """The key exchanges that your server supports. Default: all."""
    cipher: Annotated[list[Cipher], _ONE_OR_LIST] = []
    """The ciphers that your server supports. Default: all."""

    @model_validator(mode="after")
    def _check_complete(self) -> Self:
        if self.model_fields_set and not self.workers:
            raise ValueError("add `workers`: the numbers of workers that your server can run")
        if not self.start and (self.stop or self.run_on):
            raise ValueError("`stop` and `run_on` need `start`")
        if not self.start and len(self.workers) > 1:
            raise ValueError("without `start`, a server has only one number of `workers`")
        return self


def is_used_on(device: HostSpec) -> bool:
    """Return whether a device has a server of the user's own."""
    return device.entry.external or bool(device.entry.options.get("handshake"))


@contextmanager
def serve(trial: Trial, point: Settings) -> Iterator[Callable[[int], str]]:
    """Have the server running, and yield the function that gives a page's URL by its size.

    The step `probe` holds what a first connection negotiated.
    """
    options = trial.options(Options)
    _require_support(trial, point, options)
    endpoint = network.endpoint(trial.address, nginx.PORT.on(trial.spec))
    with ExitStack() as stack:
        if options.start:
            _wait_until_free(trial, point, endpoint)
            daemon = stack.enter_context(_start(trial, point, options))
            _wait_until_up(trial, point, endpoint, daemon, options.start_timeout_s)
        elif not _probe(trial, point, endpoint):
            raise HostError(f"nothing answers at {endpoint}. Start your server, or give `start`")
        if (probe := trial.steps["probe"]).exit_status:
            error = " ".join(probe.stderr.split())[-200:]
            raise Invalid(
                f"the server refused TLS {point.tls}, {point.key}, {point.exchange}: {error}"
            )
        yield lambda size: f"https://{endpoint}{options.page.replace('{size}', str(size))}"


def _require_support(trial: Trial, point: Settings, options: Options) -> None:
    """Raise `Unsupported` unless the options say that the server can run this point."""
    name = trial.spec.name
    if trial.placement == "split":
        raise Unsupported(f"{name} runs a server of your own, and the split is made of NGINX")
    if not options.workers:
        raise Unsupported(
            f"say how many workers {name} has: options: {{handshake: {{workers: N}}}}"
        )
    if not options.start and not trial.spec.entry.external:
        raise Unsupported(f"the options of {name} have no `start`, and it is not `external`")
    for factor in _SERVER_FACTORS:
        supported, level = getattr(options, factor), getattr(point, factor)
        if supported and level not in supported:
            raise Unsupported(f"the options of {name} do not list {factor} {level}")


@contextmanager
def _start(trial: Trial, point: Settings, options: Options) -> Iterator[Daemon]:
    """Run the user's `start` command, and the `stop` command after the block."""
    default_host = "server" if trial.spec.entry.external else trial.spec.name
    host = trial.host(options.run_on or default_host)
    certificate, private_key = key_files(host, point.key)
    variables = {
        "ADDRESS": trial.address,
        "PORT": nginx.PORT.on(trial.spec),
        "PAGES": nginx.make_pages(host, point.page_sizes),
        "CERTIFICATE": certificate,
        "PRIVATE_KEY": private_key,
    }
    for name in _SERVER_FACTORS:
        variables[name.upper()] = getattr(point, name)
    environment = {f"NICBENCH_{name}": str(value) for name, value in variables.items()}

    def command(script: str | None) -> str:
        return host.command_at("sh", "-c", script, environment=environment)

    afterwards = "echo 'a start that returns needs a stop'"
    if options.stop:
        # Such a `start` may return, and only its failure is a death.
        afterwards = "while sleep 60; do :; done"
    start = f"({options.start}\n) && {afterwards}"
    with ExitStack() as stack:
        daemon = stack.enter_context(trial.serve("start", host, command(start), "true"))
        if options.stop:
            stack.enter_context(host.undoing(command(options.stop)))
        yield daemon


def _wait_until_up(
    trial: Trial, point: Settings, endpoint: str, daemon: Daemon, limit_s: float
) -> None:
    deadline = time.monotonic() + daemon.host.time_limit(limit_s)
    while not _probe(trial, point, endpoint):
        if time.monotonic() > deadline or not daemons.alive(daemon):
            raise HostError(f"nothing answered at {endpoint} within start_timeout_s of `start`")
        time.sleep(0.02)


def _wait_until_free(trial: Trial, point: Settings, endpoint: str) -> None:
    """Wait for the last trial's server to go, lest it be measured under this trial's label."""
    deadline = time.monotonic() + _patience(trial, _LINGER_S)
    while _probe(trial, point, endpoint):
        if time.monotonic() > deadline:
            raise Invalid(f"something answers at {endpoint} before `start`. Does `stop` end it?")
        time.sleep(0.1)


def _patience(trial: Trial, seconds: float) -> float:
    """Scale a time limit by the device's pace. That of the client stands in for an external one."""
    return (trial.client if trial.spec.entry.external else trial.device).time_limit(seconds)


def _probe(trial: Trial, point: Settings, endpoint: str) -> bool:
    """Try a handshake. Return whether something answers, even if only to refuse it."""
    client, limit_s = trial.client, _patience(trial, _PROBE_TIMEOUT_S)
    environment = client_environment(client, point.connection)
    arguments = ("s_client", "-brief", "-connect", endpoint)
    command = client.command(OPENSSL, *arguments, environment=environment)
    probe = trial.steps["probe"] = client.run(
        f"timeout {limit_s:.0f} {command} </dev/null", limit_s + 15, check=False, lasts_s=limit_s
    )
    return probe.exit_status in (0, 1) and "connect:errno" not in probe.stderr
