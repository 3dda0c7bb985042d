"""OpenSSL: `speed`, TLS settings, accelerators, and the mask of CPU instructions."""
