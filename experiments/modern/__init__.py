"""Post-quantum algorithms, Curve25519, the AES modes of 5G, and random bytes."""
