"""The repository of the main study's authors: a module for each experiment's logs.

An empty `variant` marks the logs that figures, claims and advice use. `DEV` is a device's name.

- `speed`: `basic/results/DEV`, `DEV_asymmetric`; 20 repetitions. The engine `null` is `accelerator`
  `none`.
- `vpn`: `cases/ipsec/result/data/CIPHER/`: pings through the tunnel, `tmp_DEV_ping`, TCP flows of
  600 s; One run each.
- `DEV_normal_ping`: variant `second-baseline`.
- TCP flows of 10 s; UDP flows of 600 s and 10 s: variants `short`, `udp`, `udp-short`.
- `radius`: `cases/radius/result/latency/raw/*thousand*`; `batch`, 100 repetitions.
- `latency/raw/*one*`: variant `one-request`.
- `throughput/request_rate_single_thread_radperf_DEV`: `sustained`, 20 repetitions.
- `radperf_multi_thread_DEV`, `…_DEV2`: `threading` `multi`; the second has variant `sweep-2`.
- `request_rate_without_parallel_radperf_DEV`, `…_parallel_DEV`: variants `without-parallel`,
  `without-parallel-unnamed-tool`.
- `radperf_DEV` (1 to 32 requests in flight): `batch` of 10,000, variants `parallel-01` to
  `parallel-32`.
- `https`: `cases/nginx/result/data/DEV_result.csv`; TLS 1.3, one run for each page size and count
  of `workers`.
- `single_core_latency.dat`, `single_core_throughput.dat`: The card's TLS 1.2 series, which exists
  nowhere else.

Backups, derived tables, scripts and plots are ignored.

Devices are found in the names of the files. The case studies call the card `smartnic` or `nic`; it
comes in as `mellanox`, its name in `basic/results`, or as the only card there. A device whose
version file says `x86_64`, such as the repository's `vps`, is a further host: it is in the tables,
but is neither a card nor the baseline.

OpenSSL, the distribution and the kernel come from `DEV_version`. CPUs, memory, link rates and other
programs' versions are the paper's, kept in `data/testbeds/smartnic-crypto.yaml`. They are left out
for a device whose version file shows another kernel than the paper's.
"""

from dataclasses import replace
from pathlib import Path

from analysis.importers.logs import Study, repeated
from analysis.importers.smartnic_crypto import https, radius, speed, vpn
from analysis.importers.smartnic_crypto.testbed import Testbed
from store.records import digest

EXPECTS = "a clone of github.com/PINetDalhousie/smarNIC-crypto (with basic/results/ or cases/)"
_EXPERIMENTS = (speed, vpn, radius, https)


def recognises(source: Path) -> bool:
    return any((source / module.FOLDER).is_dir() for module in _EXPERIMENTS)


def read(source: Path) -> Study:
    testbed = Testbed(source)
    found = [record for module in _EXPERIMENTS for record in module.records(source)]
    names = {name: testbed.device(name) for name in {record.device for record in found}}
    hosts = {*names.values(), *(record.steps["log"].host for record in found)}
    facts = {host: testbed.facts(host) for host in sorted(hosts)}
    digests = {host: digest(each) for host, each in facts.items()}
    records = []
    for record in found:
        device = names[record.device]
        took_part = sorted({device, record.steps["log"].host})
        records.append(
            replace(
                record,
                device=device,
                placement="nic" if testbed.role(device) == "nic" else "host",
                facts={host: digests[host] for host in took_part},
            )
        )
    return Study(testbed.manifest(hosts), repeated(records), list(facts.values()))
