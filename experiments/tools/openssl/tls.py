"""The TLS connection that a trial is about: its server's certificate and its client's settings."""

import datetime
import functools
from dataclasses import dataclass
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa

from experiments.tools.templates import render
from hosts.host import Host

_CLIENT_CONFIG = Path(__file__).with_name("client.cnf.j2")

#: For each cipher, the end of its suite as OpenSSL names it in TLS 1.2, and its suite in TLS 1.3.
_SUITES = {
    "aes-256-gcm": ("AES256-GCM-SHA384", "TLS_AES_256_GCM_SHA384"),
    "aes-128-gcm": ("AES128-GCM-SHA256", "TLS_AES_128_GCM_SHA256"),
    "chacha20-poly1305": ("CHACHA20-POLY1305", "TLS_CHACHA20_POLY1305_SHA256"),
}
#: For each ECDSA key, its curve, and OpenSSL's name for that.
_KEY_CURVES = {
    "ecdsap256": (ec.SECP256R1(), "prime256v1"),
    "ecdsap384": (ec.SECP384R1(), "secp384r1"),
}


@dataclass(frozen=True)
class Tls:
    """One kind of TLS connection."""

    version: str
    #: `rsa<bits>`, `ecdsap<bits>` or `ed25519`.
    key: str
    #: The key exchange: a group, or in TLS 1.2 `rsa`, for which the client encrypts the secret.
    curve: str = "X25519"
    resumption: bool = False
    accelerator: str = "none"
    cipher: str = "aes-256-gcm"

    @property
    def ciphers(self) -> str:
        """The cipher suite, as OpenSSL names it in TLS 1.2."""
        signer = "RSA" if self.key.startswith("rsa") else "ECDSA"
        exchange = "" if self.curve == "rsa" else f"ECDHE-{signer}-"
        return exchange + _SUITES[self.cipher][0]

    @property
    def suite(self) -> str:
        """The cipher suite in the connection's own version of TLS."""
        return self.ciphers if self.version == "1.2" else _SUITES[self.cipher][1]


def client_environment(client: Host, tls: Tls) -> dict[str, str]:
    """Return the environment in which an OpenSSL client offers this connection and no other.

    The system's openssl.cnf may prefer another group. Each TLS 1.3 handshake would then cost a
    wasted key and a second round trip (HelloRetryRequest).
    """
    groups = [] if tls.curve == "rsa" else [tls.curve]
    # TLS 1.2 wants the certificate's curve in the list too.
    if tls.version == "1.2" and tls.key in _KEY_CURVES:
        groups.append(_KEY_CURVES[tls.key][1])
    config = render(_CLIENT_CONFIG, tls=tls, groups=":".join(dict.fromkeys(groups)))
    return {"OPENSSL_CONF": client.write("client.cnf", config)}


def key_files(host: Host, algorithm: str) -> tuple[str, str]:
    """Put a certificate and its private key on the host, and return their paths."""
    certificate, private_key = self_signed(algorithm)
    return (
        host.write(f"keys/{algorithm}.crt", certificate),
        host.write(f"keys/{algorithm}.key", private_key),
    )


@functools.cache
def self_signed(algorithm: str) -> tuple[str, str]:
    """Return a certificate and its private key as PEM, for `rsa<bits>`, `ecdsap<bits>` or `ed25519`.

    They are made on the controller, once a run, since a card would take minutes over an RSA key.
    """
    key: rsa.RSAPrivateKey | ec.EllipticCurvePrivateKey | ed25519.Ed25519PrivateKey
    if algorithm in _KEY_CURVES:
        key = ec.generate_private_key(_KEY_CURVES[algorithm][0])
    elif algorithm == "ed25519":
        key = ed25519.Ed25519PrivateKey.generate()
    else:
        key = rsa.generate_private_key(65537, int(algorithm.removeprefix("rsa")))
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "nicbench.invalid")])
    now = datetime.datetime.now(datetime.UTC)
    certificate = (
        x509.CertificateBuilder()
        .subject_name(name)
        .issuer_name(name)
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(now - datetime.timedelta(days=1))
        .not_valid_after(now + datetime.timedelta(days=60))
        .sign(key, None if algorithm == "ed25519" else hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    private_key = key.private_bytes(
        pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    return certificate.public_bytes(pem).decode(), private_key.decode()
