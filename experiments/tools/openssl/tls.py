"""The one kind of TLS connection that a trial is about, and a client that offers no other."""

from dataclasses import dataclass
from pathlib import Path

from experiments.trial import render
from hosts.host import Host

_CLIENT_CONFIG = Path(__file__).with_name("client.cnf.j2")


@dataclass(frozen=True)
class Tls:
    version: str
    #: `rsa<bits>` or `ecdsap256`.
    key: str
    #: The key exchange: a group, or in TLS 1.2 `rsa`, for which the client encrypts the secret.
    curve: str = "X25519"
    resumption: bool = False
    accelerator: str = "none"
    cipher_bits: int = 256

    @property
    def ciphers(self) -> str:
        """The AES-GCM suite, as OpenSSL names it in TLS 1.2."""
        signer = "RSA" if self.key.startswith("rsa") else "ECDSA"
        exchange = "" if self.curve == "rsa" else f"ECDHE-{signer}-"
        return f"{exchange}AES{self.cipher_bits}-GCM-{self._hash}"

    @property
    def suite(self) -> str:
        """The same in the version that is asked for."""
        if self.version == "1.2":
            return self.ciphers
        return f"TLS_AES_{self.cipher_bits}_GCM_{self._hash}"

    @property
    def _hash(self) -> str:
        return "SHA384" if self.cipher_bits == 256 else "SHA256"


def offering(client: Host, tls: Tls) -> dict[str, str]:
    """The environment in which an OpenSSL client asks for this connection.

    The system's openssl.cnf may prefer another group. Each TLS 1.3 handshake would then cost a
    wasted key and a second round trip (HelloRetryRequest).
    """
    groups = [] if tls.curve == "rsa" else [tls.curve]
    if tls.version == "1.2" and tls.key == "ecdsap256":
        groups.append("prime256v1")  # TLS 1.2 wants the certificate's curve in the list too.
    config = render(_CLIENT_CONFIG, tls=tls, groups=":".join(dict.fromkeys(groups)))
    return {"OPENSSL_CONF": client.write("client.cnf", config)}
