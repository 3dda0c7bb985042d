"""The tally of NGINX's log that `nginx.serving` records, and the checks that rest on it."""

from collections.abc import Mapping
from dataclasses import dataclass

from experiments.reading import failed
from parsers import ParseError
from store.records import Record, Row

#: NGINX gives the number of a group that it has no name for.
_CURVE_NAMES = {"prime256v1": "secp256r1", "0x11ec": "X25519MLKEM768"}


@dataclass(frozen=True)
class Served:
    """Requests of one kind."""

    count: int
    first_s: float
    last_s: float
    #: None for requests that the end of the load cut off.
    size: int | None
    status: str
    #: The first request of its connection, so the one that had a handshake.
    opening: bool
    resumed: bool
    protocol: str
    cipher: str
    curve: str
    #: The client's first choice of curve. NGINX may not know it in a resumed session.
    offered: str


def tally(record: Record, name: str = "nginx") -> list[Served]:
    kinds = []
    for number, line in enumerate(record.steps[f"{name}-requests"].stdout.splitlines(), start=1):
        try:
            count, first, last, size, status, opening, reused, *names = line.split()
            protocol, cipher, curve, offered = names
            sent = None if size == "-" else int(size)
            numbers = (int(count), float(first), float(last), sent)
        except ValueError:
            raise ParseError(f"not a line of NGINX's tally: {line[:80]!r}", number) from None
        flags = (opening == "1", reused == "r")
        kinds.append(Served(*numbers, status, *flags, protocol, cipher, curve, offered))
    return kinds


def problems(
    kinds: list[Served],
    *,
    replies: float,
    size: int,
    tls: str,
    curve: str,
    cipher_bits: int = 256,
    cipher: str = "",
) -> tuple[str, ...]:
    """`replies` is how many whole replies the client counted."""
    whole = [kind for kind in kinds if kind.size is not None]
    full = [kind for kind in whole if not kind.resumed]
    statuses = sorted({kind.status for kind in whole} - {"200"})
    sizes = sorted({str(kind.size) for kind in whole if kind.status == "200"} - {str(size)})
    protocols = sorted({kind.protocol for kind in whole} - {f"TLSv{tls}"})
    cipher = cipher.upper() or f"AES-{cipher_bits}-GCM"
    ciphers = sorted({kind.cipher for kind in whole if not has_cipher(kind.cipher, cipher)})
    # Old versions of NGINX cannot log the curve; there it rests on being the only one allowed.
    curves = sorted({_curve(kind.curve) for kind in full} - {_curve(curve), "-"})
    # A TLS 1.3 client sends a key for its first choice only.
    retried = sorted({_curve(kind.offered) for kind in full if tls == "1.3"} - {_curve(curve), "-"})
    logged = sum(kind.count for kind in whole)
    return failed(
        (not statuses, f"NGINX answered with status {', '.join(statuses)}, not with the page"),
        (not sizes, f"NGINX sent {', '.join(sizes)} bytes, not {size}"),
        (not protocols, f"{', '.join(protocols)} was negotiated, not TLS {tls}"),
        (not ciphers, f"{', '.join(ciphers)} was negotiated, not {cipher}"),
        (not curves, f"the curve was {', '.join(curves)}, not {curve}"),
        (
            not retried,
            f"the client offered {', '.join(retried)} before {curve}, which costs each handshake a "
            "second round trip. Use a build of it that reads OPENSSL_CONF",
        ),
        (logged >= replies, f"the client counted {replies:g} replies, but our NGINX sent {logged}"),
    )


def gateway_problems(record: Record, replies: Mapping[int, float]) -> tuple[str, ...]:
    """In `split`, did the pages come from the server? `replies` are the client's, by page size.

    The NIC's own log shows that TLS ended there, and the server admits only the NIC's address.
    """
    if record.placement != "split":
        return ()
    kinds = [kind for kind in tally(record, "backend") if kind.status == "200"]
    passed, total = sum(kind.count for kind in kinds if kind.size in replies), sum(replies.values())
    front = record.steps["nginx-requests"].host
    return failed(
        (passed >= total, f"the server sent only {passed} of {total:g} pages"),
        (front == record.device, f"TLS ended on {front}, not on {record.device}"),
        (all(kind.protocol == "-" for kind in kinds), "the server had TLS to do as well"),
    )


def cpu_per_request(record: Record, requests: float) -> tuple[Row, ...]:
    """What a request cost each machine that served it. The server's is what offloading saves."""
    cpu = record.evidence.get("cpu", {})
    return tuple(
        Row(f"cpu_per_request_{role}", cpu[role]["busy_s"] / requests, "s")
        for role in (["server"] if record.placement == "host" else ["server", "nic"])
        if role in cpu and requests
    )


def signatures(record: Record, kinds: list[Served]) -> int:
    """The full handshakes that the server was seen to make, with those that warmed it up."""
    full = sum(kind.count for kind in kinds if kind.opening and not kind.resumed)
    return full + int(record.evidence.get("warm_ups", 0))


def has_cipher(suite: str, cipher: str) -> bool:
    return _letters(cipher) in _letters(suite)


def _letters(name: str) -> str:
    return name.replace("-", "").replace("_", "").upper()


def _curve(name: str) -> str:
    return _CURVE_NAMES.get(name, name).lower()
