"""Which OpenSSL a program runs with. It need not be that of the `openssl` on the same host."""

import re
import shlex

from experiments.handshake.settings import POST_QUANTUM
from experiments.tools.nginx.nginx import NGINX
from experiments.trial import Trial, Unsupported
from hosts.facts import Facts, at_least
from hosts.host import Host


def of_nginx(host: Host) -> str:
    return _last_version(host.ask(f"{host.command(NGINX, '-V')} 2>&1"))


def of_ab(host: Host, facts: Facts) -> str:
    """ab does not say, so it is read from the library that the loader would give it."""
    linked = host.ask(host.command_at("ldd", facts["programs"]["ab"]))
    library = re.search(r"libcrypto\S* => (/.*) \(0x", linked)
    if not library:
        return "unknown"
    pattern = r"'OpenSSL [0-9]\.[0-9]*\.[0-9]*[a-z]* '"
    return _last_version(host.ask(f"grep -aom1 {pattern} {shlex.quote(library[1])}"))


def _last_version(text: str) -> str:
    return str(["unknown", *re.findall(r"OpenSSL (\d+\.\d+\.\d+[a-z]?)", text)][-1])


def require_post_quantum(trial: Trial, *, is_own: bool) -> None:
    """An older client would not fail, but fall back on a classical group."""
    client, device = trial.facts["client"], trial.spec.name
    ends = {"ab on the client": client["tls_library"]}
    if is_own:
        ends["openssl on the client"] = client["versions"]["openssl"]
    else:
        ends[f"NGINX on {device}"] = trial.facts[device]["tls_library"]
    if old := [f"{end} has {has}" for end, has in ends.items() if not at_least(has, 3, 5)]:
        raise Unsupported(f"{POST_QUANTUM} needs OpenSSL 3.5 or later; {' and '.join(old)}")
