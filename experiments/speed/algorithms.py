"""The algorithms that `openssl speed` can be asked for, by their names on its command line."""

from typing import Literal

Kind = Literal["cipher", "hash", "signature", "exchange"]

KINDS: dict[str, Kind] = {
    **{f"aes-{bits}-{mode}": "cipher" for bits in (128, 256) for mode in ("gcm", "cbc", "ctr")},
    "chacha20-poly1305": "cipher",
    "chacha20": "cipher",
    **dict.fromkeys(["sha1", "sha256", "sha384", "sha512", "sha3-256", "sha3-512"], "hash"),
    **dict.fromkeys(["rsa1024", "rsa2048", "rsa3072", "rsa4096", "dsa2048"], "signature"),
    **dict.fromkeys(["ecdsap256", "ecdsap384", "ecdsap521"], "signature"),
    **dict.fromkeys(["ecdhp256", "ecdhp384", "ecdhp521"], "exchange"),
}
#: What can be asked of each kind; the first is the default. A `sign` trial also verifies.
OPERATIONS: dict[Kind, tuple[str, ...]] = {
    "cipher": ("encrypt", "decrypt"),
    "hash": ("hash",),
    "signature": ("sign",),
    "exchange": ("derive",),
}


def sized(algorithm: str) -> bool:
    return KINDS[algorithm] in ("cipher", "hash")
