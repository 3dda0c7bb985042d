"""Describes the experiment on IPsec tunnels. strongSwan's reader reads its records."""

from typing import Literal

from experiments.reading import CipherCeiling, Description, Goal
from experiments.tools.factors import describe_factors, factor
from experiments.tools.iperf3.read import FlowFactors
from experiments.tools.strongswan import proposals
from experiments.tools.strongswan import read as strongswan


class Factors(FlowFactors):
    cipher: proposals.Cipher = factor(
        "`plaintext`, `aes-256-cbc`, `aes-256-gcm`, `chacha20-poly1305`, or a strongSwan ESP proposal.",
        before="protocol",
    )
    offload: Literal["all", "none", "crypto", "packet"] = factor(
        "`all` is `none`, and each mode that the device's profile declares for the cipher.",
        default="all",
        tunable=True,
        before="protocol",
    )
    ike: proposals.Proposal = factor(
        "The proposal for IKE, which only sets the tunnel up.",
        default=proposals.IKE,
        earlier=proposals.IKE,
        phrase="IKE with {}",
        phrases={proposals.IKE: ""},
    )


DESCRIPTION = Description(
    title="VPN tunnel",
    method=(
        "strongSwan sets up a tunnel from the client with a pre-shared key. The client pings the "
        "far end and then runs a flow with iperf3, by default one TCP stream. The counters of the "
        "security association prove that both went through the tunnel with the named cipher."
    ),
    **describe_factors(Factors),
    labels=("esp", "client_esp", "setup"),
    one_core={},
    goals=(Goal("latency", "rtt"), Goal("throughput", "throughput")),
    position=2,
    baseline={"cipher": "plaintext"},
    cross_checks=(CipherCeiling(lambda point: [point.get("cipher")], message_b=1500),),
)

read = strongswan.read
