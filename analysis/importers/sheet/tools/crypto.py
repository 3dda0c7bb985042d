"""The trials in the logs of `openssl speed` and of `dpdk-test-crypto-perf`."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from analysis.importers.sheet.table import Entry
from analysis.importers.sheet.trial import (
    LOG_KIND,
    LoggedTrial,
    OneOf,
    Stated,
    by_metric,
    rows_of,
)
from analysis.importers.study import ToolRun
from experiments.registry import describe
from experiments.tools.openssl.algorithms import ALGORITHMS, OPERATIONS, expected
from parsers import Value
from parsers.values import CPU_TIME, grouped
from store.caveat import Caveat
from store.errors import UserError
from store.records import Level, Row

_SOFTWARE = "none"
#: The operation of an algorithm that only openssl's own tables name, by how its name begins.
_OTHER_OPERATIONS = {
    r"md|rmd|whirlpool": "hash",
    r"\wmac|ghash": "authenticate",
    "rand": "generate",
}
_TIMED_IN_CPU_TIME = Caveat(
    CPU_TIME,
    "An accelerator was timed in CPU time, which leaves out the time spent waiting for it.",
    remedy="Run openssl speed with -elapsed.",
)
_CLOCK_NOT_SHOWN = Caveat(
    CPU_TIME,
    "The log does not show that -elapsed was given, without which openssl overstates an accelerator.",
    remedy="If it was given, put the openssl command on the log's first line, and import it again.",
)


def openssl_trials(run: ToolRun, entry: Entry) -> Iterator[LoggedTrial]:
    """Yield a trial for each algorithm and size."""
    processes = next((int(value.value) for value in run.values if value.metric == "processes"), 1)
    # From 3.2 on, RSA and DSA are timed a second time, under names with an underscore.
    rates = [
        value for value in run.values if "algorithm" in value.labels and "_" not in value.metric
    ]
    for values in grouped(rates, "algorithm", "size"):
        yield _openssl_trial(values, entry, processes)


def _openssl_trial(values: Sequence[Value], entry: Entry, processes: int) -> LoggedTrial:
    first = values[0]
    reported = str(first.labels["algorithm"])
    name = next((key for key, each in ALGORITHMS.items() if each.reported == reported), reported)
    conditions: dict[str, Stated] = {"mask": "none", **first.conditions, "processes": processes}
    if "size" in first.labels or first.metric != "throughput":
        conditions["size"] = first.labels.get("size")
    if "mask" in first.conditions and "instructions" in describe(entry.experiment).factors:
        conditions["instructions"] = "native" if conditions["mask"] == "none" else "masked"
    # Where points without jobs have no level, a command without the option must join those.
    if conditions.get("async_jobs") == 0 and "async_jobs" in describe(entry.experiment).earlier:
        conditions["async_jobs"] = None

    engine = str(conditions.get("engine", _SOFTWARE))
    if engine.startswith("unknown") and "accelerator" not in entry.levels:
        raise UserError("the command takes its engine from a variable. Fill in `accelerator`")
    if engine != _SOFTWARE and entry.levels.get("accelerator") == _SOFTWARE:
        raise UserError(f"the sheet says accelerator none, but the log has loaded {engine}")
    defaults: dict[str, Level] = {"accelerator": engine, "algorithm": name}
    if "#" not in name:  # Otherwise the log has only its index, and the sheet may name it.
        conditions["algorithm"] = name

    commanded = conditions.pop("operation", None)
    if first.metric == "throughput":
        operations = _throughput_operations(name)
        conditions["operation"] = commanded if commanded in operations else OneOf(operations)
        defaults["operation"] = operations[0]
        rows = rows_of(by_metric([first]), "throughput")
    else:
        rows = _public_key_rows(values, entry.levels.get("operation"), name)

    clock = conditions.pop("clock", None)
    if entry.levels.get("accelerator", engine) != _SOFTWARE:
        conditions["clock"] = clock
        if clock != "elapsed":
            caveat = _TIMED_IN_CPU_TIME if clock == "cpu" else _CLOCK_NOT_SHOWN
            rows = [replace(caveat.marked(row), check=CPU_TIME) for row in rows]
    return LoggedTrial(rows, first.line, conditions, defaults)


def _public_key_rows(values: Sequence[Value], operation: Level, algorithm: str) -> list[Row]:
    rows = [
        value.marked(Row("rate", value.value, value.unit, {"operation": value.metric}))
        for value in values
        if operation in (None, value.metric)
    ]
    if not rows:
        raise UserError(f"the log has no {operation} rate of {algorithm}")
    return rows


def _throughput_operations(algorithm: str) -> tuple[str, ...]:
    """Return the operations of an algorithm that gives bytes a second, with the usual one first."""
    if known := expected(algorithm):
        return OPERATIONS[known.kind]
    for pattern, operation in _OTHER_OPERATIONS.items():
        if re.match(pattern, algorithm):
            return (operation,)
    return OPERATIONS["cipher"]


def dpdk_trials(run: ToolRun, entry: Entry) -> Iterator[LoggedTrial]:
    """Yield a trial for each algorithm, size and burst."""
    for point in grouped(run.values, "algorithm", "size", "burst", "cores"):
        values, first, labels = by_metric(point), point[0], point[0].labels
        conditions: dict[str, Stated] = {**first.conditions, LOG_KIND: first.metric}
        conditions |= {name: labels[name] for name in ("size", "burst") if name in labels}
        conditions["engine"] = labels.get("driver")
        if "cores" in values:
            conditions["cores"] = int(values["cores"].value)
        algorithm = str(labels.get("algorithm", "")).lower() or None
        if known := _dpdk_algorithm(first):
            conditions["algorithm"] = OneOf(tuple(dict.fromkeys([known, str(algorithm)])))
        cores = labels.get("cores", 1)  # A digest has figures for several numbers of them.
        defaults = {
            "algorithm": known or algorithm,
            "accelerator": _dpdk_accelerator(first, entry.levels.get("accelerator")),
            "variant": f"{cores}-cores" if cores != 1 else None,
        }
        rows = rows_of(values, "throughput", "operation_rate", "latency_mean", "latency_p99")
        yield LoggedTrial(rows, first.line, conditions, defaults)


def _dpdk_algorithm(value: Value) -> str:
    """Return the name that a sweep has for the algorithm, if it has one. DPDK's has no key size."""
    name, conditions = str(value.labels.get("algorithm")), value.conditions
    key_b = str(conditions.get("aead_key_size") or conditions.get("cipher_key_size"))
    if (aes := re.fullmatch(r"aes-(gcm|ccm|cbc|ctr)", name)) and key_b in ("16", "24", "32"):
        return f"aes-{8 * int(key_b)}-{aes[1]}"
    if hmac := re.fullmatch(r"sha(?:2-)?(\d+)-hmac", name):
        return f"hmac-sha{hmac[1]}"
    return name if name == "chacha20-poly1305" else ""


def _dpdk_accelerator(value: Value, in_sheet: Level) -> Level:
    """Return the accelerator. With --silent, only the devices that DPDK created show the driver."""
    drivers = str(value.labels.get("driver") or value.conditions.get("devices", "")).split()
    names = {driver.removeprefix("crypto_") for driver in drivers}
    possible = {_SOFTWARE if name == "openssl" else name for name in names}
    if in_sheet is None:
        if len(possible) != 1:
            raise UserError(
                "the log does not show which driver ran. Name it under `accelerator`, or write "
                "`none` there for DPDK's OpenSSL driver"
            )
        return possible.pop()
    if possible and (in_sheet == _SOFTWARE) not in {name == _SOFTWARE for name in possible}:
        shown = " or ".join(drivers)
        raise UserError(f"the sheet says accelerator {in_sheet}, but the log's driver is {shown}")
    return in_sheet
