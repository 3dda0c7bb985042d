"""A private NGINX that serves pages or proxies them, and a tally of its log as proof of how."""

import secrets
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from experiments.definition import Port
from experiments.tools.openssl import accelerators
from experiments.tools.openssl.certificate import self_signed
from experiments.tools.openssl.tls import Tls
from experiments.tools.templates import render
from experiments.trial import Daemon, Trial
from hosts import network
from hosts.facts import at_least, once_a_connection
from hosts.host import Host
from hosts.programs import Program
from store.records import Step

NGINX = Program("nginx", ("-v",), ("nginx",), ("nginx",))
PORT = Port("https", "tcp", 18443)
BACKEND_PORT = Port("http", "tcp", 18080)
#: Directives that keep a connection open for a whole trial. By default, 1,000 requests end it.
LONG_KEEP_ALIVE = ("keepalive_requests 2000000000", "keepalive_timeout 1d")

_CONFIG = Path(__file__).with_name("nginx.conf.j2")
#: A line for each kind of request, with how many there were and when the first and the last
#: began. Requests that were cut off when the load ended have no size. `served.py` reads it.
#: An earlier trial's last requests may be logged late, and are known by their tag.
_TALLY = """BEGIN { FS = "|" } $12 == "" || $12 == "-" || $12 == tag {
    for (i = 7; i <= 11; i++) if ($i == "") $i = "-"
    split($11, offered, ":"); began = $1 - $2
    kind = ($4 == "OK" ? $3 : "-") " " $5 " " ($6 == 1) " " $7 " " $8 " " $9 " " $10 " " offered[1]
    if (!count[kind]++ || began < first[kind]) first[kind] = began
    if (began > last[kind]) last[kind] = began
} END { for (kind in count) printf "%d %.3f %.3f %s\\n", count[kind], first[kind], last[kind], kind }"""
#: Each process writes its buffer out, between two requests, and then lets go of the old file.
_FLUSH = """mv access.log trial.log && read -r master <nginx.pid && kill -USR1 $master || exit
held() { for fd in /proc/[0-9]*/fd/*; do [ $fd -ef trial.log ] && return; done; return 1; }
while held; do nb_nap 0.005; done"""
_TALLY_S = 300


@dataclass(frozen=True)
class Server:
    scheme: str
    #: address:port, as another server's `upstreams` takes it.
    endpoint: str
    daemon: Daemon
    #: Marks this trial's requests in the log.
    tag: str = ""

    def url(self, size: int) -> str:
        return f"{self.scheme}://{self.endpoint}/{size}" + (self.tag and f"?{self.tag}")

    def warming_url(self, size: int | None = None) -> str:
        """Of a page, or of an empty reply. Neither enters the tally."""
        return f"{self.scheme}://{self.endpoint}/{'warm' if size is None else f'{size}?warm'}"


def make_pages(host: Host, sizes: Sequence[int]) -> str:
    """Make pages of random bytes, each named by its size, once a run; gives their folder."""
    folder = host.path("pages")
    lacking = "; ".join(f"[ -f {folder}/{size} ] || echo {size}" for size in sizes)
    if sizes and host.ask(lacking):
        host.run(
            f"mkdir -p {folder} && cd {folder} && for size in {' '.join(map(str, sizes))}; do "
            "[ -f $size ] || { head -c $size /dev/urandom >part && mv part $size; } || exit; done",
            timeout_s=300,
        )
    return folder


@contextmanager
def serving(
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
    port: int | None = None,
    name: str = "nginx",
    keep: bool = False,
    accept_all: bool = False,
) -> Iterator[Server]:
    """Serve pages of `sizes`, or pass requests to `upstreams` in turn, by default on the device.

    `connections` is how many the clients will hold at once. `directives` go into the `http` block.
    Afterwards the step `<name>-requests` holds the tally of the log. With `keep`, the same NGINX
    serves the next trial that has the same configuration. `accept_all` is for lasting connections: a
    busy worker otherwise takes in one more only after it has served all that it has.
    """
    host = host or trial.device
    port = port or (PORT if tls else BACKEND_PORT).on(host.spec)
    endpoint = network.endpoint(host.address, port)
    with ExitStack() as stack:
        setup = tls and stack.enter_context(
            accelerators.using(trial, tls.accelerator, tls.key, host)
        )
        host, environment = (setup.host, setup.environment) if setup else (host, {})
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
            engine=setup.engine if setup else None,
            accept_all=accept_all,
            environment=environment,
        )
        trial.evidence[f"{name}.conf"] = config
        command = host.command(NGINX, *arguments, environment=environment)
        ready, tag = network.listening("tcp", port), _tag(trial) if keep else ""
        with trial.serve(name, host, command, ready, keep=keep, config=config) as daemon:
            yield Server("https" if tls else "http", endpoint, daemon, tag)
            if keep:
                _tally(trial, host, name, f"cd {host.path(name)} && {_FLUSH}", "trial.log")
            if setup:
                setup.look(daemon.handle)
        if not keep:
            tally(trial, host, name, host.path(f"{name}/access.log"))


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
    """Ready the private folder `name` for one NGINX. Gives its configuration and its arguments."""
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
        key_paths=tls and key_files(host, tls.key),
        workers=workers,
        connections=connections,
        directives=directives,
        engine=engine,
        # Workers lose every variable that is not listed.
        variables=host.spec.environment | dict(environment or {}),
        as_root=_is_root(host),
        logs_curve=at_least(version, 1, 21, 5),
        buffered_log=buffered_log,
        accept_all=accept_all,
    )
    arguments = ["-p", folder, "-c", host.write(f"{name}/nginx.conf", config)]
    return config, arguments + (["-e", "stderr"] if at_least(version, 1, 19, 5) else [])


def tally(trial: Trial, host: Host, name: str, *logs: str) -> None:
    _tally(trial, host, name, "", *logs)


def _tally(trial: Trial, host: Host, name: str, first: str, *logs: str) -> None:
    script = f"{first}\nexec awk -v tag={_tag(trial)} '{_TALLY}' {' '.join(logs)}".lstrip()
    said = host.ask(script, _TALLY_S, what=f"the tally of {name}'s log")
    trial.steps[f"{name}-requests"] = Step(host.name, script, said)


def _tag(trial: Trial) -> str:
    return str(trial.evidence.setdefault("tag", f"t{secrets.token_hex(4)}"))


@once_a_connection
def _is_root(host: Host) -> bool:
    return host.ask("exec id -u").strip() == "0"


def key_files(host: Host, key: str) -> tuple[str, str]:
    certificate, private = self_signed(key)
    return host.write(f"keys/{key}.crt", certificate), host.write(f"keys/{key}.key", private)
