"""A private NGINX that serves pages over TLS, and the proof from its log of how it served them."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from experiments import accelerators
from experiments.definition import Port
from experiments.https.certificate import self_signed
from experiments.trial import Trial, render
from hosts import network
from hosts.facts import at_least
from hosts.host import Host
from hosts.programs import Program

NGINX = Program("nginx", ("-v",), ("nginx",), ("nginx",))
PORT = Port("https", "tcp", 18443)

_CONFIG = Path(__file__).with_name("nginx.conf.j2")
#: For TLS 1.2, the like of TLS_AES_256_GCM_SHA384, which OpenSSL chooses in TLS 1.3.
_CIPHERS = "ECDHE-RSA-AES256-GCM-SHA384:ECDHE-ECDSA-AES256-GCM-SHA384"
#: A line for each kind of request, with how many there were and when the first and the last
#: began. Requests that were cut off when the load ended have no size.
_TALLY = """{
    began = $1 - $2; kind = ($4 == "_OK" ? $3 : "-") " " $5 " " $6 " " $7 " " $8 " " ($9 ? $9 : "-")
    if (!count[kind]++ || began < first[kind]) first[kind] = began
    if (began > last[kind]) last[kind] = began
} END { for (kind in count) printf "%d %.3f %.3f %s\\n", count[kind], first[kind], last[kind], kind }"""


def page(host: Host, size: int) -> str:
    """Make a page of random bytes, once a run; gives its name."""
    path = host.path(f"pages/{size}")
    host.run(
        f"[ -f {path} ] || {{ mkdir -p {host.path('pages')} && "
        f"head -c {size} /dev/urandom >{path}.part && mv {path}.part {path}; }}"
    )
    return str(size)


@contextmanager
def serving(
    trial: Trial,
    *,
    size: int,
    tls: str,
    resumption: bool,
    key: str,
    curve: str,
    workers: int,
    accelerator: str,
) -> Iterator[str]:
    """Gives the page's URL. Afterwards the step `requests` holds the tally of the log."""
    port = PORT.on(trial.spec)
    version = trial.facts[trial.spec.name]["versions"]["nginx"]
    with accelerators.using(trial, accelerator, key) as setup:
        host = setup.host
        folder, name = host.path("nginx"), page(host, size)
        certificate, private_key = self_signed(key)
        config = render(
            _CONFIG,
            folder=folder,
            pages=host.path("pages"),
            listen=network.endpoint(host.address, port),
            certificate=host.write(f"nginx/{key}.crt", certificate),
            key=host.write(f"nginx/{key}.key", private_key),
            tls=tls,
            ciphers=_CIPHERS,
            curve=curve,
            resumption=resumption,
            workers=workers,
            engine=setup.engine,
            # Workers lose every variable that is not listed.
            variables=host.spec.environment | setup.environment,
            as_root=host.ask(f"rm -f {folder}/access.log; id -u").strip() == "0",
            logs_curve=at_least(version, 1, 21, 5),
        )
        trial.evidence["nginx.conf"] = config
        command = host.command(
            NGINX,
            *("-p", folder, "-c", host.write("nginx/nginx.conf", config)),
            *(("-e", "stderr") if at_least(version, 1, 19, 5) else ()),
            environment=setup.environment,
        )
        with trial.serve("nginx", host, command, network.listening("tcp", port)) as daemon:
            yield f"https://{network.endpoint(host.address, port)}/{name}"
            setup.look(daemon.handle)
        trial.run("requests", host, f"awk '{_TALLY}' {folder}/access.log", timeout_s=300)
