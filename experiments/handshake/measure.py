"""A server ends TLS; ab opens short connections to it, and in `mixed` wrk downloads beside them."""

from collections.abc import Iterable
from contextlib import AbstractContextManager, ExitStack

from experiments.definition import Experiment, Finding, Inspection, Needs
from experiments.handshake import libraries, own, read
from experiments.handshake.settings import POST_QUANTUM, SHORT_SIZE, Settings
from experiments.tools.ab import ab
from experiments.tools.nginx import nginx, placed
from experiments.tools.openssl import accelerators
from experiments.tools.wrk import wrk
from experiments.trial import Trial, Unsupported
from hosts.config.inventory import HostSpec
from hosts.facts import Facts
from hosts.host import Host
from hosts.programs import OPENSSL


def measure(trial: Trial, point: Settings) -> None:
    is_own = own.given(trial.spec)
    trial.evidence["software"] = "own" if is_own else "nginx"
    if point.exchange == POST_QUANTUM:
        libraries.require_post_quantum(trial, is_own=is_own)

    if point.tls == "1.3" and point.short_connections:
        ab.require_tls13(trial.client)

    # One core of the client is left to its kernel's network stack.
    cores = max(1, (trial.facts["client"]["cores"] or 1) - 1)
    with ExitStack() as stack:
        if is_own:
            url = stack.enter_context(own.serving(trial, point))
        else:
            server = stack.enter_context(_nginx(trial, point))
            url, point = server.url, _lengthened(trial, server, point)
        if point.workload == "mixed":
            half = max(1, cores // 2)
            short = ab.Load(trial, point, url(SHORT_SIZE), half)
            wrk.load(
                trial,
                url(point.bulk_size),
                point.connection,
                connections=point.bulk_connections,
                duration_s=point.duration_s,
                timeout_s=point.timeout_s,
                keep_alive=True,
                threads=wrk.most_threads(point.bulk_connections, half),
                beside=short.script,
            )
        else:
            # The percentiles of several processes cannot be joined.
            short = ab.Load(trial, point, url(SHORT_SIZE), cores if point.workload == "rate" else 1)
            limit_s = point.duration_s + point.timeout_s + 15
            trial.measure("ab", trial.client, short.script, point.duration_s, timeout_s=limit_s)
        short.collect()


def _nginx(trial: Trial, point: Settings) -> AbstractContextManager[nginx.Server]:
    cores = trial.facts[trial.spec.name]["cores"]
    if cores and point.workers > cores:
        raise Unsupported(
            f"{trial.spec.name} has {cores} cores, too few for {point.workers} workers"
        )
    connections = point.short_connections + point.bulk_connections * (point.workload == "mixed")
    return placed.serving(
        trial,
        point.connection,
        sizes=point.sizes,
        workers=point.workers,
        connections=connections,
        directives=nginx.LONG_KEEP_ALIVE,
        keep=True,
    )


def _lengthened(trial: Trial, server: nginx.Server, point: Settings) -> Settings:
    """Long enough for twice the handshakes that a valid trial needs."""
    mixed = point.workload == "mixed"
    needed = read.needed(point.short_connections + point.bulk_connections * mixed, point.workload)
    each = 2 * needed / point.workers
    duration_s = wrk.warmed(trial, server, point.connection, point.duration_s, each)
    return point.model_copy(update={"duration_s": duration_s})


def _expand(point: Settings, device: HostSpec, _: Facts) -> Iterable[Settings]:
    if own.given(device):
        return [point.model_copy(update={"accelerator": "none"})]
    return accelerators.each(point, device, point.key)


def _inspect(host: Host, facts: Facts) -> Inspection:
    if host.spec.role == "client":
        return Inspection({"tls_library": libraries.of_ab(host, facts)})
    if "nginx" in facts["programs"]:
        return Inspection({"tls_library": libraries.of_nginx(host)})
    if own.given(host.spec):
        return Inspection()
    fix = "run `nicbench provision` on this inventory, or give the path under `programs`"
    return Inspection(findings=(Finding("unsupported", "not installed: nginx", fix),))


EXPERIMENT = Experiment(
    settings=Settings,
    measure=measure,
    measuring_s=lambda point: point.duration_s,
    # A device with a server of the user's own needs no NGINX.
    device=Needs(optional=(nginx.NGINX, OPENSSL), ports=(nginx.PORT, nginx.BACKEND_PORT)),
    client=Needs(programs=(ab.AB, wrk.WRK, OPENSSL)),
    placements=("host", "nic", "split"),
    expand=_expand,
    inspect=_inspect,
    options=own.Options,
    external=True,
    offers=(accelerators.OFFER,),
)
