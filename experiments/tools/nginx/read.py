"""Reads the tally of NGINX's log, and checks by it what was served and how."""

from collections.abc import Mapping
from dataclasses import dataclass

from experiments.reading import failed
from experiments.tools.openssl.algorithms import suite_has_cipher
from parsers import ParseError
from store.records import Record, Row

#: Other names that NGINX logs for a group. It gives the number of one that it has no name for.
_CURVE_ALIASES = {"prime256v1": "secp256r1", "0x11ec": "X25519MLKEM768"}


@dataclass(frozen=True)
class RequestGroup:
    """The logged requests that are alike in all but their time."""

    count: int
    #: When the first and the last of them began.
    first_s: float
    last_s: float
    #: None for requests that the end of the load cut off.
    size: int | None
    status: str
    #: Whether each was the first request of its connection.
    had_handshake: bool
    resumed: bool
    protocol: str
    cipher: str
    curve: str
    #: The client's first choice of curve. NGINX may not know it in a resumed session.
    offered_curve: str


def read(record: Record, name: str = "nginx") -> list[RequestGroup]:
    """Return the tally of the log of the NGINX with this name."""
    groups = []
    for number, line in enumerate(record.steps[f"{name}-requests"].stdout.splitlines(), start=1):
        try:
            count, first, last, size, status, opening, reused, *names = line.split()
            protocol, cipher, curve, offered_curve = names
            group = RequestGroup(
                count=int(count),
                first_s=float(first),
                last_s=float(last),
                size=None if size == "-" else int(size),
                status=status,
                had_handshake=opening == "1",
                resumed=reused == "r",
                protocol=protocol,
                cipher=cipher,
                curve=curve,
                offered_curve=offered_curve,
            )
        except ValueError:
            raise ParseError(f"not a line of NGINX's tally: {line[:80]!r}", number) from None
        groups.append(group)
    return groups


def log_problems(
    groups: list[RequestGroup], *, replies: float, size: int, tls: str, curve: str, cipher: str
) -> tuple[str, ...]:
    """Check that NGINX sent the page, over the TLS asked for, as often as the client counted."""
    complete = [group for group in groups if group.size is not None]
    full = [group for group in complete if not group.resumed]
    statuses = _others({group.status for group in complete}, "200")
    sizes = _others({str(group.size) for group in complete if group.status == "200"}, str(size))
    protocols = _others({group.protocol for group in complete}, f"TLSv{tls}")
    ciphers = _others(
        {each.cipher for each in complete if not suite_has_cipher(each.cipher, cipher)}
    )
    # Old versions of NGINX cannot log the curve; there it rests on being the only one allowed.
    curves = _others({_curve(group.curve) for group in full}, _curve(curve), "-")
    # A TLS 1.3 client sends a key for its first choice only.
    first_choices = {_curve(group.offered_curve) for group in full} if tls == "1.3" else set()
    retried = _others(first_choices, _curve(curve), "-")
    logged = sum(group.count for group in complete)
    return failed(
        (not statuses, f"NGINX answered with status {statuses}, not with the page"),
        (not sizes, f"NGINX sent {sizes} bytes, not {size}"),
        (not protocols, f"{protocols} was negotiated, not TLS {tls}"),
        (not ciphers, f"{ciphers} was negotiated, not {cipher.upper()}"),
        (not curves, f"the curve was {curves}, not {curve}"),
        (
            not retried,
            f"the client offered {retried} before {curve}, which costs each handshake a "
            "second round trip. Use a build of it that reads OPENSSL_CONF",
        ),
        (logged >= replies, f"the client counted {replies:g} replies, but our NGINX sent {logged}"),
    )


def split_problems(record: Record, replies: Mapping[int, float]) -> tuple[str, ...]:
    """Check that in `split` the pages came from the server. `replies` are the client's, by size.

    The NIC's own log shows that TLS ended there, and the server admits only the NIC's address.
    """
    if record.placement != "split":
        return ()
    groups = [group for group in read(record, "backend") if group.status == "200"]
    sent = sum(group.count for group in groups if group.size in replies)
    received = sum(replies.values())
    front = record.steps["nginx-requests"].host
    return failed(
        (sent >= received, f"the server sent only {sent} of {received:g} pages"),
        (front == record.device, f"TLS ended on {front}, not on {record.device}"),
        (all(group.protocol == "-" for group in groups), "the server had TLS to do as well"),
    )


def cpu_per_request(record: Record, requests: float) -> tuple[Row, ...]:
    """Return the CPU time of a request on each serving host. Offloading saves the server's."""
    cpu = record.evidence.get("cpu", {})
    roles = ["server"] if record.placement == "host" else ["server", "nic"]
    return tuple(
        Row(f"cpu_per_request_{role}", cpu[role]["busy_s"] / requests, "s")
        for role in roles
        if role in cpu and requests
    )


def signatures(record: Record, groups: list[RequestGroup]) -> int:
    """Return how many full handshakes the server was seen to make, with those that warmed it up."""
    full = sum(group.count for group in groups if group.had_handshake and not group.resumed)
    return full + int(record.evidence.get("warm_ups", 0))


def _others(found: set[str], *expected: str) -> str:
    """Return what was found beside the expected values, as a list in words."""
    return ", ".join(sorted(found.difference(expected)))


def _curve(name: str) -> str:
    return _CURVE_ALIASES.get(name, name).lower()
