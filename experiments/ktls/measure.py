"""NGINX serves one file in one TLS mode; wrk downloads it over connections that stay open."""

from collections.abc import Iterable
from contextlib import ExitStack

from experiments.definition import Experiment, Finding, Inspection, Needs, Offer, expand_all
from experiments.ktls import containers, modes
from experiments.ktls.read import CURVE, SOFTWARE_KTLS, USERSPACE
from experiments.ktls.settings import Options, Settings
from experiments.tools.energy import run as energy
from experiments.tools.nginx import run as nginx
from experiments.tools.openssl.tls import Tls
from experiments.tools.wrk import run as wrk
from experiments.trial import Trial, Unsupported
from hosts.config.inventory import HostSpec
from hosts.facts import Facts
from hosts.host import Host

#: A trial lasts at least this many times as long as its connections' handshakes and first downloads.
_MIN_OPENINGS = 5


def measure(trial: Trial, point: Settings) -> None:
    options = trial.options(Options)
    tls = Tls(point.tls, "rsa2048", CURVE, cipher=point.cipher)
    directives = _directives(point, tls)
    with modes.enter(trial, point, options), ExitStack() as daemons:
        backends = []
        if point.containers:
            backends = daemons.enter_context(containers.serve(trial, point, tls, directives))
        front = nginx.serve(
            trial,
            tls,
            sizes=[] if backends else [point.size],
            upstreams=backends,
            upstream_tls=True,
            accept_all=True,
            workers=point.workers,
            connections=point.connections,
            directives=directives,
        )
        server = daemons.enter_context(front)
        handshakes = _MIN_OPENINGS * point.connections / point.workers
        duration_s = wrk.warm_up(trial, server, tls, point.duration_s, handshakes, point.size)
        cores = trial.facts[trial.client.name]["cores"] or 1
        with energy.measure(trial, options.meter, options.powercap):
            wrk.measure(
                trial,
                server.url(point.size),
                tls,
                connections=point.connections,
                # One thread could not decrypt a fast link.
                threads=point.threads or wrk.max_threads(point.connections, cores),
                duration_s=duration_s,
                timeout_s=point.timeout_s,
                keep_alive=True,
            )


def _directives(point: Settings, tls: Tls) -> list[str]:
    directives = ["sendfile on", *nginx.LONG_KEEP_ALIVE]
    if point.mode != USERSPACE:
        directives.append("ssl_conf_command Options KTLS")
    if point.tls == "1.3" and point.containers:
        # wrk offers only this suite, but the balancer would offer the containers all.
        directives.append(f"ssl_conf_command Ciphersuites {tls.suite}")
    return directives


def _expand(point: Settings, device: HostSpec, _: Facts) -> Iterable[Settings]:
    return expand_all(point, "mode", [USERSPACE, SOFTWARE_KTLS, *device.profile.tls_offload])


def _inspect(host: Host, facts: Facts) -> Inspection:
    if host.spec.role == "client":
        return Inspection()
    options = Options.model_validate(host.spec.entry.options.get("ktls", {}))
    found = {"nginx_openssl": modes.nginx_openssl_version(host)}
    obstacles = [modes.kernel_obstacle(host, {**facts, **found}, options)]
    try:
        found["energy"] = energy.find_source(host, options.meter, options.powercap).title
    except Unsupported as error:
        obstacles.append(str(error))
    if containers.PODMAN.name not in facts["programs"]:
        obstacles.append(containers.NO_PODMAN)
    findings = (Finding("warning", each, partial=True) for each in obstacles if each)
    return Inspection(found, tuple(findings))


EXPERIMENT = Experiment(
    settings=Settings,
    measure=measure,
    measuring_s=lambda point: point.duration_s,
    device=Needs(
        programs=(nginx.NGINX,),
        optional=(containers.PODMAN, modes.ETHTOOL),
        ports=(nginx.PORT, containers.PORT),
    ),
    client=Needs(programs=(wrk.WRK,)),
    setup_s=0.5,
    expand=_expand,
    inspect=_inspect,
    options=Options,
    offers=(Offer("mode", "tls_offload", reserved=(USERSPACE, SOFTWARE_KTLS, "all")),),
)
