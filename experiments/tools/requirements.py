"""Demands on a trial's hosts that several tools make."""

from fnmatch import fnmatchcase

from experiments.definition import Port
from experiments.trial import Invalid, Unsupported
from hosts import network
from hosts.errors import Refused
from hosts.host import Host


class BackendPort(Port):
    """A port that only a proxy connects to, so no firewall needs to open it to the client."""


def as_root(host: Host) -> Host:
    """Return the host as root. Raise `Unsupported` if this account may not become root there."""
    try:
        return host.root
    except Refused as error:
        raise Unsupported(str(error)) from None


def require_data_link(card: Host, route: network.Route) -> None:
    """Raise `Invalid` if the card's route to the server leaves by a management interface."""
    patterns = card.spec.profile.management_interfaces
    if any(fnmatchcase(route.interface, pattern) for pattern in patterns):
        raise Invalid(f"{card.name} would reach the server by {route.interface}, a management link")
