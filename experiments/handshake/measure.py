"""A server ends TLS; ab opens short connections to it, and in `mixed` wrk downloads beside them."""

import re
import shlex
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager

from experiments.definition import Experiment, Finding, Inspection, Needs
from experiments.handshake import custom_server, read
from experiments.handshake.settings import POST_QUANTUM, Settings
from experiments.tools.ab import run as ab
from experiments.tools.handover import programs as handover_programs
from experiments.tools.handover import run as handover
from experiments.tools.handover.settings import place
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
    is_custom = custom_server.is_used_on(trial.spec) and not point.policy
    software = read.CUSTOM_SERVER if is_custom else read.HANDOVER if point.policy else "nginx"
    trial.evidence["software"] = software
    if point.exchange == POST_QUANTUM:
        _require_post_quantum(trial, software)
    if point.tls == "1.3" and point.connections != 0:
        ab.require_tls13(trial.client)
    if is_custom:
        with custom_server.serve(trial, point) as url_of:
            _send_load(trial, point, url_of, point.duration_s)
        return

    card_workers = handover.card_workers(trial)
    connections = point.short_connections(card_workers) + point.lasting_connections
    with _serve(trial, point, connections) as server:
        if card_workers:
            trial.evidence["card_workers"] = card_workers
        # The trial lasts for twice the handshakes that it needs to be valid. The warm-up times the
        # card where that is in front, and it is taken to do them all.
        handshakes = 2 * read.min_handshakes(connections, point.workload)
        per_worker = handshakes / (card_workers or point.workers)
        duration_s = wrk.warm_up(trial, server, point.connection, point.duration_s, per_worker)
        _send_load(trial, point, server.url, duration_s)


def _serve(trial: Trial, point: Settings, connections: int) -> AbstractContextManager[nginx.Server]:
    """Run the programs of the hand-over if the point has a policy, and otherwise NGINX."""
    tls, sizes, workers = point.connection, point.page_sizes, point.workers
    if point.policy:
        return handover.serve(trial, tls, point, sizes=sizes, workers=workers)
    cores = trial.facts[trial.spec.name]["cores"]
    if cores and workers > cores:
        raise Unsupported(f"{workers} workers need a core each, and {trial.spec.name} has {cores}")
    return nginx.serve_in_placement(
        trial,
        tls,
        sizes=sizes,
        workers=workers,
        connections=connections,
        directives=nginx.LONG_KEEP_ALIVE,
        keep=True,
    )


def _send_load(
    trial: Trial, point: Settings, url_of: Callable[[int], str], duration_s: int
) -> None:
    """Run ab, and in `mixed` wrk beside it, each on half of the client's cores."""
    cores = {"rate": trial.client_cores, "latency": 1, "mixed": max(1, trial.client_cores // 2)}
    card_workers = handover.card_workers(trial)
    most_useful = _AB_PROCESSES_PER_WORKER * (point.workers + card_workers)
    short_load = ab.Load(
        url_of(read.SHORT_PAGE_B),
        point.connection,
        point.short_connections(card_workers),
        max_processes=min(cores[point.workload], most_useful),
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


def _require_post_quantum(trial: Trial, software: str) -> None:
    """Refuse an OpenSSL before 3.5 at either end. An older client falls back on a classical group."""
    client, device = trial.facts[trial.client.name], trial.spec.name
    versions = {"ab on the client": client["tls_library"]}
    if software == read.CUSTOM_SERVER:
        versions["openssl on the client"] = client["versions"]["openssl"]
    elif software == "nginx":
        versions[f"NGINX on {device}"] = trial.facts[device]["tls_library"]
    too_old = [
        f"{program} has {version}"
        for program, version in versions.items()
        if not version_at_least(version, 3, 5)
    ]
    if too_old:
        raise Unsupported(f"{POST_QUANTUM} needs OpenSSL 3.5 or later; {' and '.join(too_old)}")


def _expand(point: Settings, device: HostSpec, _: Facts) -> Iterable[Settings]:
    if custom_server.is_used_on(device) and not point.policy:
        return [point.model_copy(update={"accelerator": "none"})]
    return accelerators.expand(point, device, point.key)


def _inspect(host: Host, facts: Facts) -> Inspection:
    found = _inspect_library(host, facts)
    return Inspection(found.facts, found.findings + handover_programs.inspect(host, facts).findings)


def _inspect_library(host: Host, facts: Facts) -> Inspection:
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
    device=Needs(
        optional=(nginx.NGINX, OPENSSL, *handover_programs.DEVICE_NEEDS.optional),
        ports=(nginx.PORT, nginx.BACKEND_PORT),
    ),
    client=Needs(programs=(ab.AB, wrk.WRK, OPENSSL)),
    placements=("host", "nic", "split"),
    expand=_expand,
    inspect=_inspect,
    options=custom_server.Options,
    external=True,
    offers=(accelerators.OFFER,),
    on_request=("handover",),
    place=place,
)
