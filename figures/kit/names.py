"""The words that several experiments' figures use for what the same tool measured."""

from collections.abc import Mapping

from figures.kit import text
from figures.kit.items import Words

ALGORITHMS = {
    "aes-256-gcm": "AES-256-GCM",
    "aes-256-cbc": "AES-256-CBC",
    "chacha20-poly1305": "ChaCha20-Poly1305",
    "sha256": "SHA-256",
    "sha512": "SHA-512",
    "dsa2048": "DSA 2048",
    "rsa2048": "RSA 2048",
    "rsa4096": "RSA 4096",
    **{f"ecdsap{bits}": f"ECDSA P-{bits}" for bits in (256, 384, 521)},
    **{f"ecdhp{bits}": f"ECDH P-{bits}" for bits in (256, 384, 521)},
}
#: With those that the main study does not have.
NAMES = ALGORITHMS | {
    **{f"rsa{bits}": f"RSA {bits}" for bits in (1024, 3072)},
    **{f"ml-kem-{size}": f"ML-KEM-{size}" for size in (512, 768, 1024)},
    **{f"ml-dsa-{size}": f"ML-DSA-{size}" for size in (44, 65, 87)},
    **{name.lower(): name for name in ("X25519", "Ed25519", "X25519MLKEM768")},
}
#: For the factors of `openssl speed`.
TIMED: dict[str, Words] = {
    "algorithm": NAMES,
    "size": text.short_size,
    "accelerator": lambda name: f"+ {name}",
    "processes": lambda count: "" if count == 1 else f"{count} processes",
}
CIPHERS = {
    "plaintext": "Plaintext",
    "aes-256-cbc": "AES-CBC",
    "aes-256-gcm": "AES-GCM",
    "chacha20-poly1305": "ChaCha20-Poly1305",
}


def lost(means: Mapping[str, float]) -> str:
    return "Some pings were lost, and are not in the mean." if means.get("loss", 0) > 0 else ""
