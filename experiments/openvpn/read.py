"""What ping and iperf3 measured, and whether OpenVPN's own account agrees."""

import re

from experiments.reading import Description, Goal, Reading, failed
from experiments.tools.tunnels import traffic
from store.records import Record

DESCRIPTION = Description(
    title="OpenVPN tunnel",
    method=(
        "OpenVPN joins the client to the device over UDP, and encrypts in user space. The client "
        "pings the device and then sends it one TCP flow with iperf3. OpenVPN's count of the bytes "
        "that it decrypted proves that they went through the tunnel, and its log names the cipher."
    ),
    factors={"cipher": str},
    goals=(Goal("latency", "rtt"), Goal("throughput", "throughput")),
    group="extra",
)


def read(record: Record) -> Reading:
    measured = traffic.read(record)
    log, asked = record.steps["account"].stdout, record.factors["cipher"]
    ciphers = {name.lower() for name in re.findall(r"Data Channel: [Cc]ipher '(.+?)'", log)}
    decrypted = re.search(r"Auth read bytes,(\d+)", log)
    problems = failed(
        (
            ciphers == {asked},
            f"the tunnel used {', '.join(sorted(ciphers)) or 'no cipher'}, not {asked}",
        ),
        traffic.counted(
            "the device's OpenVPN",
            int(decrypted[1]) if decrypted else 0,
            measured.ping_bytes + measured.flow_bytes,
        ),
    )
    return Reading(measured.rows, measured.problems + problems)
