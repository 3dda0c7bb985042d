"""cases/ipsec: one run of ping or iperf3 in each file."""

from collections.abc import Iterator
from pathlib import Path

from analysis.importers.study import DEVICE, Log, matching_files
from parsers import iperf3, ping
from store.records import Level, Record, Row

FOLDER = "cases/ipsec/result/data"
_CIPHERS = {
    "aes256cbc": "aes-256-cbc",
    "aes256gcm128": "aes-256-gcm",
    "chacha20poly1305": "chacha20-poly1305",
}
_IN_CIPHER = "(?:aes256gcm|aes256cbc|chacha20poly1305)"
#: A log's name: whether its traffic was tunnelled, what it was, and the variant. Figure 4 takes
#: its baseline from the `tmp` pings, and its throughput from the runs of 600 s.
_LOGS = {
    rf"{DEVICE}_{_IN_CIPHER}_ping": (True, "ping", ""),
    rf"{DEVICE}_{_IN_CIPHER}": (True, "tcp", ""),
    rf"{DEVICE}_ipsec_ping": (True, "ping", ""),
    rf"long_{DEVICE}_ipsec_tcp": (True, "tcp", ""),
    rf"long_{DEVICE}_ipsec_udp": (True, "udp", "udp"),
    rf"{DEVICE}_ipsec_tcp": (True, "tcp", "short"),
    rf"{DEVICE}_ipsec_udp": (True, "udp", "udp-short"),
    rf"tmp_{DEVICE}_ping": (False, "ping", ""),
    rf"{DEVICE}_normal_ping": (False, "ping", "second-baseline"),
    rf"long_{DEVICE}_normal_tcp": (False, "tcp", ""),
    rf"long_{DEVICE}_normal_udp": (False, "udp", "udp"),
    rf"{DEVICE}_normal_tcp": (False, "tcp", "short"),
    rf"{DEVICE}_normal_udp": (False, "udp", "udp-short"),
}
#: For each kind of traffic, the table's name for each of the parser's metrics.
_METRICS = {
    "ping": {"rtt_mean": "rtt", "loss": "loss"},
    "tcp": {"throughput": "throughput"},
    # iperf3 3.1 gives no receiver's rate for UDP.
    "udp": {"loss": "loss", "sent_throughput": "sent_throughput"},
}


def records(source: Path) -> Iterator[Record]:
    """Yield a record for each run of ping or iperf3 in the repository."""
    for pattern, (tunnelled, traffic, variant) in _LOGS.items():
        path_pattern = rf"(?P<cipher>{'|'.join(_CIPHERS)})/{pattern}\.txt"
        for path, name in matching_files(source / FOLDER, path_pattern):
            factors: dict[str, Level] = {
                "cipher": _CIPHERS[name["cipher"]] if tunnelled else "plaintext",
                "offload": "none",
                "variant": variant or None,
                # No column: it keeps a point's ping and its flow apart.
                "log": traffic,
            }
            yield from _log_records(Log(source, path), name["device"], factors, traffic)


def _log_records(
    log: Log, device: str, factors: dict[str, Level], traffic: str
) -> Iterator[Record]:
    metrics = _METRICS[traffic]
    for run in log.runs(ping.parse if traffic == "ping" else iperf3.parse):
        values = {value.metric: value for value in run.values}
        kept = [values[metric] for metric in metrics if metric in values]
        arrived = bool(kept) and all(
            value.value < 1 if value.metric == "loss" else value.value > 0 for value in kept
        )
        # ping sends one packet a second.
        length = values["transmitted" if traffic == "ping" else "duration"].value
        yield log.record(
            "vpn",
            device,
            factors,
            [value.marked(Row(metrics[value.metric], value.value, value.unit)) for value in kept],
            line=kept[0].line if kept else max(value.line for value in run.values),
            excerpt=run.excerpt,
            evidence={"esp": "none" if factors["cipher"] == "plaintext" else "kernel"},
            parameters={"pings" if traffic == "ping" else "duration_s": length},
            measuring_s=float(length),
            problem="" if arrived else "nothing arrived",
        )
