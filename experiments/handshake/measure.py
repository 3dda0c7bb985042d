"""A server ends TLS; ab opens short connections to it, and in `mixed` wrk downloads beside them."""

import re
import shlex
from collections.abc import Callable, Iterable

from experiments.definition import Experiment, Finding, Inspection, Needs
from experiments.handshake import custom_server, read
from experiments.handshake.settings import POST_QUANTUM, Settings
from experiments.tools.ab import run as ab
from experiments.tools.nginx import run as nginx
from experiments.tools.openssl import accelerators
from experiments.tools.wrk import run as wrk
from experiments.trial import Trial, Unsupported
from hosts.config.inventory import HostSpec
from hosts.facts import Facts, version_at_least
from hosts.host import Host
from hosts.programs import OPENSSL

#: A client may spend several times as much on a handshake as the server, but no more than this.
_AB_PROCESSES_PER_WORKER = 4


def measure(trial: Trial, point: Settings) -> None:
    is_custom = custom_server.is_used_on(trial.spec)
    trial.evidence["software"] = read.CUSTOM_SERVER if is_custom else "nginx"
    if point.exchange == POST_QUANTUM:
        _require_post_quantum(trial, is_custom)
    if point.tls == "1.3" and point.short_connections:
        ab.require_tls13(trial.client)
    if is_custom:
        with custom_server.serve(trial, point) as url_of:
            _send_load(trial, point, url_of, point.duration_s)
        return

    cores = trial.facts[trial.spec.name]["cores"]
    if cores and point.workers > cores:
        raise Unsupported(
            f"{trial.spec.name} has {cores} cores, too few for {point.workers} workers"
        )
    with nginx.serve_in_placement(
        trial,
        point.connection,
        sizes=point.page_sizes,
        workers=point.workers,
        connections=point.all_connections,
        directives=nginx.LONG_KEEP_ALIVE,
        keep=True,
    ) as server:
        # The trial lasts for twice the handshakes that it needs to be valid.
        per_worker = 2 * read.min_handshakes(point.all_connections, point.workload) / point.workers
        duration_s = wrk.warm_up(trial, server, point.connection, point.duration_s, per_worker)
        _send_load(trial, point, server.url, duration_s)


def _send_load(
    trial: Trial, point: Settings, url_of: Callable[[int], str], duration_s: int
) -> None:
    """Run ab, and in `mixed` wrk beside it, each on half of the client's cores."""
    cores = {"rate": trial.client_cores, "latency": 1, "mixed": max(1, trial.client_cores // 2)}
    short_load = ab.Load(
        url_of(read.SHORT_PAGE_B),
        point.connection,
        point.short_connections,
        max_processes=min(cores[point.workload], _AB_PROCESSES_PER_WORKER * point.workers),
        duration_s=duration_s,
        timeout_s=point.timeout_s,
        percentiles=point.workload == "latency",
    )
    if point.workload != "mixed":
        ab.measure(trial, short_load)
        return
    with ab.script_for(trial, short_load) as ab_script:
        wrk.measure(
            trial,
            url_of(point.bulk_size),
            point.connection,
            connections=point.bulk_connections,
            duration_s=duration_s,
            timeout_s=point.timeout_s,
            keep_alive=True,
            threads=wrk.max_threads(point.bulk_connections, cores["mixed"]),
            beside=ab_script,
        )


def _require_post_quantum(trial: Trial, is_custom: bool) -> None:
    """Refuse an OpenSSL before 3.5 at either end. An older client falls back on a classical group."""
    client, device = trial.facts["client"], trial.spec.name
    versions = {"ab on the client": client["tls_library"]}
    if is_custom:
        versions["openssl on the client"] = client["versions"]["openssl"]
    else:
        versions[f"NGINX on {device}"] = trial.facts[device]["tls_library"]
    too_old = [
        f"{program} has {version}"
        for program, version in versions.items()
        if not version_at_least(version, 3, 5)
    ]
    if too_old:
        raise Unsupported(f"{POST_QUANTUM} needs OpenSSL 3.5 or later; {' and '.join(too_old)}")


def _expand(point: Settings, device: HostSpec, _: Facts) -> Iterable[Settings]:
    if custom_server.is_used_on(device):
        return [point.model_copy(update={"accelerator": "none"})]
    return accelerators.expand(point, device, point.key)


def _inspect(host: Host, facts: Facts) -> Inspection:
    """Find which OpenSSL ab or NGINX runs with. It need not be that of the host's `openssl`."""
    if host.spec.role == "client":
        return Inspection({"tls_library": _openssl_version(_banner_of_abs_library(host, facts))})
    if "nginx" in facts["programs"]:
        return Inspection({"tls_library": _openssl_version(nginx.build_details(host))})
    if custom_server.is_used_on(host.spec):
        return Inspection()
    fix = "run `nicbench provision` on this inventory, or give the path under `programs`"
    return Inspection(findings=(Finding("unsupported", "not installed: nginx", fix),))


def _banner_of_abs_library(host: Host, facts: Facts) -> str:
    """Return the version text in the libcrypto that the loader gives ab, which does not say itself."""
    linked = host.ask(host.command_at("ldd", facts["programs"]["ab"]))
    library = re.search(r"libcrypto\S* => (/.*) \(0x", linked)
    if not library:
        return ""
    pattern = r"'OpenSSL [0-9]\.[0-9]*\.[0-9]*[a-z]* '"
    return host.ask(f"grep -aom1 {pattern} {shlex.quote(library[1])}")


def _openssl_version(text: str) -> str:
    """Return the last version that a text names. NGINX names the one that it runs with last."""
    versions: list[str] = re.findall(r"OpenSSL (\d+\.\d+\.\d+[a-z]?)", text)
    return versions[-1] if versions else "unknown"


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
    options=custom_server.Options,
    external=True,
    offers=(accelerators.OFFER,),
)
