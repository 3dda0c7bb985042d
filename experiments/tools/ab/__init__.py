"""ApacheBench, which opens short TLS connections."""
