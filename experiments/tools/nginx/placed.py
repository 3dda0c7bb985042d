"""TLS pages in any placement. In `split` the NIC ends TLS, and gets the pages from the server."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from fnmatch import fnmatchcase

from experiments.definition import Needs
from experiments.tools.nginx import nginx
from experiments.tools.openssl.tls import Tls
from experiments.trial import Invalid, Trial, Unsupported
from hosts import network
from hosts.programs import OPENSSL

NEEDS = Needs(programs=(nginx.NGINX,), optional=(OPENSSL,), ports=(nginx.PORT, nginx.BACKEND_PORT))

#: With the default of 4 KiB, a proxy would send TLS records a quarter the size of a file server's.
_PROXYING = ("proxy_buffer_size 64k", "proxy_buffers 4 64k")


@contextmanager
def serving(
    trial: Trial,
    tls: Tls,
    *,
    sizes: Sequence[int],
    workers: int = 1,
    connections: int = 1,
    directives: Sequence[str] = (),
    keep: bool = False,
) -> Iterator[nginx.Server]:
    """Gives the server that the client talks to. `served.py` judges the logs afterwards.

    `keep` is for a closed loop, which leaves the server no backlog for the next trial.
    """
    with ExitStack() as stack:
        upstreams = []
        if trial.placement == "split":
            # What the server has served has then crossed the NIC.
            admitted = (f"allow {_source_on_nic(trial)}", "deny all")
            backend = nginx.serving(
                trial,
                None,
                sizes=sizes,
                workers=workers,
                connections=connections,
                directives=(*nginx.LONG_KEEP_ALIVE, *admitted),
                host=trial.server,
                name="backend",
            )
            upstreams.append(stack.enter_context(backend).endpoint)
        with nginx.serving(
            trial,
            tls,
            sizes=() if upstreams else sizes,
            upstreams=upstreams,
            workers=workers,
            connections=connections,
            directives=(*directives, *(_PROXYING if upstreams else ())),
            keep=keep and not upstreams,
        ) as front:
            yield front


def _source_on_nic(trial: Trial) -> str:
    """The address from which the NIC reaches the server."""
    if "nginx" not in trial.facts["server"]["versions"]:
        raise Unsupported("the split needs NGINX on the server too")
    nic, address = trial.spec, trial.server.address
    route = network.route(trial.device, address)
    if route is None:
        raise Unsupported(f"{nic.name} has no route to the server's {address}")
    trial.evidence["backend_route"] = str(route)
    if any(fnmatchcase(route.interface, each) for each in nic.profile.management_interfaces):
        raise Invalid(f"{nic.name} would reach the server by {route.interface}, a management link")
    return route.source or trial.address
