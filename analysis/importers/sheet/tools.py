"""What each tool's log gives to an experiment: the levels that it shows, and the table's rows."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from analysis.importers.sheet.table import Entry
from analysis.importers.study import ToolRun
from experiments.tools.iperf3 import read as iperf3_read
from experiments.tools.openssl.algorithms import ALGORITHMS, OPERATIONS, expected
from experiments.tools.wrk import read as wrk_read
from parsers import (
    Value,
    ab,
    dpdk_crypto_perf,
    iperf3,
    openssl_speed,
    ping,
    radclient,
    radperf,
    wrk,
)
from parsers.values import grouped
from store.errors import UserError
from store.records import Level, Row

Levels = Mapping[str, Level]

#: The operation of an algorithm that only openssl's own tables name, by how its name begins.
_OTHER_OPERATIONS = {
    r"md|rmd|whirlpool": "hash",
    r"\wmac|ghash": "authenticate",
    "rand": "generate",
}
_LATENCIES = ("latency_mean", "latency_p50", "latency_p99", "latency_max")


@dataclass(frozen=True)
class LoggedTrial:
    """One trial as a log shows it, before the sheet's levels are added."""

    rows: Sequence[Row]
    line: int
    #: What the log says. The sheet must not say otherwise.
    levels: Levels = field(default_factory=dict)
    #: What holds unless the sheet says otherwise.
    defaults: Levels = field(default_factory=dict)
    #: What is no factor, and so must be the same in all logs that are compared.
    conditions: Levels = field(default_factory=dict)
    #: Why the trial is invalid, if it is.
    problem: str = ""
    labels: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Tool:
    """A tool whose logs can be imported, and the experiments that take them."""

    name: str
    experiments: tuple[str, ...]
    #: A pattern found in its logs, and in no other's that those experiments read.
    signature: str
    parse: Callable[[str], list[Value]]
    trials: Callable[[ToolRun, Entry], Iterable[LoggedTrial]]


def _by_metric(values: Iterable[Value]) -> dict[str, Value]:
    return {value.metric: value for value in values}


def _rows(values: Mapping[str, Value], *metrics: str) -> list[Row]:
    """Return a row, with its caveats, for each of these metrics that the log has."""
    present = [values[metric] for metric in metrics if metric in values]
    return [value.marked(Row(value.metric, value.value, value.unit)) for value in present]


def _integer(pattern: str, run: ToolRun) -> int | None:
    match = re.search(pattern, run.text)
    return int(match[1]) if match else None


def _mostly_errors(errors: float, requests: float) -> str:
    return f"{errors:g} of {requests:g} requests failed" if errors > requests / 2 else ""


def _openssl_trials(run: ToolRun, entry: Entry) -> Iterator[LoggedTrial]:
    processes = next((int(value.value) for value in run.values if value.metric == "processes"), 1)
    engine = re.search(r'(?i)engine "([\w.-]+)" set', run.text)
    if engine and entry.levels.get("accelerator") == "none":
        raise UserError(f"the sheet says accelerator none, but the log has the engine {engine[1]}")
    # From 3.2 on, RSA and DSA are timed a second time, under names with an underscore.
    rates = [
        value for value in run.values if "algorithm" in value.labels and "_" not in value.metric
    ]
    for values in grouped(rates, "algorithm", "size"):
        first = values[0]
        reported = str(first.labels["algorithm"])
        name = next(
            (key for key, each in ALGORITHMS.items() if each.reported == reported), reported
        )
        levels: dict[str, Level] = {
            "processes": processes,
            "algorithm": name,
            "size": first.labels.get("size"),
        }
        defaults = {"accelerator": engine[1].lower() if engine else "none"}
        if "#" in name:  # The log has only its index, so the sheet may name it.
            levels["algorithm"], defaults["algorithm"] = None, name
        if first.metric == "throughput":
            defaults["operation"] = _throughput_operation(name)
            rows = _rows(_by_metric([first]), "throughput")
        else:
            operation = entry.levels.get("operation")
            rows = [
                value.marked(Row("rate", value.value, value.unit, {"operation": value.metric}))
                for value in values
                if operation in (None, value.metric)
            ]
            if not rows:
                raise UserError(f"the log has no {operation} rate of {name}")
        yield LoggedTrial(rows, first.line, levels, defaults)


def _throughput_operation(algorithm: str) -> str:
    if known := expected(algorithm):
        return OPERATIONS[known.kind][0]
    for pattern, operation in _OTHER_OPERATIONS.items():
        if re.match(pattern, algorithm):
            return operation
    return "encrypt"


def _ping_trials(run: ToolRun, _: Entry) -> Iterator[LoggedTrial]:
    values = _by_metric(run.values)
    rows = _rows(values, "loss")
    if rtt := values.get("rtt_mean"):
        rows.append(rtt.marked(Row("rtt", rtt.value, rtt.unit)))
    yield LoggedTrial(
        rows,
        (rtt or values["loss"]).line,
        levels={"log": "ping"},  # It is no column: it keeps a point's pings and flows apart.
        defaults=iperf3_read.ONE_TCP_FLOW,
        problem="" if values["received"].value else "nothing arrived",
    )


def _iperf3_trials(run: ToolRun, _: Entry) -> Iterator[LoggedTrial]:
    directions = grouped(run.values, "direction")
    bidirectional = len(directions) > 1
    udp = re.search(r'Datagrams|"protocol":\s*"UDP"', run.text)
    reverse_mode = re.search(r'Reverse mode|"reverse":\s*1', run.text)
    from_server = "Accepted connection" in run.text and "Connecting to" not in run.text
    sockets = set(re.findall(r"\[ *\d+\] local", run.text.partition("Server output")[0]))
    streams = _integer(r'"num_streams":\s*(\d{1,4})', run) or len(sockets) // len(directions)
    for direction in directions:
        values = _by_metric(direction)
        sender_only = "throughput" not in values
        if bidirectional:
            download = direction[0].labels["direction"] == "reverse"
        else:
            download = bool(reverse_mode) or (from_server and sender_only)
        rows = _rows(values, "throughput")
        if udp or sender_only:
            rows += _rows(values, "sent_throughput", "loss")
        all_lost = "loss" in values and values["loss"].value == 1
        yield LoggedTrial(
            rows,
            values["duration"].line,
            levels={
                "log": "flow",
                "packet_size": None,
                "rate": None,
                "protocol": "udp" if udp else "tcp",
                "direction": "download" if download else "upload",
                "streams": streams or None,
            },
            defaults={"variant": "bidir"} if bidirectional else {},
            problem="nothing arrived" if all_lost else "",
        )


def _wrk_trials(run: ToolRun, _: Entry) -> Iterator[LoggedTrial]:
    values = _by_metric(run.values)
    transfer = values["transfer_rate"]
    throughput = transfer.marked(Row("throughput", 8 * transfer.value, "bit/s"))
    yield LoggedTrial(
        [*_rows(values, *_LATENCIES, "request_rate", "timeouts"), throughput],
        values["request_rate"].line,
        levels={
            "connections": _integer(r"and (\d{1,9}) connections", run),
            "threads": _integer(r"(\d{1,9}) threads and", run),
        },
        conditions={"load generator": "wrk"},
        problem=_mostly_errors(values["error_replies"].value, values["requests"].value),
        labels={wrk_read.LABEL: wrk_read.FILLED},
    )


def _ab_trials(run: ToolRun, entry: Entry) -> Iterator[LoggedTrial]:
    values = _by_metric(run.values)
    rate = values["request_rate"]
    rows = _rows(values, *_LATENCIES)
    defaults: dict[str, Level] = {"size": _integer(r"Document Length: *(\d{1,12})", run)}
    if entry.experiment == "handshake":
        if _integer(r"Keep-Alive requests: *(\d{1,20})", run):
            raise UserError("ab kept its connections (-k), so its rate is not that of handshakes")
        rows.append(rate.marked(Row("handshake_rate", rate.value, "op/s")))
        defaults["workload"] = "rate"
    else:
        rows += _rows(values, "request_rate")
    tls = re.search(r"SSL/TLS Protocol: *TLSv(\d\.\d)", run.text)
    errors = max(values["failed"].value, values["error_replies"].value)
    yield LoggedTrial(
        rows,
        rate.line,
        levels={"connections": int(values["connections"].value), "tls": tls[1] if tls else None},
        defaults=defaults,
        conditions={"load generator": "ab"},  # Its times include the handshake, and wrk's do not.
        problem=_mostly_errors(errors, values["requests"].value),
    )


def _radius_trials(run: ToolRun, entry: Entry) -> Iterator[LoggedTrial]:
    values = _by_metric(run.values)
    sent, accepted, lost = values["sent"].value, values["accepted"], values["lost"]
    offered_rate = entry.levels.get("rate")
    workload = "sustained" if offered_rate else "batch"
    if entry.levels.get("workload", workload) != workload:
        raise UserError("the workload is `batch` with no rate, or `sustained` with one")
    rows = _rows(values, "sent", "accepted", "rejected", "lost")
    rows.append(lost.marked(Row("loss", lost.value / sent, "ratio")))
    conditions = {}
    if "duration" in values:  # radclient gives no time.
        duration_s, rate = values["duration"].value, values["request_rate"]
        served_rate = accepted.value / duration_s
        rows.append(rate.marked(Row("served_rate", served_rate, rate.unit)))
        if isinstance(offered_rate, int):
            rows.append(rate.marked(Row("throughput_ratio", served_rate / offered_rate, "ratio")))
        else:
            rows.append(rate.marked(Row("batch_time", duration_s, "s")))
            conditions["size of a batch"] = int(sent)
    problem = _mostly_errors(values["rejected"].value, sent)
    if not accepted.value:
        problem = "no request was accepted"
    defaults = {"workload": workload, "rate": None}
    yield LoggedTrial(
        rows, accepted.line, defaults=defaults, conditions=conditions, problem=problem
    )


def _dpdk_trials(run: ToolRun, _: Entry) -> Iterator[LoggedTrial]:
    for point in grouped(run.values, "algorithm", "size", "burst", "cores"):
        values, first, labels = _by_metric(point), point[0], point[0].labels
        cores = labels.get("cores", 1)  # A digest has figures for several numbers of them.
        driver = str(labels.get("driver", "crypto_openssl")).removeprefix("crypto_")
        yield LoggedTrial(
            _rows(values, "throughput", "operation_rate", "latency_mean", "latency_p99"),
            first.line,
            levels={"size": labels.get("size"), "burst": labels.get("burst"), "log": first.metric},
            defaults={
                # DPDK's names leave out the key's size, which the sheet may add.
                "algorithm": str(labels.get("algorithm", "")).lower() or None,
                "accelerator": "none" if driver == "openssl" else driver,
                "variant": f"{cores}-cores" if cores != 1 else None,
            },
            conditions={"number of cores": int(values["cores"].value)} if "cores" in values else {},
        )


_TUNNELS = ("vpn", "openvpn")
_RADCLIENT = r"Packet summary|radclient|Sent Access"
TOOLS = (
    Tool("openssl speed", ("speed", "scaling", "modern"), "", openssl_speed.parse, _openssl_trials),
    Tool("iperf3", _TUNNELS, r'\[ ?ID\]|iperf3:|"test_start"', iperf3.parse, _iperf3_trials),
    Tool("ping", _TUNNELS, r"PING|packets transmitted|ping: ", ping.parse, _ping_trials),
    Tool("wrk", ("https", "ktls"), r"Thread Stats|Running \S+ test @", wrk.parse, _wrk_trials),
    Tool("ab", ("https", "handshake"), r"ApacheBench|Concurrency Level", ab.parse, _ab_trials),
    Tool("radperf", ("radius",), r"Total sent", radperf.parse, _radius_trials),
    Tool("radclient", ("radius",), _RADCLIENT, radclient.parse, _radius_trials),
    Tool(dpdk_crypto_perf.TOOL, ("cryptodev",), "", dpdk_crypto_perf.parse, _dpdk_trials),
)


def recognise(text: str, experiment: str) -> list[Tool]:
    """Return those of the experiment's tools whose output is in the text. There must be one."""
    candidates = [tool for tool in TOOLS if experiment in tool.experiments]
    if not candidates:
        known = dict.fromkeys(name for tool in TOOLS for name in tool.experiments)
        raise UserError(f"logs can be imported into {', '.join(known)}, but not into {experiment}")
    recognised = [tool for tool in candidates if re.search(tool.signature, text)]
    if not recognised:
        names = " or ".join(tool.name for tool in candidates)
        raise UserError(f"it is no log of {names}, as {experiment} needs")
    return recognised
