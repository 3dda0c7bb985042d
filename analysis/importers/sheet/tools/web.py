"""The trials in the logs of wrk and ab."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import get_args

from analysis.importers.sheet.table import Entry
from analysis.importers.sheet.trial import (
    LoggedTrial,
    OneOf,
    Stated,
    by_metric,
    mostly_errors,
    rows_of,
)
from analysis.importers.study import ToolRun
from experiments.tools.openssl.algorithms import GROUP_NAMES, Cipher, names_group, suite_has_cipher
from experiments.tools.wrk import read as wrk
from parsers.values import Condition
from store.errors import UserError
from store.records import Row

_LATENCIES = ("latency_mean", "latency_p50", "latency_p99", "latency_max")
#: What each program's latencies are. wrk2 counts from when a request was due, and ab from before
#: it connects.
_LATENCY_KINDS = {"wrk": wrk.FILLED, "wrk2": "wrk2-corrected", "ab": "ab-with-connecting"}
_TLS_FACTORS = ("tls", "handshake", "key", "cipher", "curve")
_PLAIN_HTTP = "plain-http"
#: The keys that are not RSA's, by the size that ab prints.
_CURVE_KEYS = {
    253: ("ed25519",),
    256: ("ecdsap256", "ed25519"),
    384: ("ecdsap384",),
    456: ("ed448",),
    521: ("ecdsap521",),
}


def wrk_trials(run: ToolRun, entry: Entry) -> Iterator[LoggedTrial]:
    """Yield the run's one trial."""
    values = by_metric(run.values)
    rate, transfer = values["request_rate"], values["transfer_rate"]
    rows = rows_of(values, *_LATENCIES, "request_rate", "timeouts")
    rows.append(transfer.marked(Row("throughput", 8 * transfer.value, "bit/s")))
    problem = mostly_errors(values["error_replies"].value, values["requests"].value)
    yield _fetch(LoggedTrial(rows, rate.line, rate.conditions, problem=problem), entry)


def ab_trials(run: ToolRun, entry: Entry) -> Iterator[LoggedTrial]:
    """Yield the run's one trial."""
    values = by_metric(run.values)
    rate, rows = values["request_rate"], rows_of(values, *_LATENCIES)
    defaults = {}
    if entry.experiment != "handshake":
        rows += rows_of(values, "request_rate")
    elif rate.conditions["scheme"] == "http":
        raise UserError("ab fetched the page over plain HTTP, so there were no TLS handshakes")
    elif rate.conditions["keep_alive"] == "yes":
        raise UserError("ab kept its connections (-k), so its rate is not that of handshakes")
    else:
        rows.append(rate.marked(Row("handshake_rate", rate.value, "op/s")))
        defaults["workload"] = "rate"
    conditions = _negotiated(rate.conditions, entry)
    conditions["connections"] = int(values["connections"].value)
    errors = max(values["failed"].value, values["error_replies"].value)
    problem = mostly_errors(errors, values["requests"].value)
    yield _fetch(LoggedTrial(rows, rate.line, conditions, defaults, problem), entry)


def _fetch(trial: LoggedTrial, entry: Entry) -> LoggedTrial:
    """Return the trial with what both tools' logs need. One without TLS becomes a side run."""
    conditions = dict(trial.conditions)
    if "page_size" in conditions:
        conditions["size"] = conditions.pop("page_size")
    labels = {wrk.LABEL: _LATENCY_KINDS[str(conditions["generator"])]}
    trial = replace(trial, conditions=conditions, labels=labels)
    if conditions.get("scheme") != "http":
        return trial
    for name in _TLS_FACTORS:
        if name in entry.levels:
            raise UserError(
                f"the sheet says {name} {entry.levels[name]}, but the log is of plain HTTP"
            )
    if "variant" in entry.levels:
        return trial
    note = f"it is of plain HTTP, so it is kept as the variant {_PLAIN_HTTP} and not compared"
    return replace(trial, defaults={**trial.defaults, "variant": _PLAIN_HTTP}, note=note)


def _negotiated(stated: Mapping[str, Condition], entry: Entry) -> dict[str, Stated]:
    """Return ab's conditions, with the key, the cipher and the curve under their factors' names."""
    conditions: dict[str, Stated] = dict(stated)
    suite, bits = str(stated.get("suite", "")), stated.get("key_bits")
    if isinstance(bits, int) and bits:
        keys = _CURVE_KEYS.get(bits, (f"rsa{bits}",))
        conditions["key"] = keys[0] if len(keys) == 1 else OneOf(keys)
    if suite:
        ciphers = (name for name in get_args(Cipher) if suite_has_cipher(suite, name))
        conditions["cipher"] = next(ciphers, suite.lower())
    share = str(stated.get("key_share", ""))
    if curve := next((name for name in GROUP_NAMES if names_group(share, name)), None):
        del conditions["key_share"]  # Its wording differs between versions.
        conditions["exchange" if entry.experiment == "handshake" else "curve"] = curve
    return conditions
