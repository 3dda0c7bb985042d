"""Our own generator of full TLS handshakes at a set rate."""
