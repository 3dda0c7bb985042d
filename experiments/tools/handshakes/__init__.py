"""Our own open-loop load of full TLS handshakes, and what it reports."""
