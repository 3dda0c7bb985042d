"""What full TLS handshakes cost: their rate, their latency, and their toll on bulk transfers."""
