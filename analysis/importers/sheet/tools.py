"""What each tool's log gives to an experiment: the levels that it tells, and the table's rows."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from experiments.tools import flow, logs
from experiments.tools.openssl.algorithms import ALGORITHMS, OPERATIONS, expected
from experiments.tools.wrk import fetched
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
from store.errors import UserError
from store.records import Level, Row

Levels = Mapping[str, Level]

#: For the algorithms that only openssl's own tables name.
_OPERATIONS = {r"md|rmd|whirlpool": "hash", r"\wmac|ghash": "authenticate", "rand": "generate"}


@dataclass(frozen=True)
class Run:
    """One run of a tool, with the part of the log that it wrote and what the sheet says of it."""

    values: Sequence[Value]
    text: str
    experiment: str
    given: Levels

    def number(self, pattern: str) -> int | None:
        found = re.search(pattern, self.text)
        return int(found[1]) if found else None


@dataclass(frozen=True)
class Trial:
    rows: Sequence[Row]
    line: int
    #: What the log says. The sheet must not say otherwise.
    told: Levels = field(default_factory=dict)
    #: What holds unless the sheet says otherwise.
    usual: Levels = field(default_factory=dict)
    #: What is no factor, and so must be the same in all logs that are compared.
    same: Levels = field(default_factory=dict)
    #: Why it is invalid.
    problem: str = ""
    labels: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Tool:
    name: str
    experiments: tuple[str, ...]
    #: Found in its logs, and in no other's that those experiments read.
    sign: str
    parse: Callable[[str], list[Value]]
    trials: Callable[[Run], Iterable[Trial]]


def _grouped(values: Iterable[Value], *labels: str) -> Iterable[list[Value]]:
    groups: dict[object, list[Value]] = {}
    for value in values:
        groups.setdefault(tuple(map(value.labels.get, labels)), []).append(value)
    return groups.values()


def _row(
    name: str,
    value: Value,
    number: float | None = None,
    unit: str = "",
    levels: Levels | None = None,
) -> Row:
    """It keeps the warning of the value from which it comes."""
    return logs.marked(
        Row(name, value.value if number is None else number, unit or value.unit, levels or {}),
        value,
    )


def _rows(found: Mapping[str, Value], *names: str, **renamed: str) -> list[Row]:
    wanted = {name: name for name in names} | renamed
    return [_row(name, found[metric]) for name, metric in wanted.items() if metric in found]


def _speed(run: Run) -> Iterator[Trial]:
    told: dict[str, Level] = {
        "processes": next((int(v.value) for v in run.values if v.metric == "processes"), 1)
    }
    if engine := re.search(r'(?i)engine "([\w.-]+)" set', run.text):
        if run.given.get("accelerator") == "none":
            raise UserError(
                f"the sheet says accelerator none, but the log has the engine {engine[1]}"
            )
        accelerator = engine[1].lower()
    else:
        accelerator = "none"
    # From 3.2 on, RSA and DSA are timed a second time, under names with an underscore.
    rates = [v for v in run.values if "algorithm" in v.labels and "_" not in v.metric]
    for group in _grouped(rates, "algorithm", "size"):
        first, usual = group[0], {"accelerator": accelerator}
        name = str(first.labels["algorithm"])
        name = next((key for key, a in ALGORITHMS.items() if name == a.reported), name)
        known = expected(name)
        point = told | {"algorithm": name, "size": first.labels.get("size")}
        if "#" in name:
            point["algorithm"], usual["algorithm"] = None, name
        if first.metric == "throughput":
            other = next(
                (it for sign, it in _OPERATIONS.items() if re.match(sign, name)), "encrypt"
            )
            usual["operation"] = OPERATIONS[known.kind][0] if known else other
            rows = [_row("throughput", first)]
        else:
            asked = [v for v in group if run.given.get("operation") in (None, v.metric)]
            rows = [_row("rate", v, levels={"operation": v.metric}) for v in asked]
            if not rows:
                raise UserError(f"the log has no {run.given['operation']} rate of {name}")
        yield Trial(rows, first.line, point, usual)


def _ping(run: Run) -> Iterator[Trial]:
    found = {value.metric: value for value in run.values}
    # No column: `log` keeps a point's pings and its flows apart.
    yield Trial(
        _rows(found, "loss", rtt="rtt_mean"),
        found.get("rtt_mean", found["loss"]).line,
        {"log": "ping"},
        flow.ONE_TCP_FLOW,
        problem="" if found["received"].value else "nothing arrived",
    )


def _iperf3(run: Run) -> Iterator[Trial]:
    ways = list(_grouped(run.values, "direction"))
    for values in ways:
        found = {value.metric: value for value in values}
        udp = re.search(r'Datagrams|"protocol":\s*"UDP"', run.text)
        served = "Accepted connection" in run.text and "Connecting to" not in run.text
        reverse = re.search(r'Reverse mode|"reverse":\s*1', run.text) or (
            served and "throughput" not in found
        )
        if ways[1:]:
            reverse = values[0].labels["direction"] == "reverse"
        sockets = len(
            set(re.findall(r"\[ *\d+\] local", run.text.partition("Server output")[0]))
        ) // len(ways)
        told: dict[str, Level] = {
            **{"log": "flow", "packet_size": None, "rate": None},
            "protocol": "udp" if udp else "tcp",
            "direction": "download" if reverse else "upload",
            "streams": run.number(r'"num_streams":\s*(\d{1,4})') or sockets or None,
        }
        names = (
            ("throughput", "sent_throughput", "loss")
            if udp or "throughput" not in found
            else ("throughput",)
        )
        lost = "loss" in found and found["loss"].value == 1
        yield Trial(
            _rows(found, *names),
            found["duration"].line,
            told,
            {"variant": "bidir"} if ways[1:] else {},
            problem="nothing arrived" if lost else "",
        )


def _mostly_errors(errors: float, requests: float) -> str:
    return f"{errors:g} of {requests:g} requests failed" if errors > requests / 2 else ""


def _wrk(run: Run) -> Iterator[Trial]:
    found = {value.metric: value for value in run.values}
    times = ("latency_mean", "latency_p50", "latency_p99", "latency_max")
    transfer = found["transfer_rate"]
    yield Trial(
        [
            *_rows(found, *times, "request_rate", "timeouts"),
            _row("throughput", transfer, 8 * transfer.value, "bit/s"),
        ],
        found["request_rate"].line,
        {
            "connections": run.number(r"and (\d{1,9}) connections"),
            "threads": run.number(r"(\d{1,9}) threads and"),
        },
        same={"load generator": "wrk"},
        problem=_mostly_errors(found["error_replies"].value, found["requests"].value),
        labels={fetched.LABEL: fetched.FILLED},
    )


def _ab(run: Run) -> Iterator[Trial]:
    found = {value.metric: value for value in run.values}
    rate, unit, usual = "request_rate", "req/s", {}
    if run.experiment == "handshake":
        if run.number(r"Keep-Alive requests: *(\d{1,20})"):
            raise UserError("ab kept its connections (-k), so its rate is not that of handshakes")
        rate, unit, usual = "handshake_rate", "op/s", {"workload": "rate"}
    times = ("latency_mean", "latency_p50", "latency_p99", "latency_max")
    tls = re.search(r"SSL/TLS Protocol: *TLSv(\d\.\d)", run.text)
    yield Trial(
        [*_rows(found, *times), _row(rate, found["request_rate"], unit=unit)],
        found["request_rate"].line,
        {"connections": int(found["connections"].value), "tls": tls and tls[1]},
        usual | {"size": run.number(r"Document Length: *(\d{1,12})")},
        # Its times include the handshake, and wrk's do not.
        {"load generator": "ab"},
        _mostly_errors(
            max(found[name].value for name in ("failed", "error_replies")), found["requests"].value
        ),
    )


def _radius(run: Run) -> Iterator[Trial]:
    found = {value.metric: value for value in run.values}
    sent, accepted, rate = found["sent"].value, found["accepted"], run.given.get("rate")
    workload = run.given.get("workload") or ("sustained" if rate else "batch")
    if workload != ("sustained" if rate else "batch"):
        raise UserError("the workload is `batch` with no rate, or `sustained` with one")
    rows = [
        *_rows(found, "sent", "accepted", "rejected", "lost"),
        _row("loss", found["lost"], found["lost"].value / sent, "ratio"),
    ]
    same = {}
    if "duration" in found:  # radclient gives no time.
        served, shown = accepted.value / found["duration"].value, found["request_rate"]
        rows.append(_row("served_rate", shown, served))
        if isinstance(rate, int):
            rows.append(_row("throughput_ratio", shown, served / rate, "ratio"))
        else:
            rows.append(_row("batch_time", shown, found["duration"].value, "s"))
            same["size of a batch"] = int(sent)
    problem = (
        _mostly_errors(found["rejected"].value, sent)
        if accepted.value
        else "no request was accepted"
    )
    yield Trial(
        rows, accepted.line, usual={"workload": workload, "rate": None}, same=same, problem=problem
    )


def _dpdk(run: Run) -> Iterator[Trial]:
    for values in _grouped(run.values, "algorithm", "size", "burst", "cores"):
        found, labels = {value.metric: value for value in values}, values[0].labels
        cores = labels.get("cores", 1)  # A digest has figures for several numbers of them.
        driver = str(labels.get("driver", "crypto_openssl")).removeprefix("crypto_")
        yield Trial(
            _rows(found, "throughput", "operation_rate", "latency_mean", "latency_p99"),
            values[0].line,
            {"size": labels.get("size"), "burst": labels.get("burst"), "log": values[0].metric},
            {
                # DPDK's names leave out the key's size, which the sheet may add.
                "algorithm": str(labels.get("algorithm", "")).lower() or None,
                "accelerator": "none" if driver == "openssl" else driver,
                "variant": f"{cores}-cores" if cores != 1 else None,
            },
            {"number of cores": int(found["cores"].value)} if "cores" in found else {},
        )


_TUNNELS = ("vpn", "openvpn")
TOOLS = (
    Tool("openssl speed", ("speed", "scaling", "modern"), "", openssl_speed.parse, _speed),
    Tool("iperf3", _TUNNELS, r'\[ ?ID\]|iperf3:|"test_start"', iperf3.parse, _iperf3),
    Tool("ping", _TUNNELS, r"PING|packets transmitted|ping: ", ping.parse, _ping),
    Tool("wrk", ("https", "ktls"), r"Thread Stats|Running \S+ test @", wrk.parse, _wrk),
    Tool("ab", ("https", "handshake"), r"ApacheBench|Concurrency Level", ab.parse, _ab),
    Tool("radperf", ("radius",), r"Total sent", radperf.parse, _radius),
    Tool(
        "radclient", ("radius",), r"Packet summary|radclient|Sent Access", radclient.parse, _radius
    ),
    Tool(dpdk_crypto_perf.TOOL, ("cryptodev",), "", dpdk_crypto_perf.parse, _dpdk),
)


def wrote(text: str, experiment: str) -> list[Tool]:
    """Those of the experiment's tools whose output is in the text."""
    own = [tool for tool in TOOLS if experiment in tool.experiments]
    if not own:
        known = dict.fromkeys(name for tool in TOOLS for name in tool.experiments)
        raise UserError(f"logs can be imported into {', '.join(known)}, but not into {experiment}")
    if found := [tool for tool in own if re.search(tool.sign, text)]:
        return found
    raise UserError(
        f"it is no log of {' or '.join(tool.name for tool in own)}, as {experiment} needs"
    )
