"""Runs podman containers, each with an NGINX, on a root file system of the device's own files."""

import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from experiments.ktls.settings import Settings
from experiments.tools.nginx import run as nginx
from experiments.tools.openssl.tls import Tls
from experiments.tools.requirements import BackendPort
from experiments.trial import Trial, Unsupported
from hosts.errors import Refused
from hosts.host import Host
from hosts.programs import Program
from store.records import Step

#: Not asked for its version, as even that leaves folders in /tmp. The step `podman` has it.
PODMAN = Program("podman", (), apt=("podman", "crun"), dnf=("podman", "crun"))
#: Not the balancer's, which counts as ready once anything listens on its port.
PORT = BackendPort("containers", "tcp", 18444)
NO_PODMAN = "containers need podman, which is not installed: run `nicbench provision`"

_SCRIPT = Path(__file__).with_name("containers.sh").read_text()
_START_TIMEOUT_S = 30


@contextmanager
def serve(
    trial: Trial, point: Settings, tls: Tls, directives: Sequence[str]
) -> Iterator[list[str]]:
    """Run the containers, and yield their endpoints. The steps `containers-*` say what each served."""
    programs = trial.facts[trial.spec.name]["programs"]
    if PODMAN.name not in programs:
        raise Unsupported(NO_PODMAN)
    host = _real_root(trial)
    pages, port = nginx.make_pages(host, [point.size]), PORT.on(trial.spec)
    # The device's own network, so that its kTLS counters see them and no firewall rule is made.
    endpoints = {f"c{n}": f"127.77.0.{n}:{port}" for n in range(1, point.containers + 1)}
    shared_options = [f"--volume={path}:{path}:ro" for path in (pages, host.path("keys"))]
    shared_options += [f"--env={name}={value}" for name, value in host.spec.environment.items()]
    starts = []
    for name, endpoint in endpoints.items():
        # Unbuffered, since a container is killed and not asked to stop.
        trial.evidence["container.conf"], arguments = nginx.configure(
            trial,
            host,
            f"containers/{name}",
            endpoint,
            tls,
            pages=pages,
            connections=point.connections,
            directives=directives,
            buffered_log=False,
        )
        rootfs = ["--rootfs", host.path("rootfs"), "/nginx"]
        starts.append(shlex.join(["start", name, *shared_options, *rootfs, *arguments]))
    script = "\n".join(
        [
            f"folder={host.path()} nginx={shlex.quote(programs['nginx'])}",
            f"most_tries={round(host.time_limit(1000))}",
            f'bare_podman() {{ {host.command(PODMAN)} "$@"; }}',
            _SCRIPT,
            *starts,
            "stay",
        ]
    )
    folder = host.path("podman")
    host.run(f"rm -rf {folder} && mkdir {folder}")
    # Every container, monitor and mount is in these namespaces, and ends with their first process.
    command = (
        "unshare --mount --pid --fork --kill-child --mount-proc "
        f"sh {host.write('containers/start.sh', script)}"
    )
    with trial.serve("podman", host, command, "true") as daemon:
        listed = host.ask(
            f"until [ -e {folder}/listed ] || ! nb_running {daemon.handle}; do nb_nap 0.02; done; "
            f"cat {folder}/listed",
            _START_TIMEOUT_S + 3 * point.containers,
            what="the containers to start",
        )
        if not listed:
            error = " ".join(host.ask(f"tail -n 3 {daemon.log}").split())[-300:]
            raise Unsupported(f"podman cannot run a container here: {error}")
        trial.steps["containers-running"] = Step(host.name, "podman ps", listed)
        yield list(endpoints.values())
    logs = [host.path(f"containers/{name}/access.log") for name in endpoints]
    nginx.record_tally(trial, host, "containers", logs)
    counts = f"for log in {' '.join(logs)}; do grep -v '|warm$' $log | grep -c '|OK|200|'; done"
    trial.run("containers-served", host, counts, check=False)


def _real_root(trial: Trial) -> Host:
    try:
        host = trial.device.root
    except Refused as error:
        raise Unsupported(f"containers: {error}") from None
    if host.ask("id -u").strip() != "0":
        raise Unsupported("containers need root, and this account only has some of its rights")
    return host
