"""The repository of the main study's authors: a module for each experiment's logs."""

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
