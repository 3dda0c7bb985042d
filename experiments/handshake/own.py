"""A server of the user's own in place of NGINX, such as a prototype."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Annotated, Self

from pydantic import BeforeValidator, model_validator

from experiments.handshake.settings import Count, Exchange, Key, Settings, Version
from experiments.tools.nginx import nginx
from experiments.tools.openssl.tls import Cipher, offering
from experiments.trial import Daemon, Invalid, Trial, Unsupported
from hosts import network
from hosts.config.fields import Name, Seconds, matching
from hosts.config.inventory import HostSpec
from hosts.config.yamlfile import Model
from hosts.errors import HostError
from hosts.programs import OPENSSL

_LISTED = BeforeValidator(lambda given: given if isinstance(given, list) else [given])
_PAGE = matching(r"/[\w./?=&-]*\{size\}[\w./?=&-]*", "write a path with {size}, like /{size}.bin")
#: How long a server that was told to stop may go on answering.
_LINGER_S = 3
_PROBE_S = 5
#: The factors whose levels a server may restrict, and is told.
_TOLD = ("workers", "tls", "key", "exchange", "cipher")


class Options(Model):
    start: str | None = None
    """A shell command, run for each trial. Without `stop`, it stays in the foreground."""
    stop: str | None = None
    """A shell command, run after each trial, also if the controller dies."""
    run_on: Name | None = None
    """Where both run: by default on the device, or for an external one, on the server."""
    start_timeout_s: Seconds = 60
    """How long the server may take to answer, on a fast host."""
    page: Annotated[str, *_PAGE] = "/{size}"
    """The path of a page of `{size}` bytes."""
    workers: Annotated[list[Count], _LISTED] = []
    """The numbers of workers that it can run. A client cannot see them, so they must be stated."""
    tls: Annotated[list[Version], _LISTED] = []
    """The versions that it speaks; by default, any."""
    key: Annotated[list[Key], _LISTED] = []
    """The keys that it takes; by default, any."""
    exchange: Annotated[list[Exchange], _LISTED] = []
    """The key exchanges that it has; by default, any."""
    cipher: Annotated[list[Cipher], _LISTED] = []
    """The ciphers that it has; by default, any."""

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.model_fields_set and not self.workers:
            raise ValueError("add `workers`: the numbers of workers that your server can run")
        if not self.start and (self.stop or self.run_on):
            raise ValueError("`stop` and `run_on` need `start`")
        if not self.start and len(self.workers) > 1:
            raise ValueError("without `start`, a server has only one number of `workers`")
        return self


def given(device: HostSpec) -> bool:
    return device.entry.external or bool(device.entry.options.get("handshake"))


@contextmanager
def serving(trial: Trial, point: Settings) -> Iterator[Callable[[int], str]]:
    """Gives a page's URL by its size. The step `probe` holds what a first connection agreed on."""
    options = trial.options(Options)
    _require_served(trial, point, options)
    endpoint = network.endpoint(trial.address, nginx.PORT.on(trial.spec))
    with ExitStack() as stack:
        if options.start:
            _wait_until_free(trial, point, endpoint)
            daemon = stack.enter_context(_started(trial, point, options))
            _wait_until_up(trial, point, endpoint, daemon, options.start_timeout_s)
        elif not _answers(trial, point, endpoint):
            raise HostError(f"nothing answers at {endpoint}. Start your server, or give `start`")
        if (probe := trial.steps["probe"]).exit_status:
            said = " ".join(probe.stderr.split())[-200:]
            raise Invalid(
                f"the server refused TLS {point.tls}, {point.key}, {point.exchange}: {said}"
            )
        yield lambda size: f"https://{endpoint}{options.page.replace('{size}', str(size))}"


def _require_served(trial: Trial, point: Settings, options: Options) -> None:
    name = trial.spec.name
    if trial.placement == "split":
        raise Unsupported(f"{name} runs a server of your own, and the split is made of NGINX")
    if not options.workers:
        raise Unsupported(
            f"say how many workers {name} has: options: {{handshake: {{workers: N}}}}"
        )
    if not options.start and not trial.spec.entry.external:
        raise Unsupported(f"the options of {name} have no `start`, and it is not `external`")
    for factor in _TOLD:
        served, level = getattr(options, factor), getattr(point, factor)
        if served and level not in served:
            raise Unsupported(f"the options of {name} do not list {factor} {level}")


@contextmanager
def _started(trial: Trial, point: Settings, options: Options) -> Iterator[Daemon]:
    host = trial.host(
        options.run_on or ("server" if trial.spec.entry.external else trial.spec.name)
    )
    certificate, private_key = nginx.key_files(host, point.key)
    told = {
        "ADDRESS": trial.address,
        "PORT": nginx.PORT.on(trial.spec),
        "PAGES": nginx.make_pages(host, point.sizes),
        "CERTIFICATE": certificate,
        "PRIVATE_KEY": private_key,
        **{name.upper(): getattr(point, name) for name in _TOLD},
    }
    environment = {f"NICBENCH_{name}": str(value) for name, value in told.items()}

    def command(script: str | None) -> str:
        return host.command_at("sh", "-c", script, environment=environment)

    # A `start` that has a `stop` may return, and only its failure is a death.
    then = (
        "while sleep 60; do :; done" if options.stop else "echo 'a start that returns needs a stop'"
    )
    start = f"({options.start}\n) && {then}"
    with ExitStack() as stack:
        daemon = stack.enter_context(trial.serve("start", host, command(start), "true"))
        if options.stop:
            stack.enter_context(host.undoing(command(options.stop)))
        yield daemon


def _wait_until_up(
    trial: Trial, point: Settings, endpoint: str, daemon: Daemon, limit_s: float
) -> None:
    deadline = time.monotonic() + daemon.host.patience(limit_s)
    while not _answers(trial, point, endpoint):
        if time.monotonic() > deadline or not daemon.host.ask(
            f"nb_running {daemon.handle} && echo up"
        ):
            raise HostError(f"nothing answered at {endpoint} within start_timeout_s of `start`")
        time.sleep(0.02)


def _wait_until_free(trial: Trial, point: Settings, endpoint: str) -> None:
    """Or the last trial's server would be measured under this trial's number of workers."""
    deadline = time.monotonic() + _patience(trial, _LINGER_S)
    while _answers(trial, point, endpoint):
        if time.monotonic() > deadline:
            raise Invalid(f"something answers at {endpoint} before `start`. Does `stop` end it?")
        time.sleep(0.1)


def _patience(trial: Trial, seconds: float) -> float:
    """An external device's pace is unknown, so the client's stands in."""
    return (trial.client if trial.spec.entry.external else trial.device).patience(seconds)


def _answers(trial: Trial, point: Settings, endpoint: str) -> bool:
    """Whether something speaks there, even if only to refuse the handshake."""
    client, limit_s = trial.client, _patience(trial, _PROBE_S)
    command = client.command(
        OPENSSL, "s_client", "-brief", "-connect", endpoint,
        environment=offering(client, point.connection),
    )  # fmt: skip
    probe = trial.steps["probe"] = client.run(
        f"timeout {limit_s:.0f} {command} </dev/null", limit_s + 15, check=False, lasts_s=limit_s
    )
    return probe.exit_status in (0, 1) and "connect:errno" not in probe.stderr
