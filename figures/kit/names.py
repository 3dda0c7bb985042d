"""The words that several experiments' figures use for what the same tool measured."""

from collections.abc import Mapping

from analysis.tables import names
from figures.kit import text
from figures.kit.items import Words

ALGORITHMS, NAMES = names.ALGORITHMS, names.NAMES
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
