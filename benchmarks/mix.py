"""The rule for a mix: what `nicbench size` says of two loads, against running both at once.

python -m benchmarks.mix results/lab-quick     # after `capacity`, on the lab; under a minute
"""

import statistics
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from analysis import sizing
from analysis.run import Run
from analysis.sizing.totals import total
from experiments.tools.freeradius import read as radius_read
from experiments.tools.freeradius import run as freeradius
from experiments.tools.handshakes import read as handshakes_read
from experiments.tools.handshakes import run as handshakes
from experiments.tools.openssl.tls import Tls
from experiments.trial import Site, Trial
from hosts import counters
from hosts.config import inventory
from hosts.ssh.lease import Holder
from hosts.testbed import Testbed
from nicbench.readiness import site_checks
from store.records import Record

#: Of each workload's capacity on the host.
SHARE = 0.4
DURATION_S, RUNS = 4, 3
SITE = Site("host", "server", ("client", "server"))


def run(testbed: Testbed, key: str, loads: dict[str, int]) -> tuple[float, list[float]]:
    """Return the server's busy cores, and each load's 99th percentile."""
    facts = site_checks.check_sites(testbed, "capacity", [SITE])[SITE].facts
    tls_trial, radius_trial = (Trial(testbed, "capacity", SITE, facts) for _ in range(2))
    tls, login = Tls("1.3", key), freeradius.random_login()
    with (
        handshakes.serve(tls_trial, tls, rate=1000, timeout_s=1) as server,
        freeradius.serve(radius_trial, login, threaded=False) as port,
        ThreadPoolExecutor() as pool,
    ):
        before_s = counters.read(tls_trial.device, all_processes=True).process_time_s
        started = []
        if rate := loads.get("handshake"):
            started.append(
                pool.submit(
                    handshakes.measure, tls_trial, server, tls, rate=rate, duration_s=DURATION_S
                )
            )
        if rate := loads.get("radius"):
            load = freeradius.Load(rate * DURATION_S, rate, timeout_s=1)
            started.append(pool.submit(freeradius.measure, radius_trial, port, login, load))
        for each in started:
            each.result()
        busy_s = counters.read(tls_trial.device, all_processes=True).process_time_s - before_s
    percentiles = [
        row.value
        for name, trial, read in (
            ("handshake", tls_trial, handshakes_read.read),
            ("radius", radius_trial, radius_read.read),
        )
        if name in loads
        for row in read(
            Record("capacity", "host", "server", {}, 1, steps=trial.steps, evidence=trial.evidence)
        ).rows
        if row.metric == "latency_p99"
    ]
    return busy_s / DURATION_S, percentiles


def main(folder: str) -> None:
    offers = {name: own[0] for name, own in sizing.capacities(Run(folder))["nic"].items()}
    both = {name: round(SHARE * offers[name].host.sample.mean) for name in ("handshake", "radius")}
    key = str(offers["handshake"].host.levels["key"])
    with (
        tempfile.TemporaryDirectory() as own,
        Testbed(inventory.load("lab"), Holder.for_run(Path(own))) as testbed,
    ):
        for loads in (*({name: rate} for name, rate in both.items()), both):
            said = total([offers[name] for name in loads], loads).host_cores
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
