"""Self-signed certificates, made here once a run: a card would take minutes over an RSA key."""

import datetime
import functools

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa

_CURVES = {"ecdsap256": ec.SECP256R1(), "ecdsap384": ec.SECP384R1()}


@functools.cache
def self_signed(algorithm: str) -> tuple[str, str]:
    """The certificate and its private key, as PEM, for `rsa<bits>`, `ecdsap<bits>` or `ed25519`."""
    key: rsa.RSAPrivateKey | ec.EllipticCurvePrivateKey | ed25519.Ed25519PrivateKey
    if algorithm in _CURVES:
        key = ec.generate_private_key(_CURVES[algorithm])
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
    private = key.private_bytes(
        pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    return certificate.public_bytes(pem).decode(), private.decode()
