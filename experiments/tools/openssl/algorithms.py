"""The algorithms that `openssl speed` can be asked for: how to ask, and what comes back."""

from dataclasses import dataclass
from typing import Literal

Kind = Literal["cipher", "hash", "mac", "random", "signature", "exchange", "kem"]

#: What can be asked of each kind; the first is the default.
OPERATIONS: dict[Kind, tuple[str, ...]] = {
    "cipher": ("encrypt", "decrypt"),
    "hash": ("hash",),
    "mac": ("authenticate",),
    "random": ("generate",),
    "signature": ("sign",),
    "exchange": ("derive",),
    "kem": ("encapsulate",),
}


@dataclass(frozen=True)
class Algorithm:
    kind: Kind
    #: The end of the command line.
    arguments: tuple[str, ...]
    #: Its name in the parser's values.
    reported: str
    #: The operations that one run times in turn. Empty if it gives bytes a second at a size.
    rates: tuple[str, ...] = ()
    #: The first OpenSSL whose `speed` has it.
    since: str = "1.1.1"


def _evp(kind: Kind, *names: str) -> dict[str, Algorithm]:
    return {name: Algorithm(kind, ("-evp", name), name) for name in names}


def _named(
    kind: Kind, rates: tuple[str, ...], *names: str, since: str = "1.1.1"
) -> dict[str, Algorithm]:
    return {name.lower(): Algorithm(kind, (name,), name.lower(), rates, since) for name in names}


_SIGN = ("sign", "verify")
_KEM = ("keygen", "encapsulate", "decapsulate")
ALGORITHMS = {
    **_evp(
        "cipher", *(f"aes-{bits}-{mode}" for bits in (128, 256) for mode in ("gcm", "cbc", "ctr"))
    ),
    **_evp("cipher", "chacha20-poly1305", "chacha20"),
    **_evp("hash", "sha1", "sha256", "sha384", "sha512", "sha3-256", "sha3-512"),
    **{
        f"{aes}-cmac": Algorithm("mac", ("-cmac", f"{aes}-cbc"), f"cmac({aes}-cbc)", since="3.0")
        for aes in ("aes-128", "aes-256")
    },
    "random": Algorithm("random", ("rand",), "rand"),
    **_named("signature", _SIGN, "rsa1024", "rsa2048", "rsa3072", "rsa4096", "dsa2048"),
    **_named("signature", _SIGN, "ecdsap256", "ecdsap384", "ecdsap521", "ed25519"),
    **_named("exchange", ("derive",), "ecdhp256", "ecdhp384", "ecdhp521"),
    "x25519": Algorithm("exchange", ("ecdhx25519",), "ecdhx25519", ("derive",)),
    # openssl takes these in capitals only.
    **_named("kem", _KEM, "ML-KEM-512", "ML-KEM-768", "ML-KEM-1024", "X25519MLKEM768", since="3.5"),
    **_named("signature", ("keygen", *_SIGN), "ML-DSA-44", "ML-DSA-65", "ML-DSA-87", since="3.5"),
}
