"""Algorithms and operations as prose and figures name them."""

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
#: The main study's algorithms, and the others that experiments may time.
NAMES = ALGORITHMS | {
    **{f"rsa{bits}": f"RSA {bits}" for bits in (512, 1024, 3072, 7680, 15360)},
    **{
        f"{cipher}-{mode}": f"{cipher}-{mode}".upper()
        for cipher in ("aes-128", "aes-192", "aes-256", "aria-128", "aria-192", "aria-256", "sm4")
        for mode in ("gcm", "ccm", "cbc", "ctr", "xts")
    },
    **{f"hmac-sha{bits}": f"HMAC-SHA-{bits}" for bits in (1, 256, 512)},
    "sm2": "SM2",
    "sm3": "SM3",
    "blake2b512": "BLAKE2b-512",
    "blake2s256": "BLAKE2s-256",
    **{f"ml-kem-{size}": f"ML-KEM-{size}" for size in (512, 768, 1024)},
    **{f"ml-dsa-{size}": f"ML-DSA-{size}" for size in (44, 65, 87)},
    **{name.lower(): name for name in ("X25519", "X448", "Ed25519", "Ed448", "X25519MLKEM768")},
}
OPERATIONS = {
    "encrypt": "encryption",
    "decrypt": "decryption",
    "hash": "hashing",
    "sign": "signing",
    "verify": "verification",
    "derive": "key exchange",
    "keygen": "key generation",
    "encapsulate": "encapsulation",
    "decapsulate": "decapsulation",
    "authenticate": "authentication",
    "generate": "generation",
}
