"""OpenSSL's algorithms: how to ask `openssl speed` for each, and the names of those in TLS."""

import re
from dataclasses import dataclass
from typing import Literal

Version = Literal["1.2", "1.3"]
Key = Literal["rsa2048", "rsa3072", "rsa4096", "ecdsap256", "ecdsap384", "ed25519"]
Curve = Literal["X25519", "X448", "prime256v1", "secp384r1", "secp521r1"]
Cipher = Literal["aes-256-gcm", "aes-128-gcm", "chacha20-poly1305"]

#: For each curve, a pattern of the names that ab and s_client give the server's key share.
GROUP_NAMES = {
    "X25519": "X25519",
    "X448": "X448",
    "prime256v1": "prime256v1|P-256",
    "secp384r1": "secp384r1|P-384",
    "secp521r1": "secp521r1|P-521",
}

Kind = Literal["cipher", "hash", "mac", "random", "signature", "exchange", "kem"]

#: The operations that a sweep can ask of each kind. The first is the default.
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
    """How to ask `openssl speed` for one algorithm, and what it then reports."""

    kind: Kind
    #: The end of the command line.
    arguments: tuple[str, ...]
    #: Its name in the parser's values.
    reported: str
    #: The operations that one run times in turn. Empty if it gives bytes a second at a size.
    rates: tuple[str, ...] = ()
    #: The first OpenSSL whose `speed` has it.
    since: str = "1.1.1"


_SIGN = ("sign", "verify")
_DERIVE = ("derive",)
#: The operations that are timed for a KEM or a signature that comes from a provider.
_PROVIDER_RATES: dict[Kind, tuple[str, ...]] = {
    "kem": ("keygen", "encapsulate", "decapsulate"),
    "signature": ("keygen", *_SIGN),
}
#: So that a sweep can be checked before any host is contacted. The host has the last word.
_PREFIXES: dict[Kind, tuple[str, ...]] = {
    "cipher": ("aes", "aria", "camellia", "sm4", "des", "chacha"),
    "hash": ("sha", "blake2", "sm3", "md5", "ripemd", "keccak"),
}
_CURVES = (
    *(f"p{bits}" for bits in (160, 192, 224, 256, 384, 521)),
    *(f"{form}{bits}" for form in "kb" for bits in (163, 233, 283, 409, 571)),
    *(f"brp{bits}{form}1" for bits in (256, 384, 512) for form in "rt"),
)


def of_kind(kind: Kind, name: str) -> Algorithm:
    """Return the cipher, hash, KEM or signature that OpenSSL lists under this name."""
    if kind in _PROVIDER_RATES:
        return Algorithm(kind, (name,), name.lower(), _PROVIDER_RATES[kind], "3.2")
    return Algorithm(kind, ("-evp", name), name.lower())


def _cmac(cipher: str) -> Algorithm:
    return Algorithm("mac", ("-cmac", f"{cipher}-cbc"), f"cmac({cipher}-cbc)", since="3.0")


def _known_algorithms() -> dict[str, Algorithm]:
    known: dict[str, Algorithm] = {}

    def add(kind: Kind, rates: tuple[str, ...], *names: str, since: str = "1.1.1") -> None:
        for name in names:
            known[name.lower()] = Algorithm(kind, (name,), name.lower(), rates, since)

    aes = [f"aes-{bits}-{mode}" for bits in (128, 256) for mode in ("gcm", "cbc", "ctr")]
    for name in (*aes, "chacha20-poly1305", "chacha20"):
        known[name] = of_kind("cipher", name)
    for name in ("sha1", "sha256", "sha384", "sha512", "sha3-256", "sha3-512"):
        known[name] = of_kind("hash", name)
    for cipher in ("aes-128", "aes-256"):
        known[f"{cipher}-cmac"] = _cmac(cipher)
    add("mac", (), "ghash")
    add("mac", (), "kmac128", "kmac256", since="3.2")
    known["random"] = Algorithm("random", ("rand",), "rand")
    add("signature", _SIGN, *(f"rsa{bits}" for bits in (512, 1024, 2048, 3072, 4096, 7680, 15360)))
    add("signature", _SIGN, "dsa512", "dsa1024", "dsa2048", "ed25519", "ed448")
    add("signature", _SIGN, *(f"ecdsa{curve}" for curve in _CURVES))
    known["sm2"] = Algorithm("signature", ("curveSM2",), "curvesm2", _SIGN, "3.0")
    add("exchange", _DERIVE, *(f"ecdh{curve}" for curve in _CURVES))
    for curve in ("x25519", "x448"):
        known[curve] = Algorithm("exchange", (f"ecdh{curve}",), f"ecdh{curve}", _DERIVE)
    add("exchange", _DERIVE, *(f"ffdh{n}" for n in (2048, 3072, 4096, 6144, 8192)), since="3.0")
    # openssl takes these in capitals only.
    kems = ("ML-KEM-512", "ML-KEM-768", "ML-KEM-1024", "X25519MLKEM768")
    add("kem", _PROVIDER_RATES["kem"], *kems, since="3.5")
    signatures = ("ML-DSA-44", "ML-DSA-65", "ML-DSA-87")
    add("signature", _PROVIDER_RATES["signature"], *signatures, since="3.5")
    return known


#: The algorithms of the shipped sweeps, and those that `speed` has built in and `openssl list` omits.
ALGORITHMS = _known_algorithms()


def expected(name: str) -> Algorithm | None:
    """Return the algorithm that a name stands for, as far as can be told with no host to ask."""
    if name in ALGORITHMS:
        return ALGORITHMS[name]
    if cipher := re.fullmatch(r"(.+)-cmac", name):
        return _cmac(cipher[1])
    if digest := re.fullmatch(r"hmac-(.+)", name):
        return Algorithm("mac", ("-hmac", digest[1]), f"hmac({digest[1]})", since="3.0")
    for kind, prefixes in _PREFIXES.items():
        if name.startswith(prefixes):
            return of_kind(kind, name)
    return None


def suite_has_cipher(suite: str, cipher: str) -> bool:
    """Return whether a TLS cipher suite, in either version's spelling, uses the cipher."""

    def letters(name: str) -> str:
        return name.replace("-", "").replace("_", "").upper()

    return letters(cipher) in letters(suite)


def names_group(text: str, group: str) -> bool:
    """Return whether a client's description of the key share names this key exchange."""
    return bool(re.search(rf"\b({GROUP_NAMES.get(group, group)})\b", text))
