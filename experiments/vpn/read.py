"""What ping and iperf3 measured, and whether it went the way that the point names."""

from experiments.reading import CipherCeiling, Description, Goal
from experiments.tools import flow
from experiments.tools.strongswan import proof, proposals

DESCRIPTION = Description(
    title="VPN tunnel",
    method=(
        "strongSwan sets up a tunnel from the client with a pre-shared key. The client pings the "
        "far end and then runs a flow with iperf3, by default one TCP stream. The counters of the "
        "security association prove that both went through the tunnel with the named cipher."
    ),
    factors={"cipher": str, "offload": str, **flow.FACTORS, "ike": str},
    labels=("esp", "client_esp"),
    goals=(Goal("latency", "rtt"), Goal("throughput", "throughput")),
    phrases=flow.PHRASES | {"ike": "IKE with {}", f"ike={proposals.IKE}": ""},
    position=2,
    settings=("offload",),
    baseline={"cipher": "plaintext"},
    cross_checks=(CipherCeiling(lambda point: [point.get("cipher")], message_b=1500),),
    earlier={**flow.ONE_TCP_FLOW, "ike": proposals.IKE},
)

read = proof.read
