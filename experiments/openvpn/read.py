"""Reads what ping and iperf3 measured, and checks that OpenVPN's own account agrees."""

import re
from typing import Literal

from experiments.reading import Description, Goal, Reading, failed
from experiments.tools.factors import describe_factors, factor
from experiments.tools.iperf3.read import FlowFactors
from experiments.tools.tunnels import read as tunnels
from store.records import Record


class Factors(FlowFactors):
    cipher: Literal["aes-256-cbc", "aes-256-gcm", "chacha20-poly1305"] = factor(
        "The cipher of OpenVPN's data channel. ChaCha20-Poly1305 needs OpenVPN 2.5.",
        before="protocol",
    )


DESCRIPTION = Description(
    title="OpenVPN tunnels",
    method=(
        "OpenVPN joins the client to the device over UDP, and encrypts in user space. The client "
        "pings the device and then runs a flow with iperf3, by default one TCP stream. OpenVPN's "
        "count of bytes proves that they went through the tunnel, and its log names the cipher."
    ),
    **describe_factors(Factors),
    one_core={},
    labels=("setup",),
    goals=(Goal("latency", "rtt", under_load=False), Goal("throughput", "throughput")),
    group="extra",
)


def read(record: Record) -> Reading:
    traffic = tunnels.read(record)
    log, asked = record.steps["account"].stdout, record.factors["cipher"]
    logged = re.findall(r"Data Channel(?: \w+)?: [Cc]ipher '(.+?)'", log)
    ciphers = sorted({name.lower() for name in logged})
    wrong_cipher = f"the tunnel used {', '.join(ciphers) or 'no cipher'}, not {asked}"
    # What it read from its interface to encrypt, or what it decrypted.
    counter = re.search(rf"{'TUN/TAP' if traffic.download else 'Auth'} read bytes,(\d+)", log)
    counted_bytes = int(counter[1]) if counter else 0
    arrived_bytes = traffic.ping_bytes + traffic.flow_bytes
    return traffic.reading.with_problems(
        *failed((ciphers == [asked], wrong_cipher)),
        *tunnels.counter_problems("the device's OpenVPN", counted_bytes, arrived_bytes),
    )
