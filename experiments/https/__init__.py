"""Web pages over TLS: NGINX and wrk."""
