"""Forwarded messages a second, against the packets a second that iperf3 sends on the same link.

Both run from the lab's client to its NIC, in turns. The target is about the programs' own
efficiency, so iperf3 is credited with what it sent, and they only with verified replies.
"""

import json
import statistics
import tempfile
from pathlib import Path

from experiments.messages import programs
from hosts import network
from tests.support import c_programs, lab, messages

SIZES = (64, 256, 1464)
DURATION_S, RUNS = 2, 3
TARGET = 0.8
PORT = 18500


def main() -> None:
    with tempfile.TemporaryDirectory() as name, lab.machines(Path(name)) as (machines, hosts):
        folder, address = Path(name), hosts["nics"]["nic"]["address"]
        responder, generator = (c_programs.build(each, folder) for each in programs.PROGRAMS)
        where = f"address={address} port={PORT} key={messages.key_file(responder, messages.KEY)}"
        # Both end with the lab.
        lab.on(
            machines,
            "nic",
            f"exec </dev/null >/dev/null 2>&1; {responder} {where} & iperf3 -s -B {address} & "
            f"until {network.listening('udp', PORT)} && {network.listening('tcp', 5201)}; "
            "do sleep 0.05; done",
        )

        def ours(size: int) -> float:
            load = f"algorithm=none primitive=forward size={size} window=128 seconds={DURATION_S}"
            said = lab.on(machines, "client", f"{generator} {where} {load} warmup=0.1")
            return float(json.loads(said)["served"] / DURATION_S)

        def iperf3(size: int) -> float:
            command = f"iperf3 -c {address} -u -b 0 -l {size} -t {DURATION_S} -J"
            (stream,) = json.loads(lab.on(machines, "client", command))["end"]["streams"]
            return float(stream["udp"]["packets"] / stream["udp"]["seconds"])

        print(f"Median of {RUNS} runs of {DURATION_S} s")
        print(" size  forwarded  iperf3 sent  share")
        shares = []
        for size in SIZES:
            runs = [(ours(size), iperf3(size)) for _ in range(RUNS)]
            forwarded, sent = map(statistics.median, zip(*runs, strict=True))
            shares.append(forwarded / sent)
            print(f"{size:5} {forwarded:10,.0f} {sent:12,.0f} {shares[-1]:6.0%}")
    print(f"Least share: {min(shares):.0%} (target: at least {TARGET:.0%})")


if __name__ == "__main__":
    main()
