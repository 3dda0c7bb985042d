"""The rule for a mix: what `nicbench size` says of two loads, against running both at once.

python -m benchmarks.mix results/lab-quick     # after `capacity`, on the lab; under a minute
"""

import statistics
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from analysis.run import Run
from analysis.verdicts import sizing
from experiments.tools.freeradius import answered, freeradius
from experiments.tools.freeradius import load as requests
from experiments.tools.handshakes import load as handshakes
from experiments.tools.handshakes import shaken
from experiments.tools.nginx import placed
from experiments.tools.openssl.tls import Tls
from experiments.trial import Site, Trial, secret
from hosts import cpu
from hosts.config import inventory
from hosts.ssh.claim import Holder
from hosts.testbed import Testbed
from nicbench.readiness import examination
from store.records import Record

#: Of each workload's capacity on the host.
SHARE = 0.4
DURATION_S, RUNS = 4, 3
SITE = Site("host", "server", ("client", "server"))


def run(testbed: Testbed, key: str, loads: dict[str, int]) -> tuple[float, list[float]]:
    """The server's busy cores, and each load's 99th percentile."""
    facts = examination.examine(testbed, "capacity", [SITE])[SITE].facts
    shaking, asking = (Trial(testbed, "capacity", SITE, facts) for _ in range(2))
    tls, login = Tls("1.3", key), freeradius.Login(secret("a"), "nicbench", secret("b"))
    with (
        placed.serving(shaking, tls, sizes=[shaken.PAGE_SIZE], connections=1000) as server,
        freeradius.serving(asking, login, threaded=False) as port,
        ThreadPoolExecutor() as pool,
    ):
        before = cpu.sample(shaking.device, shared_kernel=True)
        started = []
        if rate := loads.get("handshake"):
            started.append(
                pool.submit(handshakes.send, shaking, server, tls, rate=rate, duration_s=DURATION_S)
            )
        if rate := loads.get("radius"):
            more = {"requests": rate * DURATION_S, "window": 1, "timeout_s": 1, "processes": 1}
            started.append(pool.submit(requests.send, asking, port, login, rate=rate, **more))
        for each in started:
            each.result()
        busy_s = cpu.sample(shaking.device, shared_kernel=True).busy_s - before.busy_s
    percentiles = [
        row.value
        for name, trial, read in (
            ("handshake", shaking, shaken.read),
            ("radius", asking, answered.read),
        )
        if name in loads
        for row in read(
            Record("capacity", "host", "server", {}, 1, steps=trial.steps, evidence=trial.evidence)
        ).rows
        if row.metric == "latency_p99"
    ]
    return busy_s / DURATION_S, percentiles


def main(folder: str) -> None:
    offers = sizing.offers(Run(folder))["nic"]
    both = {name: round(SHARE * offers[name].host.sample.mean) for name in ("handshake", "radius")}
    key = str(offers["handshake"].host.levels["key"])
    with (
        tempfile.TemporaryDirectory() as own,
        Testbed(inventory.load("lab"), Holder.for_run(Path(own))) as testbed,
    ):
        for loads in (*({name: rate} for name, rate in both.items()), both):
            said = sizing.total([offers[name] for name in loads], loads).host_cores
            runs = [run(testbed, key, loads) for _ in range(RUNS)]
            slowest = ", ".join(
                f"{max(each) * 1e3:.1f} ms" for each in zip(*(p for _, p in runs), strict=True)
            )
            print(
                f"{loads}: size says {said.value:.2f} cores ({said.low:.2f} to {said.high:.2f}), "
                f"measured {statistics.median(cores for cores, _ in runs):.2f}; p99 at most {slowest}"
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
