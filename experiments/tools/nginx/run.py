"""Runs a private NGINX that serves pages or proxies them, and records a tally of its log."""

import secrets
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from experiments.definition import Needs, Port
from experiments.tools.openssl import accelerators
from experiments.tools.openssl.tls import Tls, key_files
from experiments.tools.requirements import BackendPort, require_data_link
from experiments.tools.templates import render
from experiments.trial import Daemon, Trial, Unsupported
from hosts import network
from hosts.facts import cached_per_connection, version_at_least
from hosts.host import Host
from hosts.programs import OPENSSL, Program
from store.records import Step

NGINX = Program("nginx", ("-v",), ("nginx",), ("nginx",))
PORT = Port("https", "tcp", 18443)
BACKEND_PORT = BackendPort("http", "tcp", 18080)
DEVICE_NEEDS = Needs(programs=(NGINX,), optional=(OPENSSL,), ports=(PORT, BACKEND_PORT))
#: Directives that keep a connection open for a whole trial. By default, 1,000 requests end it.
LONG_KEEP_ALIVE = ("keepalive_requests 2000000000", "keepalive_timeout 1d")

#: With the default of 4 KiB, a proxy would send TLS records a quarter the size of a file server's.
_PROXY_BUFFERS = ("proxy_buffer_size 64k", "proxy_buffers 4 64k")
_CONFIG = Path(__file__).with_name("nginx.conf.j2")
#: Prints a line for each kind of request, with how many there were and when the first and the last
#: began. Requests that were cut off when the load ended have no size.
#: An earlier trial's last requests may be logged late, and are known by their tag.
_TALLY = """BEGIN { FS = "|" } $12 == "" || $12 == "-" || $12 == tag {
    for (i = 7; i <= 11; i++) if ($i == "") $i = "-"
    split($11, offered, ":"); began = $1 - $2
    kind = ($4 == "OK" ? $3 : "-") " " $5 " " ($6 == 1) " " $7 " " $8 " " $9 " " $10 " " offered[1]
    if (!count[kind]++ || began < first[kind]) first[kind] = began
    if (began > last[kind]) last[kind] = began
} END { for (kind in count) printf "%d %.3f %.3f %s\\n", count[kind], first[kind], last[kind], kind }"""
#: Each process writes its buffer out, between two requests, and then lets go of the old file.
_ROTATE_LOG = """mv access.log trial.log && read -r master <nginx.pid && kill -USR1 $master || exit
held() { for fd in /proc/[0-9]*/fd/*; do [ $fd -ef trial.log ] && return; done; return 1; }
while held; do nb_nap 0.005; done"""
_TALLY_TIMEOUT_S = 300


@dataclass(frozen=True)
class Server:
    """A running NGINX."""

    scheme: str
    port: int
    #: address:port, as another server's `upstreams` takes it.
    endpoint: str
    daemon: Daemon
    #: Marks this trial's requests in the log.
    tag: str = ""

    def url(self, size: int) -> str:
        """Return the URL of the page of this size."""
        query = f"?{self.tag}" if self.tag else ""
        return f"{self.scheme}://{self.endpoint}/{size}{query}"

    def warm_up_url(self, size: int | None = None) -> str:
        """Return a URL that stays out of the tally: that of a page, or of an empty reply."""
        path = "warm" if size is None else f"{size}?warm"
        return f"{self.scheme}://{self.endpoint}/{path}"


def build_details(host: Host) -> str:
    """Return what `nginx -V` prints, which names the OpenSSL that it was built and runs with."""
    return host.ask(f"{host.command(NGINX, '-V')} 2>&1")


def make_pages(host: Host, sizes: Sequence[int]) -> str:
    """Make pages of random bytes, each named by its size, once a run. Return their folder."""
    folder = host.path("pages")
    list_missing = "; ".join(f"[ -f {folder}/{size} ] || echo {size}" for size in sizes)
    if sizes and host.ask(list_missing):
        host.run(
            f"mkdir -p {folder} && cd {folder} && for size in {' '.join(map(str, sizes))}; do "
            "[ -f $size ] || { head -c $size /dev/urandom >part && mv part $size; } || exit; done",
            timeout_s=300,
        )
    return folder


@contextmanager
def serve_in_placement(
    trial: Trial,
    tls: Tls,
    *,
    sizes: Sequence[int],
    workers: int = 1,
    connections: int = 1,
    directives: Sequence[str] = (),
    keep: bool = False,
) -> Iterator[Server]:
    """Serve pages over TLS in the trial's placement, and yield the server that faces the client.

    In `split` the NIC ends TLS, and gets the pages from a second NGINX on the server. `keep` is for
    a closed loop, which leaves the server no backlog for the next trial.
    """
    with ExitStack() as stack:
        upstreams = []
        if trial.placement == "split":
            # What the server has served has then crossed the NIC.
            only_from_nic = (f"allow {_nic_source_address(trial)}", "deny all")
            backend = serve(
                trial,
                None,
                sizes=sizes,
                workers=workers,
                connections=connections,
                directives=(*LONG_KEEP_ALIVE, *only_from_nic),
                host=trial.server,
                name="backend",
            )
            upstreams.append(stack.enter_context(backend).endpoint)
            sizes, directives, keep = (), (*directives, *_PROXY_BUFFERS), False
        with serve(
            trial,
            tls,
            sizes=sizes,
            upstreams=upstreams,
            workers=workers,
            connections=connections,
            directives=directives,
            keep=keep,
        ) as front:
            yield front


def _nic_source_address(trial: Trial) -> str:
    """Return the address from which the NIC reaches the server."""
    if "nginx" not in trial.facts["server"]["versions"]:
        raise Unsupported("the split needs NGINX on the server too")
    address = trial.server.address
    route = network.route(trial.device, address)
    if route is None:
        raise Unsupported(f"{trial.spec.name} has no route to the server's {address}")
    trial.evidence["backend_route"] = str(route)
    require_data_link(trial.device, route)
    return route.source or trial.address


@contextmanager
def serve(
    trial: Trial,
    tls: Tls | None,
    *,
    sizes: Sequence[int] = (),
    upstreams: Sequence[str] = (),
    upstream_tls: bool = False,
    workers: int = 1,
    connections: int = 1,
    directives: Sequence[str] = (),
    host: Host | None = None,
    name: str = "nginx",
    keep: bool = False,
    accept_all: bool = False,
) -> Iterator[Server]:
    """Serve pages of `sizes`, or pass requests to `upstreams` in turn, by default on the device.

    `connections` is how many the clients will hold at once. `directives` go into the `http` block.
    With `keep`, the same NGINX serves the next trial that has the same configuration. `accept_all`
    is for lasting connections: a busy worker otherwise takes in one more only after it has served
    all that it has. Afterwards the step `<name>-requests` holds the tally of the log.
    """
    host = host or trial.device
    port = (PORT if tls else BACKEND_PORT).on(host.spec)
    endpoint = network.endpoint(host.address, port)
    with ExitStack() as stack:
        setup = accelerators.Setup(trial, host, None, {})
        if tls:
            setup = stack.enter_context(accelerators.use(trial, tls.accelerator, tls.key, host))
        host = setup.host
        config, arguments = configure(
            trial,
            host,
            name,
            endpoint,
            tls,
            pages=make_pages(host, sizes),
            upstreams=upstreams,
            upstream_tls=upstream_tls,
            workers=workers,
            connections=connections,
            directives=directives,
            engine=setup.engine,
            accept_all=accept_all,
            environment=setup.environment,
        )
        trial.evidence[f"{name}.conf"] = config
        command = host.command(NGINX, *arguments, environment=setup.environment)
        ready = network.listening("tcp", port)
        tag = _tag(trial) if keep else ""
        with trial.serve(name, host, command, ready, keep=keep, config=config) as daemon:
            yield Server("https" if tls else "http", port, endpoint, daemon, tag)
            if keep:
                rotate = f"cd {host.path(name)} && {_ROTATE_LOG}"
                record_tally(trial, host, name, ["trial.log"], prepare=rotate)
            if tls:
                setup.record_modules(daemon)
        if not keep:
            record_tally(trial, host, name, [host.path(f"{name}/access.log")])


def configure(
    trial: Trial,
    host: Host,
    name: str,
    endpoint: str,
    tls: Tls | None,
    *,
    pages: str,
    upstreams: Sequence[str] = (),
    upstream_tls: bool = False,
    workers: int = 1,
    connections: int = 1,
    directives: Sequence[str] = (),
    engine: str | None = None,
    environment: Mapping[str, str] | None = None,
    buffered_log: bool = True,
    accept_all: bool = False,
) -> tuple[str, list[str]]:
    """Prepare the private folder `name` for one NGINX. Return its configuration and arguments."""
    folder = host.path(name)
    version = trial.facts[host.name]["versions"]["nginx"]
    host.ask(f"[ ! -f {folder}/access.log ] || true >{folder}/access.log")
    config = render(
        _CONFIG,
        folder=folder,
        listen=endpoint,
        pages=pages,
        upstreams=upstreams,
        upstream_tls=upstream_tls,
        tls=tls,
        key_paths=key_files(host, tls.key) if tls else None,
        workers=workers,
        connections=connections,
        directives=directives,
        engine=engine,
        # Workers lose every variable that is not listed.
        variables=host.spec.environment | dict(environment or {}),
        as_root=_is_root(host),
        logs_curve=version_at_least(version, 1, 21, 5),
        buffered_log=buffered_log,
        accept_all=accept_all,
    )
    arguments = ["-p", folder, "-c", host.write(f"{name}/nginx.conf", config)]
    if version_at_least(version, 1, 19, 5):
        arguments += ["-e", "stderr"]
    return config, arguments


def record_tally(
    trial: Trial, host: Host, name: str, logs: Sequence[str], prepare: str = ""
) -> None:
    """Record the tally of these logs as the step `<name>-requests`. `prepare` is run first."""
    script = f"{prepare}\nexec awk -v tag={_tag(trial)} '{_TALLY}' {' '.join(logs)}".lstrip()
    tally = host.ask(script, _TALLY_TIMEOUT_S, what=f"the tally of {name}'s log")
    trial.steps[f"{name}-requests"] = Step(host.name, script, tally)


def _tag(trial: Trial) -> str:
    return str(trial.evidence.setdefault("tag", f"t{secrets.token_hex(4)}"))


@cached_per_connection
def _is_root(host: Host) -> bool:
    return host.ask("exec id -u").strip() == "0"
