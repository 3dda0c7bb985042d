"""A made-up study of one workload of a user's own. No number here was measured."""

from experiments import registry
from store.limit import ALL_CORES, ONE_CORE, Limit
from tests.support.documents import prepared
from tests.support.runs import MadeUp, around

WORKLOAD = """
title: DNS queries
factors: {clients: [8, 64], workers: all}
serve:
  - {host: device, command: [named, -g, -n, "{workers}", -p, "{port}"], ready: {port: 5353}}
measure: {host: client, command: [dnsperf, -s, "{address}", -p, "{port}", -c, "{clients}"]}
metrics:
  throughput: {pattern: 'per second: +([0-9.]+)', unit: req/s, better: higher}
  latency: {pattern: 'Latency .s.: +([0-9.]+)', unit: s, better: lower}
"""
LIMITS = {
    "server": Limit(ONE_CORE, "One thread of named kept a core of server 98% busy. Add workers."),
    "card": Limit(ALL_CORES, "All 8 cores of card were 99% busy. More needs more cores."),
}


def dns(study, card_rate=50e3):
    """Write the study and its run `run`, in which the card has less latency and less throughput."""
    (study / "workloads").mkdir(parents=True, exist_ok=True)
    (study / "workloads/dns.yaml").write_text(WORKLOAD)
    registry.add_study(study)
    cores = {"server": 16, "card": 8}
    facts = {name: {"cpu": f"Made-up {n}", "cores": n} for name, n in cores.items()}
    made = MadeUp(study / "run", facts=facts)
    for device, rate, latency in (("server", 200e3, 4e-4), ("card", card_rate, 2e-4)):
        for clients, share in ((8, 0.8), (64, 1)):
            made.add(
                "dns",
                device,
                {"clients": clients, "workers": cores[device]},
                units={"throughput": "req/s"},
                limit=LIMITS[device],
                throughput=around(rate * share),
                latency=around(latency * share),
            )
    registry.store_workload_rules(made.folder, "dns")
    return prepared(made.path)
