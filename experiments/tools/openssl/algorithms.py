"""The algorithms that `openssl speed` can be asked for: how to ask, and what comes back."""

import re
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
    return {name: of_kind(kind, name) for name in names}


def _named(
    kind: Kind, rates: tuple[str, ...], *names: str, since: str = "1.1.1"
) -> dict[str, Algorithm]:
    return {name.lower(): Algorithm(kind, (name,), name.lower(), rates, since) for name in names}


def of_kind(kind: Kind, name: str) -> Algorithm:
    """How to ask for a cipher, hash, KEM or signature that OpenSSL lists under this name."""
    if kind in _RATES:
        return Algorithm(kind, (name,), name.lower(), _RATES[kind], "3.2")
    return Algorithm(kind, ("-evp", name), name.lower())


def expected(name: str) -> Algorithm | None:
    """What a name stands for, as far as can be told with no host to ask."""
    if name in ALGORITHMS:
        return ALGORITHMS[name]
    if cipher := re.fullmatch(r"(.+)-cmac", name):
        return Algorithm(
            "mac", ("-cmac", f"{cipher[1]}-cbc"), f"cmac({cipher[1]}-cbc)", since="3.0"
        )
    if digest := re.fullmatch(r"hmac-(.+)", name):
        return Algorithm("mac", ("-hmac", digest[1]), f"hmac({digest[1]})", since="3.0")
    return next((of_kind(kind, name) for kind, it in _FAMILIES.items() if it.match(name)), None)


_SIGN = ("sign", "verify")
_KEM = ("keygen", "encapsulate", "decapsulate")
_RATES: dict[Kind, tuple[str, ...]] = {"kem": _KEM, "signature": ("keygen", *_SIGN)}
#: So that a sweep can be checked before any host is contacted. The host has the last word.
_FAMILIES: dict[Kind, re.Pattern[str]] = {
    "cipher": re.compile(r"(aes|aria|camellia|sm4|des|chacha)"),
    "hash": re.compile(r"(sha|blake2|sm3|md5|ripemd|keccak)"),
}
_CURVES = (
    *(f"p{bits}" for bits in (160, 192, 224, 256, 384, 521)),
    *(f"{form}{bits}" for form in "kb" for bits in (163, 233, 283, 409, 571)),
    *(f"brp{bits}{form}1" for bits in (256, 384, 512) for form in "rt"),
)
#: Those that the shipped sweeps use, and those that `speed` has built in and `openssl list` omits.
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
    **_named("mac", (), "ghash"),
    **_named("mac", (), "kmac128", "kmac256", since="3.2"),
    "random": Algorithm("random", ("rand",), "rand"),
    **_named("signature", _SIGN, *(f"rsa{n}" for n in (512, 1024, 2048, 3072, 4096, 7680, 15360))),
    **_named("signature", _SIGN, "dsa512", "dsa1024", "dsa2048", "ed25519", "ed448"),
    **_named("signature", _SIGN, *(f"ecdsa{curve}" for curve in _CURVES)),
    "sm2": Algorithm("signature", ("curveSM2",), "curvesm2", _SIGN, "3.0"),
    **_named("exchange", ("derive",), *(f"ecdh{curve}" for curve in _CURVES)),
    **{
        x: Algorithm("exchange", (f"ecdh{x}",), f"ecdh{x}", ("derive",)) for x in ("x25519", "x448")
    },
    **_named(
        "exchange", ("derive",), *(f"ffdh{n}" for n in (2048, 3072, 4096, 6144, 8192)), since="3.0"
    ),
    # openssl takes these in capitals only.
    **_named("kem", _KEM, "ML-KEM-512", "ML-KEM-768", "ML-KEM-1024", "X25519MLKEM768", since="3.5"),
    **_named("signature", ("keygen", *_SIGN), "ML-DSA-44", "ML-DSA-65", "ML-DSA-87", since="3.5"),
}
