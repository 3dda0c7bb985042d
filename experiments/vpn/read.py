"""Describes the experiment on IPsec tunnels. strongSwan's reader reads its records."""

from typing import Literal

from experiments.reading import CipherCeiling, Description, Goal
from experiments.tools.factors import describe_factors, factor
from experiments.tools.iperf3.read import FlowFactors
from experiments.tools.strongswan import proposals
from experiments.tools.strongswan import read as strongswan
from experiments.tools.tunnels.read import Tunnels


class Factors(FlowFactors):
    cipher: proposals.Cipher = factor(
        "`plaintext`, `aes-256-cbc`, `aes-256-gcm`, `chacha20-poly1305`, or a strongSwan ESP proposal.",
        before="protocol",
    )
    offload: Literal["all", "none", "crypto", "packet"] = factor(
        "The mode of IPsec offload. `all` measures without offload, and with each mode that the "
        "device's profile declares for the cipher.",
        default="all",
        tunable=True,
        before="protocol",
    )
    tunnels: Tunnels = factor(
        "How many tunnels share the load, up to 1,000. `all` means 8 tunnels for each of the "
        "device's cores, or one tunnel on a device with one core.",
        default=1,
        earlier=1,
        tunable=True,
        phrase="through {} tunnels",
        phrases={1: "through one tunnel"},
    )
    ike: proposals.Proposal = factor(
        "The proposal for IKE, which only sets the tunnel up.",
        default=proposals.IKE,
        earlier=proposals.IKE,
        phrase="IKE with {}",
        phrases={proposals.IKE: ""},
    )


DESCRIPTION = Description(
    title="VPN tunnels",
    method=(
        "strongSwan sets up an IPsec tunnel from the client with a pre-shared key. The client "
        "pings the far end and then runs a flow with iperf3. The counters of the security "
        "association prove that both went through the tunnel with the named cipher."
    ),
    method_where={
        "tunnels > 1": (
            "Where there are several tunnels, each has its own addresses, streams and counters."
        ),
    },
    **describe_factors(Factors),
    labels=("esp", "client_esp", "setup"),
    goals=(Goal("latency", "rtt", under_load=False), Goal("throughput", "throughput")),
    position=2,
    baseline={"cipher": "plaintext"},
    cross_checks=(CipherCeiling(lambda point: [point.get("cipher")], message_b=1500),),
)

read = strongswan.read
