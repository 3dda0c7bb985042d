"""Our own generator of TLS handshakes at a set rate."""
