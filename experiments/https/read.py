from experiments.reading import Description, Goal

DESCRIPTION = Description(
    title="HTTPS serving",
    method=(
        "NGINX serves one page under a self-signed certificate, and wrk fetches it over a new "
        "connection each time. The server's log proves the TLS version, and whether sessions "
        "were resumed. The latency that wrk reports leaves out the handshake."
    ),
    factors={"tls": str, "handshake": str, "size": int, "workers": int, "accelerator": str},
    goals=(Goal("latency", "latency_mean"), Goal("throughput", "request_rate")),
    axis="size",
    position=4,
)
