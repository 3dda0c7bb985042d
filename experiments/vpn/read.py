"""What ping and iperf3 measured, and whether it went the way that the point names."""

from experiments.reading import CipherCeiling, Description, Goal, Reading
from experiments.tools.openssl import accelerator_checks
from experiments.tools.strongswan import proof
from experiments.tools.tunnels import traffic
from store.records import Record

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
    settings=("offload",),
    baseline={"cipher": "plaintext"},
    cross_checks=(CipherCeiling(lambda point: [point.get("cipher")], message_b=1500),),
)


def read(record: Record) -> Reading:
    measured = traffic.read(record)
    if record.factors["cipher"] == "plaintext":
        return Reading(measured.rows, measured.problems + proof.plain(record, measured))
    problems = proof.tunnelled(record, measured) + accelerator_checks.problems(record)
    return Reading(measured.rows, measured.problems + problems)
