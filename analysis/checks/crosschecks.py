"""Finds results that cannot be what they seem, by holding them against each other.

docs/statistics.md gives each check's reason. A check that lacks its other half stays silent.
"""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from analysis import naming, pairing, words
from analysis.caveats import TOO_GOOD, TOO_POOR, at_point, on_device
from analysis.results import MIN_SERVED, Label, Result
from analysis.words import brief
from experiments.reading import CipherCeiling, Primitives, SigningCeiling
from store.caveat import Caveat
from store.records import Level

#: Each host's facts, by its name.
Facts = Mapping[str, Mapping[str, Any]]
#: The results of algorithms that were timed alone on one core, by device and algorithm.
Speeds = Mapping[tuple[str, Level], Sequence[Result]]
#: Each result of a NIC, with the host's at the same levels.
Pairs = Sequence[tuple[Result, Result]]

#: A ceiling that another program measured at another time may be passed by this factor.
CEILING_SLACK = 1.25
LINK_SLACK = 1.01
#: A latency of this share of the time-out shows that the distribution runs into it.
NEAR_TIMEOUT = 0.95
#: Two served shares that are this close count as equal.
EQUAL_SHARES = 0.02
#: Shares of a core: above `BUSY` a generator has no reserve, and below `IDLE` a worker had one.
BUSY = 0.9
IDLE = 0.8

#: For each series of OpenSSL, the first patch release whose AES-GCM benchmark sets up and finishes
#: each message (openssl/openssl#28063, #27513, #25823). Version numbers miss a distribution's backport.
_FIRST_WITH_WHOLE_GCM = {(3, 0): 16, (3, 1): 8, (3, 2): 4, (3, 3): 3, (3, 4): 1}


def check(
    results: Mapping[str, Sequence[Result]], facts: Mapping[str, Facts], label: Label = str
) -> Iterator[Caveat]:
    """Yield the caveats of all cross-checks. `results` and `facts` are by experiment."""
    timed_alone = [each for own in results.values() for each in own if _is_primitive(each)]
    speeds = pairing.grouped(timed_alone, lambda each: (each.device, each.levels.get("algorithm")))
    for experiment, own in results.items():
        for result in own:
            yield from _signing_rate(result, speeds)
            yield from _link_rate(result, facts[experiment], label)
            yield from _cipher_speed(result, speeds)
            yield from _timeout(result)
            yield from _client_limit(result)
        pairs = pairing.with_host([each for each in own if each.placement != "host"], own)
        yield from _equal_shortfall(pairs)
        compared = [(pair.ours[0], pair.theirs[0]) for pair in pairing.all_pairs(own)]
        pairs = list(dict.fromkeys([*pairs, *compared]))
        yield from _gcm_version(pairs, facts[experiment], label)
        yield from _unlike_setup(pairs, facts[experiment])


def _caveat(check: str, message: str, remedy: str = "", bias: int = 0) -> Caveat:
    return Caveat(check, message, remedy=remedy, kind="cross-check", bias=bias)


def _is_primitive(result: Result) -> bool:
    declared = result.description.declared(Primitives)
    return declared is not None and all(
        result.levels.get(name, level) == level for name, level in declared.where.items()
    )


def _workers(result: Result) -> int:
    return int(result.levels.get("workers") or 1)


def _signing_rate(result: Result, speeds: Speeds) -> Iterator[Caveat]:
    declared = result.description.declared(SigningCeiling)
    counted = "handshake_rate" in result.same_point
    if not declared or result.metric != ("handshake_rate" if counted else declared.uncounted):
        return
    if result.placement == "handover":
        return  # Two devices sign, and each trial holds their counts against the clients'.
    signing = [
        speed
        for speed in speeds.get((result.device, declared.key(result.levels)), ())
        if speed.metric == "rate" and speed.has({"operation": "sign"})
    ]
    if not signing:
        return
    best = pairing.best_first(signing)[0]
    ceiling = best.mean * _workers(result)
    if result.mean > ceiling * CEILING_SLACK:
        # Handshakes that were counted as full can be off only by what the ceiling does not cover.
        max_factor = result.mean / ceiling if counted and ceiling else math.inf
        meaning = "They cannot all be full handshakes, unless the signing rate is too low."
        if not counted and declared.resumed and result.has(declared.resumed):
            max_factor = 1.0  # They were meant to be resumed.
            meaning = (
                "These are resumed sessions, and say nothing about the cost of a full handshake."
            )
        key = naming.level(best.experiment, "algorithm", best.levels["algorithm"])
        message = (
            f"{words.capital(result.who)} served {brief(result.mean)} TLS connections a second, but "
            f"makes only {brief(best.mean)} {key} signatures a second "
            f"for each worker. {meaning}"
        )
        caveat = replace(_caveat("signing-rate", message, bias=TOO_GOOD), max_factor=max_factor)
        yield at_point(caveat, result, result.same_point.values())


def slowest_link(result: Result, facts: Facts) -> tuple[float, str] | None:
    """Return the rate of the slower link, the device's or all the clients', and whose it is."""
    own = facts.get(result.device, {}).get("link_bit_s") or 0
    of_clients = {host: facts[host].get("link_bit_s") or math.inf for host in result.clients}
    links = [(own, result.device), *((sum(of_clients.values()), host) for host in of_clients)]
    return min((link for link in links if 0 < link[0] < math.inf), default=None)


def _link_rate(result: Result, facts: Facts, label: Label) -> Iterator[Caveat]:
    if result.unit != "bit/s" or result.metric != "throughput":
        return
    link = slowest_link(result, facts)
    if link and max(result.values) > link[0] * LINK_SLACK:
        message = (
            f"A trial on {result.who} gave {brief(max(result.values), 'bit/s')}, but the "
            f"link of {label(link[1])} carries {brief(link[0], 'bit/s')}. The traffic took another "
            "path, or the link is virtual and its rate nominal."
        )
        caveat = _caveat("link-rate", message, "Check the addresses in the inventory.", TOO_GOOD)
        yield at_point(caveat, result, result.same_point.values())


def _cipher_speed(result: Result, speeds: Speeds) -> Iterator[Caveat]:
    declared = result.description.declared(CipherCeiling)
    if not declared or result.metric != "throughput" or result.accelerator:
        return
    ciphers = declared.ciphers(result.levels)
    if (result.device, ciphers[0]) not in speeds:
        return
    by_size = [
        (int(speed.levels.get("size") or 0), speed.mean)
        for cipher in ciphers
        for speed in speeds.get((result.device, cipher), ())
        if speed.metric == "throughput"
    ]
    largest, best_b_s = max(by_size, default=(0, 0))
    if not largest:
        return
    # A longer message never takes less time, which bounds the speed at a size that was not tried.
    ceiling = 8 * best_b_s * max(1, declared.message_b / largest) * _workers(result)
    if result.mean > ceiling * CEILING_SLACK:
        message = (
            f"{words.capital(result.who)} carried {brief(result.mean, 'bit/s')}, but openssl speed puts "
            f"the cipher alone at no more than {brief(ceiling, 'bit/s')} there. The traffic was "
            "not all encrypted, or another implementation or more cores did the work."
        )
        yield at_point(
            _caveat("cipher-speed", message, bias=TOO_GOOD), result, result.same_point.values()
        )


def _timeout(result: Result) -> Iterator[Caveat]:
    metrics = result.same_point
    latencies = [each for name, each in metrics.items() if name.startswith("latency")]
    if not latencies or result is not metrics.get("latency_mean", latencies[0]):
        return
    timeouts, limit = metrics.get("timeouts"), metrics.get("timeout_limit")
    slowest = max(max(latency.values) for latency in latencies)
    signs = []
    if timeouts and sum(timeouts.values) > 0:
        signs.append(f"{brief(sum(timeouts.values))} of its requests timed out")
    if limit and slowest >= NEAR_TIMEOUT * min(limit.values):
        signs.append(
            f"its slowest reply took {brief(slowest, 's')} against a time-out of "
            f"{brief(min(limit.values), 's')}"
        )
    if signs:
        message = (
            f"The latency of {result.who} is cut short: {', and '.join(signs)}. Later "
            "replies are left out, so the true latency is higher."
        )
        yield at_point(
            _caveat("timeout", message, "Raise the time-out.", TOO_GOOD), result, latencies
        )


def client_limit(means: Mapping[str, float]) -> str:
    """Return the sign, among the means of a point's metrics, that the client was the limit, or ""."""
    if means.get("generator_load", 0) > BUSY:
        return "The load generator used a whole core"
    return "The workers were not kept busy" if means.get("worker_load", 1) < IDLE else ""


def _client_limit(result: Result) -> Iterator[Caveat]:
    if not result.goal:
        return
    if sign := client_limit({name: each.mean for name, each in result.same_point.items()}):
        message = f"{sign}, so {result.who} may do better."
        caveat = _caveat(
            "client-limit", message, "Use a faster client, or more connections.", TOO_POOR
        )
        yield at_point(caveat, result, result.same_point.values())


def _equal_shortfall(pairs: Pairs) -> Iterator[Caveat]:
    for nic, host in pairs:
        less, more = sorted((nic.mean, host.mean))
        equally_short = more < MIN_SERVED and more - less <= EQUAL_SHARES * more
        if nic.metric == "throughput_ratio" and equally_short:
            message = (
                f"At {naming.axis_level(nic) if nic.axis else 'one load'}, {nic.who} served only "
                f"{nic.mean:.1%} of the offered load, and {host.who} only {host.mean:.1%}. Since "
                "both fell short alike, the limit was probably the load generator or the network."
            )
            both = [*nic.same_point.values(), *host.same_point.values()]
            caveat = _caveat("equal-shortfall", message, "Use a faster client.", TOO_POOR)
            yield at_point(caveat, nic, both)


def is_gcm_benchmark(result: Result) -> bool:
    # Only openssl speed reports a cipher in bytes a second.
    return result.unit == "B/s" and "gcm" in str(result.levels.get("algorithm"))


def openssl_version(facts: Facts, host: str) -> object:
    return facts.get(host, {}).get("versions", {}).get("openssl")


def times_whole_gcm(version: object) -> bool | None:
    """Return whether this OpenSSL's AES-GCM benchmark sets up and finishes each message, if known."""
    found = re.match(r"(?:OpenSSL )?(\d+)\.(\d+)\.(\d+)", str(version))
    if not found:
        return None
    major, minor, patch = map(int, found.groups())
    if (major, minor) in _FIRST_WITH_WHOLE_GCM:
        return patch >= _FIRST_WITH_WHOLE_GCM[major, minor]
    return (major, minor) > max(_FIRST_WITH_WHOLE_GCM)


def _gcm_version(pairs: Pairs, facts: Facts, label: Label) -> Iterator[Caveat]:
    timed = [pair for pair in pairs if is_gcm_benchmark(pair[0])]
    for devices, own in pairing.grouped(timed, lambda it: (it[0].device, it[1].device)).items():
        versions = {device: openssl_version(facts, device) for device in devices}
        by_work = {times_whole_gcm(version): device for device, version in versions.items()}
        if set(by_work) == {True, False}:
            whole, part = by_work[True], by_work[False]
            message = (
                f"The AES-GCM benchmark of OpenSSL {versions[whole]} on {label(whole)} sets up and "
                f"finishes each message; that of {versions[part]} on {label(part)} does not. This "
                f"favours {label(part)}, several times over on small messages."
            )
            bias = TOO_GOOD if part == devices[0] else TOO_POOR
            caveat = _caveat("gcm-version", message, "Use one version on both.", bias)
            yield _between(caveat, own)


def unlike_labels(ours: Result, theirs: Result) -> list[str]:
    """Return the labels which show that two results were not measured in the same way."""
    description = ours.description
    excused = [*description.apart]
    if ours.accelerator != theirs.accelerator:
        excused += description.accelerator_labels
    return [
        name
        for name, value in ours.labels.items()
        if theirs.labels.get(name, value) != value and name not in excused
    ]


def _differences(nic: Result, host: Result, facts: Facts) -> dict[str, tuple[object, object]]:
    """Return the two sides' values of each label or fact that should be equal and is not."""
    compared = ["mtu"]
    if nic.labels.get("esp") == "kernel" and nic.accelerator == host.accelerator:
        compared.append("esp_batching")
    ours, theirs = (facts.get(side.device, {}) for side in (nic, host))
    return {name: (nic.labels[name], host.labels[name]) for name in unlike_labels(nic, host)} | {
        name: (ours[name], theirs[name])
        for name in compared
        if None not in (ours.get(name), theirs.get(name)) and ours[name] != theirs[name]
    }


def _unlike_setup(pairs: Pairs, facts: Facts) -> Iterator[Caveat]:
    touched: dict[tuple[str, str], list[tuple[Result, Result]]] = {}
    for nic, host in pairs:
        for name, (ours, theirs) in _differences(nic, host, facts).items():
            message = (
                f"{words.capital(nic.who)} ran with {name}={ours} and {host.who} with "
                f"{name}={theirs}, so more than the placement differs between them."
            )
            touched.setdefault((nic.device, message), []).append((nic, host))
    for (_, message), own in touched.items():
        remedy = "Set up both in the same way."
        if own[0][0].placement == "handover":
            remedy += " The hand-over’s baseline is the same program with `policy: never`."
        caveat = _caveat("unlike-setup", message, remedy)
        yield _between(replace(caveat, voids=True), own)


def _between(caveat: Caveat, pairs: Pairs) -> Caveat:
    """Place a caveat on the first results of these pairs, for when they are held against the second."""
    ours, theirs = zip(*pairs, strict=True)
    return on_device(replace(caveat, against=tuple(dict.fromkeys(theirs))), ours)
