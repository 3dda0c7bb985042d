"""Results that cannot be what they seem, found by holding them against each other.

docs/statistics.md gives each check's reason. A check that lacks its other half stays silent.

The AES-GCM benchmark changed in OpenSSL 3.0.16 and 3.4.1 (openssl/openssl#28063, #27513). The same
change went to the other branches (#25823). `gcm-version` reads version numbers, so it misses a
distribution's backport.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from analysis.tables.words import brief
from analysis.verdicts.cells import Cell, Cells, against_host
from analysis.verdicts.fairness import SHORT
from analysis.verdicts.findings import Finding
from experiments import reading
from experiments.registry import describe

#: By host name.
Facts = Mapping[str, Mapping[str, Any]]

#: A ceiling that was itself measured, by another program at another time, is given this slack.
SLACK = 1.25
LINK_SLACK = 1.01
#: A latency this close to the time-out shows that the distribution runs into it.
NEAR_TIMEOUT = 0.95
#: Two served shares within this of each other are equal.
EQUAL = 0.02
#: Shares of a core: above `BUSY` a generator has no reserve, and below `IDLE` a worker had one.
BUSY = 0.9
IDLE = 0.8

#: For each series, the first patch release whose benchmark sets up and finishes each message.
_WHOLE_GCM = {(3, 0): 16, (3, 1): 8, (3, 2): 4, (3, 3): 3, (3, 4): 1}


def check(cells: Cells, facts: Mapping[str, Facts]) -> Iterator[Finding]:
    """`facts` is by experiment."""
    primitives: dict[tuple[str, object], list[Cell]] = defaultdict(list)
    for experiment, results in cells.items():
        if timed := describe(experiment).declared(reading.Primitives):
            for cell in results:
                if all(cell.levels.get(name, at) == at for name, at in timed.where.items()):
                    primitives[cell.device, cell.levels.get("algorithm")].append(cell)
    for experiment, results in cells.items():
        pairs = list(against_host(results))
        for cell in results:
            yield from _signing(cell, primitives)
            yield from _link(cell, facts[experiment])
            yield from _cipher(cell, primitives)
            yield from _timeout(cell)
            yield from _client(cell)
        yield from _shortfall(pairs)
        yield from _gcm_versions(pairs, facts[experiment])
        yield from _labels(pairs)


Primitives = Mapping[tuple[str, object], Sequence[Cell]]
Pairs = Sequence[tuple[Cell, Cell]]


def _workers(cell: Cell) -> int:
    return int(cell.levels.get("workers") or 1)


def _signing(cell: Cell, primitives: Primitives) -> Iterator[Finding]:
    declared = describe(cell.experiment).declared(reading.SigningCeiling)
    uncounted = "handshake_rate" not in cell.beside
    if not declared or cell.metric != (declared.uncounted if uncounted else "handshake_rate"):
        return
    signing = [
        each
        for each in primitives.get((cell.device, declared.key(cell.levels)), ())
        if each.metric == "rate" and each.has({"operation": "sign"})
    ]
    if not signing:
        return
    best = max(signing, key=lambda each: each.sample.mean)
    ceiling = best.sample.mean * _workers(cell)
    if cell.sample.mean > ceiling * SLACK:
        meaning = (
            "These are resumed sessions, and say nothing about the cost of a full handshake."
            if uncounted and declared.resumed and cell.has(declared.resumed)
            else "They cannot all be full handshakes, unless the signing rate is too low."
        )
        message = (
            f"{cell.called} served {brief(cell.sample.mean)} TLS connections a second, but "
            f"makes only {brief(best.sample.mean)} {best.levels['algorithm']} signatures a second "
            f"for each worker. {meaning}"
        )
        yield Finding.at(cell, "signing-rate", message, cell.beside.values())


def _link(cell: Cell, facts: Facts) -> Iterator[Finding]:
    if cell.unit != "bit/s" or cell.metric != "throughput":
        return
    ends = {host: facts.get(host, {}).get("link_bit_s") for host in (cell.device, "client")}
    known = [(rate, host) for host, rate in ends.items() if rate and rate > 0]
    if known and max(cell.values) > min(known)[0] * LINK_SLACK:
        rate, host = min(known)
        message = (
            f"A trial on {cell.called} gave {brief(max(cell.values), 'bit/s')}, but the link of "
            f"{cell.label(host)} carries {brief(rate, 'bit/s')}. The traffic took another path, or the link "
            "is virtual and its rate nominal. Check the addresses in the inventory."
        )
        yield Finding.at(cell, "link-rate", message, cell.beside.values())


def _cipher(cell: Cell, primitives: Primitives) -> Iterator[Finding]:
    declared = describe(cell.experiment).declared(reading.CipherCeiling)
    if not declared or cell.metric != "throughput" or cell.accelerator:
        return
    ciphers = declared.ciphers(cell.levels)
    if (cell.device, ciphers[0]) not in primitives:
        return
    speeds = [
        (int(each.levels.get("size") or 0), each)
        for cipher in ciphers
        for each in primitives.get((cell.device, cipher), ())
        if each.metric == "throughput"
    ]
    largest = max((size for size, _ in speeds), default=0)
    if not largest:
        return
    # A longer message never takes less time, which bounds the speed at a size that was not tried.
    best = max(each.sample.mean for size, each in speeds if size == largest)
    ceiling = 8 * best * max(1, declared.message_b / largest) * _workers(cell)
    if cell.sample.mean > ceiling * SLACK:
        message = (
            f"{cell.called} carried {brief(cell.sample.mean, 'bit/s')}, but openssl speed puts "
            f"the cipher alone at no more than {brief(ceiling, 'bit/s')} there. The traffic was "
            "not all encrypted, or another implementation or more cores did the work."
        )
        yield Finding.at(cell, "cipher-speed", message, cell.beside.values())


def _timeout(cell: Cell) -> Iterator[Finding]:
    latencies = [each for name, each in cell.beside.items() if name.startswith("latency")]
    if not latencies or cell is not cell.beside.get("latency_mean", latencies[0]):
        return
    late, limit = (cell.beside.get(name) for name in ("timeouts", "timeout_limit"))
    slowest = max(max(each.values) for each in latencies)
    signs = []
    if late and sum(late.values) > 0:
        signs.append(f"{brief(sum(late.values))} of its requests timed out")
    if limit and slowest >= NEAR_TIMEOUT * min(limit.values):
        signs.append(
            f"its slowest reply took {brief(slowest, 's')} against a time-out of "
            f"{brief(min(limit.values), 's')}"
        )
    if signs:
        message = (
            f"The latency of {cell.called} is cut short: {', and '.join(signs)}. Later replies "
            "are left out, so the true latency is higher. Raise the time-out."
        )
        yield replace(Finding.at(cell, "timeout", message, latencies), bias=1)


def client_limit(means: Mapping[str, float]) -> str:
    """The sign, among a point's metrics, that it shows the client's limit, or ""."""
    if means.get("generator_load", 0) > BUSY:
        return "The load generator used a whole core"
    return "The workers were not kept busy" if means.get("worker_load", 1) < IDLE else ""


def _client(cell: Cell) -> Iterator[Finding]:
    if cell.goal and (
        sign := client_limit({n: each.sample.mean for n, each in cell.beside.items()})
    ):
        message = (
            f"{sign}, so {cell.called} may do better. Use a faster client, or more connections."
        )
        yield replace(Finding.at(cell, "client-limit", message, cell.beside.values()), bias=-1)


def _shortfall(pairs: Pairs) -> Iterator[Finding]:
    for nic, host in pairs:
        less, more = sorted((nic.sample.mean, host.sample.mean))
        if nic.metric == "throughput_ratio" and more < SHORT and more - less <= EQUAL * more:
            message = (
                f"{nic.called} served {nic.sample.mean:.1%} of the asked rate and {host.called} "
                f"{host.sample.mean:.1%}. So equal a shortfall points to the load generator or "
                "the path, not to either device."
            )
            both = [*nic.beside.values(), *host.beside.values()]
            yield replace(Finding.at(nic, "equal-shortfall", message, both), bias=-1)


def whole_gcm(version: object) -> bool | None:
    """Whether this OpenSSL's AES-GCM benchmark sets up and finishes each message, if known."""
    found = re.match(r"(?:OpenSSL )?(\d+)\.(\d+)\.(\d+)", str(version))
    if not found:
        return None
    major, minor, patch = map(int, found.groups())
    if (major, minor) in _WHOLE_GCM:
        return patch >= _WHOLE_GCM[major, minor]
    return (major, minor) > max(_WHOLE_GCM)


def _gcm_versions(pairs: Pairs, facts: Facts) -> Iterator[Finding]:
    touched: dict[tuple[str, str], list[Cell]] = defaultdict(list)
    for nic, host in pairs:
        # Only openssl speed reports a cipher in bytes a second.
        if nic.unit == "B/s" and "gcm" in str(nic.levels.get("algorithm")):
            touched[nic.device, host.device].append(nic)
    for devices, cells in touched.items():
        versions = {
            name: facts.get(name, {}).get("versions", {}).get("openssl") for name in devices
        }
        by_work = {whole_gcm(version): name for name, version in versions.items()}
        if set(by_work) == {True, False}:
            whole, part = by_work[True], by_work[False]
            label = cells[0].label
            message = (
                f"The AES-GCM benchmark of OpenSSL {versions[whole]} on {label(whole)} sets up and "
                f"finishes each message; that of {versions[part]} on {label(part)} does not. This "
                f"favours {label(part)}, several times over on small messages. Use one version on both."
            )
            yield _on_device("gcm-version", cells, message)


def _labels(pairs: Pairs) -> Iterator[Finding]:
    touched: dict[tuple[str, str], list[Cell]] = defaultdict(list)
    for nic, host in pairs:
        for name, label in nic.labels.items():
            if host.labels.get(name, label) != label and name not in describe(nic.experiment).apart:
                message = (
                    f"{nic.called} ran with {name}={label} and {host.called} with "
                    f"{name}={host.labels[name]}, so more than the placement differs between them."
                )
                touched[nic.device, message].append(nic)
    for (_, message), cells in touched.items():
        yield _on_device("unlike-setup", cells, message)


def _on_device(name: str, cells: Sequence[Cell], message: str) -> Finding:
    trials = sorted({trial for cell in cells for trial in cell.trials})
    return Finding(name, cells[0].experiment, cells[0].device, message, cells, trials)
