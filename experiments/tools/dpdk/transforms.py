"""The algorithms that a crypto driver can be asked for, each with a known answer."""

import hashlib
import hmac
from collections.abc import Callable
from dataclasses import dataclass

from cryptography.hazmat.primitives.ciphers import Cipher, aead, algorithms, modes

#: The one case in a file of test vectors.
TEST_CASE = "answer"
#: A test vector's fields, by DPDK's names for them.
Vector = dict[str, bytes]


@dataclass(frozen=True)
class Transform:
    """One algorithm: the tool's options for it, and its known answer."""

    options: tuple[object, ...]
    #: Returns the keys and the right result for a plaintext.
    answer: Callable[[bytes], Vector]
    #: A buffer must be a multiple of this.
    block_b: int = 1

    def vector_file(self, size: int) -> str:
        """Return the text of a file with one test vector of this size."""
        plaintext = _fixed_bytes("plaintext", size)
        fields = {"plaintext": plaintext, **self.answer(plaintext)}
        entries = (f"{name} =\n{', '.join(map(hex, data))}\n" for name, data in fields.items())
        return f"[{TEST_CASE}]\n{''.join(entries)}"


def _fixed_bytes(name: str, count: int) -> bytes:
    return hashlib.shake_128(name.encode()).digest(count)


def _aead(name: str, key_b: int, kind: type[aead.AESGCM | aead.ChaCha20Poly1305]) -> Transform:
    key, nonce, header = (
        _fixed_bytes("key", key_b),
        _fixed_bytes("nonce", 12),
        _fixed_bytes("header", 16),
    )

    def answer(plaintext: bytes) -> Vector:
        sealed = kind(key).encrypt(nonce, plaintext, header)
        given = {"aead_key": key, "aead_iv": nonce, "aad": header}
        return given | {"ciphertext": sealed[:-16], "digest": sealed[-16:]}

    options = ("--optype", "aead", "--aead-algo", name, "--aead-op", "encrypt")
    sizes = ("--aead-key-sz", key_b, "--aead-iv-sz", 12, "--aead-aad-sz", 16, "--digest-sz", 16)
    return Transform((*options, *sizes), answer)


def _aes(mode: type[modes.CBC | modes.CTR], key_b: int) -> Transform:
    key, start = _fixed_bytes("key", key_b), _fixed_bytes("start", 16)

    def answer(plaintext: bytes) -> Vector:
        ciphertext = Cipher(algorithms.AES(key), mode(start)).encryptor().update(plaintext)
        return {"cipher_key": key, "cipher_iv": start, "ciphertext": ciphertext}

    options = ("--optype", "cipher-only", "--cipher-algo", f"aes-{mode.name.lower()}")
    sizes = ("--cipher-op", "encrypt", "--cipher-key-sz", key_b, "--cipher-iv-sz", 16)
    return Transform((*options, *sizes), answer, block_b=16)


def _hmac(name: str, digest: str) -> Transform:
    size = hashlib.new(digest).digest_size
    key = _fixed_bytes("key", size)
    options = ("--optype", "auth-only", "--auth-algo", f"{name}-hmac", "--auth-op", "generate")
    return Transform(
        (*options, "--auth-key-sz", size, "--digest-sz", size),
        lambda plaintext: {"auth_key": key, "digest": hmac.digest(key, plaintext, digest)},
    )


TRANSFORMS = {
    "aes-128-gcm": _aead("aes-gcm", 16, aead.AESGCM),
    "aes-256-gcm": _aead("aes-gcm", 32, aead.AESGCM),
    "aes-128-cbc": _aes(modes.CBC, 16),
    "aes-256-cbc": _aes(modes.CBC, 32),
    "aes-128-ctr": _aes(modes.CTR, 16),
    "aes-256-ctr": _aes(modes.CTR, 32),
    "chacha20-poly1305": _aead("chacha20-poly1305", 32, aead.ChaCha20Poly1305),
    "hmac-sha1": _hmac("sha1", "sha1"),
    "hmac-sha256": _hmac("sha2-256", "sha256"),
    "hmac-sha512": _hmac("sha2-512", "sha512"),
}
