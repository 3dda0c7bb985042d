"""Figure 6, and where a run has them: full handshakes, more workers, and the card as a gateway."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

from analysis.run import Run
from analysis.verdicts.crosschecks import NEAR_TIMEOUT
from figures.kit import text
from figures.kit.cpu import cpu_load
from figures.kit.drawing import setup
from figures.kit.items import Item, Panel, Plot, Words, X, Y
from figures.kit.latencies import LATENCIES, inflated
from figures.kit.points import levels, matching
from figures.kit.style import Style

WORDS: dict[str, Words] = {
    "latencies": LATENCIES,
    "connections": lambda count: text.counted(count, "connection"),
    "threads": lambda count: text.counted(count, "wrk thread"),
    "size": text.size,
    "tls": {"1.3": "TLS 1.3", "1.2": "TLS 1.2"},
    "handshake": {"resumed": "resumed", "full": "full"},
    "accelerator": lambda name: f"+ {name}",
}
_SIZE = X("size", "Page size", log=True)
_LATENCY = Y("latency_mean", "Mean latency", "ms", log=True)
_RATE = Y("request_rate", "Requests/s", log=True)
#: In the original study the device is the end of the connection.
_ENDS = {"placement": ("host", "nic")}
_PAPER = {"handshake": "resumed", "workers": 1, **_ENDS}
_RESUMED = "Sessions are resumed."


def items(run: Run, style: Style) -> Iterator[Item]:
    parts = {"load": "wrk", "service": "NGINX", "traffic": "HTTPS"}
    yield setup(run, "https", style, "fig6a-https-setup", "Figure 6a", **parts)
    most = max(levels(run, "https", "connections", **_PAPER), default=math.inf)

    def caveat(means: Mapping[str, float]) -> str:
        return " ".join(filter(None, [_cut_short(means), inflated(means, most)]))

    yield Plot(
        "fig6b-https-latency",
        "Mean latency of an HTTPS request by page size, with one worker, on log scales.",
        [Panel("lines", _SIZE, _LATENCY, _PAPER, caveat=caveat)],
        "Figure 6b",
        WORDS,
        [_RESUMED, "The latency leaves out the handshake."],
    )
    yield Plot(
        "fig6c-https-throughput",
        "HTTPS requests a second by page size, with one worker, on log scales.",
        [Panel("lines", _SIZE, _RATE, _PAPER)],
        "Figure 6c",
        WORDS,
        [_RESUMED],
    )
    if versions := levels(run, "https", "tls", handshake="full", workers=1):
        yield Plot(
            "https-handshakes",
            "HTTPS requests a second with resumed and with full handshakes, on a log scale.",
            [
                Panel("bars", _SIZE, _RATE, _both(run, tls), f"TLS {tls}")
                for tls in reversed(versions)
            ],
            words=WORDS,
            same_scale=True,
        )
    if swept := list(_worker_sweeps(run)):
        caption = "HTTPS requests a second by the number of NGINX workers, for each page size."
        yield Plot("https-workers", caption, swept, words=WORDS, notes=[_RESUMED])
    yield cpu_load("https-cpu", "by HTTPS with resumed sessions", "lines", _SIZE, _PAPER, WORDS)
    yield from _gateway(run)


def _gateway(run: Run) -> Iterator[Plot]:
    """A row of panels for each kind of connection that went through the card to the server."""
    columns = ["tls", "handshake", "workers"]
    tried = matching(run.tidy("https"), {"placement": "split"})[columns].drop_duplicates()
    ys = (
        Y("cpu_per_request_server", "Server's CPU a request", "µs"),
        Y("request_rate", "Requests/s"),
    )
    for number, kind in enumerate(tried.to_dict("records"), start=1):
        where: dict[str, Any] = {str(column): level for column, level in kind.items()}
        sizes = tuple(levels(run, "https", "size", placement="split", **where))
        said = "resumed sessions" if where["handshake"] == "resumed" else "full handshakes"
        said = f"TLS {where['tls']}, {said}, {text.counted(where['workers'], 'worker')}"
        where |= {"size": sizes, "placement": ("host", "split")}
        yield Plot(
            "https-gateway" + f"-{number}" * (number > 1),
            f"The card as a gateway: what a request costs the server, and the rate ({said}).",
            [Panel("bars", X("size", "Page size"), y, where) for y in ys],
            words=WORDS,
            notes=["Split: the NIC ends TLS, and gets each page from the server in plain HTTP."],
        )


def _both(run: Run, tls: str) -> dict[str, object]:
    """The pages that were tried with full handshakes."""
    sizes = levels(run, "https", "size", handshake="full", workers=1, tls=tls)
    return {"tls": tls, "workers": 1, "size": tuple(sizes), **_ENDS}


def _worker_sweeps(run: Run) -> Iterator[Panel]:
    counts = tuple(count for count in levels(run, "https", "workers") if count != 1)
    several = {"handshake": "resumed", "workers": counts}
    for size in levels(run, "https", "size", **several):
        versions = tuple(reversed(levels(run, "https", "tls", size=size, **several)))
        where = {"handshake": "resumed", "size": size, "tls": versions, **_ENDS}
        x, y = X("workers", "NGINX workers"), Y("request_rate", "Requests/s")
        yield Panel("lines", x, y, where, f"{text.size(size)} page")


def _cut_short(means: Mapping[str, float]) -> str:
    at_limit = means.get("latency_max", 0) >= NEAR_TIMEOUT * means.get("timeout_limit", math.inf)
    if at_limit or means.get("timeouts", 0) > 0:
        return "Requests reached wrk's time-out, so the true mean is higher."
    return ""
