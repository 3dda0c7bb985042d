"""Ciphers, hashes, signatures and key exchange, by `openssl speed`."""
