"""Asks a host's OpenSSL which algorithms it has, and of which kind each is."""

import difflib
import re
from collections.abc import Mapping

from experiments.tools.openssl.algorithms import ALGORITHMS, Algorithm, Kind, expected, of_kind
from hosts.facts import once_a_connection, sections
from hosts.host import Host
from hosts.programs import OPENSSL

#: Where a name is on two lists, as RSA is, the earlier wins.
_LISTS: dict[Kind, str] = {
    "cipher": "-cipher-algorithms",
    "hash": "-digest-algorithms",
    "kem": "-kem-algorithms",
    "signature": "-signature-algorithms",
}


def find(host: Host, environment: Mapping[str, str], name: str) -> Algorithm | None:
    """`environment` is the trial's, so that its provider is asked too."""
    if name in ALGORITHMS:
        return ALGORITHMS[name]
    # 1.1.1 does not list every name that it takes, and no version lists the MACs as we name them.
    return _listed(host, tuple(environment.items())).get(name) or expected(name)


def nearest(host: Host, environment: Mapping[str, str], name: str) -> str:
    """A sentence to end a message with, or nothing."""
    names = {*ALGORITHMS, *_listed(host, tuple(environment.items()))}
    if name in names:
        return ""
    found = difflib.get_close_matches(name, sorted(names), n=1, cutoff=0.7)
    return f" Did you mean '{found[0]}'?" if found else ""


@once_a_connection
def _listed(host: Host, variables: tuple[tuple[str, str], ...]) -> dict[str, Algorithm]:
    commands = {
        str(kind): host.command(OPENSSL, "list", option, environment=dict(variables))
        for kind, option in _LISTS.items()
    }
    said = sections(host, commands)
    found: dict[str, Algorithm] = {}
    for kind in _LISTS:
        # "{ OID, name, alias } @ provider" from 3.0, after names that no provider may have, and
        # "alias => name" before.
        for line in said[kind].rpartition("Provided:")[2].splitlines():
            for name in re.findall(r"(?<![\w.-])[A-Za-z][\w./-]*", line.partition("@")[0]):
                found.setdefault(name.lower(), of_kind(kind, name))
    return found
