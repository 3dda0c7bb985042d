"""The repository of the main study's authors: a module for each experiment's logs.

An empty `variant` marks the logs that figures, claims and advice use. `DEV` is a device's name.

- `speed`, from `basic/results/DEV` and `DEV_asymmetric`: 20 repetitions. The engine `null` is
  `accelerator` `none`.
- `vpn`, from `cases/ipsec/result/data/CIPHER/`: one run each.
  - Pings through the tunnel, `tmp_DEV_ping` and TCP flows of 600 s have no variant.
  - `DEV_normal_ping`: variant `second-baseline`.
  - TCP flows of 10 s, and UDP flows of 600 s and 10 s: variants `short`, `udp` and `udp-short`.
- `radius`, from `cases/radius/result/`:
  - `latency/raw/*thousand*`: `batch`, 100 repetitions.
  - `latency/raw/*one*`: variant `one-request`.
  - `throughput/request_rate_single_thread_radperf_DEV`: `sustained`, 20 repetitions.
  - `radperf_multi_thread_DEV`, `…_DEV2`: `threading` `multi`; the second has variant `sweep-2`.
  - `request_rate_without_parallel_radperf_DEV`, `…_parallel_DEV`: variants `without-parallel` and
    `without-parallel-unnamed-tool`.
  - `radperf_DEV` (1 to 32 requests in flight): `batch` of 10,000, variants `parallel-01` to
    `parallel-32`.
- `https`, from `cases/nginx/result/`:
  - `data/DEV_result.csv`: TLS 1.3, one run for each page size and count of `workers`.
  - `single_core_latency.dat`, `single_core_throughput.dat`: the card's TLS 1.2 series, which exists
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

import functools
import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from analysis.importers.smartnic_crypto import https, radius, speed, vpn
from analysis.importers.study import (
    Log,
    StudyLogs,
    published_manifest,
    published_testbed,
    with_repetitions,
)
from store.records import Device, Manifest, digest

EXPECTS = "a clone of github.com/PINetDalhousie/smarNIC-crypto (with basic/results/ or cases/)"
_EXPERIMENTS = (speed, vpn, radius, https)
_VERSION_LINES = {
    "openssl": re.compile(r"^OpenSSL (\S+)", re.M),
    "os": re.compile(r"^Description:[ \t]*(\S.*)", re.M),
    "hostname": re.compile(r"^Linux (\S+) ", re.M),
    "kernel": re.compile(r"^Linux \S+ (\S+) ", re.M),
    "architecture": re.compile(r"^Linux .* (\S+) GNU/Linux", re.M),
}
_ROLES = ("client", "server", "nic")


def recognises(source: Path) -> bool:
    """Tell whether the folder holds this study's files."""
    return any((source / module.FOLDER).is_dir() for module in _EXPERIMENTS)


def read(source: Path) -> StudyLogs:
    """Read the study in a folder that `recognises` accepts."""
    testbed = _Hosts(source)
    as_logged = [record for module in _EXPERIMENTS for record in module.records(source)]
    names = {name: testbed.usual_name(name) for name in {record.device for record in as_logged}}
    hosts = {*names.values(), *(record.steps["log"].host for record in as_logged)}
    facts = {host: testbed.facts(host) for host in sorted(hosts)}
    digests = {host: digest(each) for host, each in facts.items()}
    records = []
    for record in as_logged:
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
    return StudyLogs(testbed.manifest(hosts), with_repetitions(records), list(facts.values()))


class _Hosts:
    """What the paper and the version files say of the machines behind the logs."""

    def __init__(self, source: Path) -> None:
        self._source = source
        self._paper = published_testbed("smartnic-crypto")
        self._logged_facts = functools.cache(self._read_version_file)

    def usual_name(self, name: str) -> str:
        """Return the one name of a device that the logs call by several."""
        card = self._paper["card"]
        if name not in card["called"]:
            return name
        cards = [device for device in speed.devices(self._source) if self.role(device) == "nic"]
        if name in cards:
            return name
        return cards[0] if len(cards) == 1 else str(card["name"])

    def role(self, name: str) -> Literal["client", "server", "nic"]:
        if name == "client":
            return "client"
        # The repository also holds a rented x86 machine, which must not pass for a card.
        is_host = name == "server" or self._logged_facts(name).get("architecture") == "x86_64"
        return "server" if is_host else "nic"

    def facts(self, name: str) -> dict[str, Any]:
        """Return the logged facts, with the paper's unless the kernel shows another machine."""
        logged = dict(self._logged_facts(name))
        published = self._paper["hosts"].get(name, {})
        if "kernel" in logged and not logged["kernel"].startswith(published.get("kernel", "")):
            published = {}
        versions = dict(published.get("versions", {}))
        if "openssl" in logged:
            versions["openssl"] = logged.pop("openssl")
        return {**published, **logged, "versions": versions}

    def manifest(self, hosts: Iterable[str]) -> Manifest:
        """Return the run's manifest. Within each role, the paper's own device comes first."""
        main = ("server", self._paper["card"]["name"])
        ordered = sorted(
            hosts, key=lambda name: (_ROLES.index(self.role(name)), name not in main, name)
        )
        devices = {
            name: Device(self.role(name), self.facts(name).get("profile", "generic"))
            for name in ordered
        }
        return published_manifest(self._paper, devices)

    def _read_version_file(self, name: str) -> dict[str, str]:
        """Return the facts in the file's last entry. Each run of the authors' script adds one."""
        path = self._source / speed.FOLDER / f"{name}_version"
        text = Log(self._source, path).text if path.is_file() else ""
        entries = {fact: pattern.findall(text) for fact, pattern in _VERSION_LINES.items()}
        return {fact: values[-1].strip() for fact, values in entries.items() if values}
