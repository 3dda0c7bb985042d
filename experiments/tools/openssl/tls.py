"""The one kind of TLS connection that a trial is about, and a client that offers no other."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from experiments.tools.templates import render
from hosts.host import Host

_CLIENT_CONFIG = Path(__file__).with_name("client.cnf.j2")

Version = Literal["1.2", "1.3"]
Key = Literal["rsa2048", "rsa3072", "rsa4096", "ecdsap256", "ecdsap384", "ed25519"]
Curve = Literal["X25519", "X448", "prime256v1", "secp384r1", "secp521r1"]
Cipher = Literal["aes-256-gcm", "aes-128-gcm", "chacha20-poly1305"]

#: The end of each cipher's suite, as OpenSSL names it in TLS 1.2, and its suite in TLS 1.3.
_SUITES = {
    "aes-256-gcm": ("AES256-GCM-SHA384", "TLS_AES_256_GCM_SHA384"),
    "aes-128-gcm": ("AES128-GCM-SHA256", "TLS_AES_128_GCM_SHA256"),
    "chacha20-poly1305": ("CHACHA20-POLY1305", "TLS_CHACHA20_POLY1305_SHA256"),
}
_KEY_CURVES = {"ecdsap256": "prime256v1", "ecdsap384": "secp384r1"}


@dataclass(frozen=True)
class Tls:
    version: str
    #: `rsa<bits>`, `ecdsap<bits>` or `ed25519`.
    key: str
    #: The key exchange: a group, or in TLS 1.2 `rsa`, for which the client encrypts the secret.
    curve: str = "X25519"
    resumption: bool = False
    accelerator: str = "none"
    cipher_bits: int = 256
    #: Left out, it is AES-GCM with `cipher_bits`.
    cipher: str = ""

    @property
    def ciphers(self) -> str:
        """The suite, as OpenSSL names it in TLS 1.2."""
        signer = "RSA" if self.key.startswith("rsa") else "ECDSA"
        exchange = "" if self.curve == "rsa" else f"ECDHE-{signer}-"
        return exchange + self._suites[0]

    @property
    def suite(self) -> str:
        """The same in the version that is asked for."""
        return self.ciphers if self.version == "1.2" else self._suites[1]

    @property
    def _suites(self) -> tuple[str, str]:
        return _SUITES[self.cipher or f"aes-{self.cipher_bits}-gcm"]


def offering(client: Host, tls: Tls) -> dict[str, str]:
    """The environment in which an OpenSSL client asks for this connection.

    The system's openssl.cnf may prefer another group. Each TLS 1.3 handshake would then cost a
    wasted key and a second round trip (HelloRetryRequest).
    """
    groups = [] if tls.curve == "rsa" else [tls.curve]
    if tls.version == "1.2" and tls.key in _KEY_CURVES:
        groups.append(
            _KEY_CURVES[tls.key]
        )  # TLS 1.2 wants the certificate's curve in the list too.
    config = render(_CLIENT_CONFIG, tls=tls, groups=":".join(dict.fromkeys(groups)))
    return {"OPENSSL_CONF": client.write("client.cnf", config)}
