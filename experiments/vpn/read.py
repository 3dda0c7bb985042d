from experiments.reading import Description, Goal

DESCRIPTION = Description(
    title="VPN tunnel",
    method=(
        "strongSwan sets up a host-to-host tunnel from the client with a pre-shared key. The "
        "client pings the device and then sends it one TCP flow with iperf3. The counters of the "
        "security association prove that both went through the tunnel with the named cipher."
    ),
    factors={"cipher": str, "offload": str},
    labels=("esp",),
    goals=(Goal("latency", "rtt"), Goal("throughput", "throughput")),
    position=2,
)
