"""What ping and iperf3 measured, and whether OpenVPN's own account agrees."""

import re

from experiments.reading import Description, Goal, Reading, failed
from experiments.tools import flow
from experiments.tools.tunnels import traffic
from store.records import Record

DESCRIPTION = Description(
    title="OpenVPN tunnel",
    method=(
        "OpenVPN joins the client to the device over UDP, and encrypts in user space. The client "
        "pings the device and then runs a flow with iperf3, by default one TCP stream. OpenVPN's "
        "count of bytes proves that they went through the tunnel, and its log names the cipher."
    ),
    factors={"cipher": str, **flow.FACTORS},
    goals=(Goal("latency", "rtt"), Goal("throughput", "throughput")),
    phrases=flow.PHRASES,
    group="extra",
    earlier=flow.ONE_TCP_FLOW,
)


def read(record: Record) -> Reading:
    measured = traffic.read(record)
    log, asked = record.steps["account"].stdout, record.factors["cipher"]
    ciphers = {
        name.lower() for name in re.findall(r"Data Channel(?: \w+)?: [Cc]ipher '(.+?)'", log)
    }
    # What it read from its interface to encrypt, or what it decrypted.
    carried = re.search(rf"{'TUN/TAP' if measured.download else 'Auth'} read bytes,(\d+)", log)
    problems = failed(
        (
            ciphers == {asked},
            f"the tunnel used {', '.join(sorted(ciphers)) or 'no cipher'}, not {asked}",
        ),
        traffic.counted(
            "the device's OpenVPN",
            int(carried[1]) if carried else 0,
            measured.ping_bytes + measured.flow_bytes,
        ),
    )
    return measured.reading(problems)
