"""The placements of a trial: where its security work runs, and which hosts have a part in it."""

from typing import Literal, get_args

Placement = Literal["host", "nic", "split", "handover"]
PLACEMENTS: tuple[Placement, ...] = get_args(Placement)
#: In these the device is a card that stands in front of the server, which keeps the application.
#: In `split` the card ends the tunnel or TLS. In `handover` it does only the handshake.
IN_FRONT: tuple[Placement, ...] = ("split", "handover")


def qualifier(placement: str) -> str:
    """Return the word that follows a device's name in this placement, or "" if it works alone."""
    return placement if placement in IN_FRONT else ""


def host_of_workers(placement: str, device: str) -> str:
    """Return the host whose workers a point's `workers` counts.

    In `handover` that is the server, and the card always has a worker on each of its cores.
    """
    return "server" if placement == "handover" else device
