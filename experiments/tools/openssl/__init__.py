"""OpenSSL: `openssl speed`, and the accelerators and TLS settings of any program that uses it."""
