"""TLS in user space, in the kernel and on the card: NGINX and wrk, with CPU time and energy."""
