"""Figure 6, and where a run has them: full handshakes, more workers, and the card as a gateway."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace

from analysis import naming, words
from analysis.checks.crosschecks import NEAR_TIMEOUT
from analysis.run import Run
from figures.kit.items import Item, Panel, Plot, X, Y
from figures.kit.points import filter_rows, tried_levels
from figures.kit.shared import cpu_plot, inflated_latency, setup_drawing
from figures.kit.style import Style

_SIZE = X("size", "Page size", log=True)
_LATENCY = Y("latency_mean", "Mean latency", "ms", log=True)
_RATE = Y("request_rate", "Requests/s", log=True)
_LINEAR_RATE = Y("request_rate", "Requests/s")
_WORKERS = X("workers", "NGINX workers")
#: The factors that grow with the workers where a whole device is measured.
_LOAD = ("connections", "threads")
#: In the original study the device is the end of the connection.
_ENDS = {"placement": ("host", "nic")}
_PAPER = {"handshake": "resumed", "workers": 1, **_ENDS}
_RESUMED = "Sessions are resumed."


def items(run: Run, style: Style) -> Iterator[Item]:
    yield setup_drawing(
        run,
        "https",
        style,
        "fig6a-https-setup",
        "Figure 6a",
        load="wrk",
        service="NGINX",
        traffic="HTTPS",
    )
    connections = max(tried_levels(run, "https", "connections", **_PAPER), default=math.inf)

    def caveat(means: Mapping[str, float]) -> str:
        return " ".join(filter(None, [_timed_out(means), inflated_latency(means, connections)]))

    yield Plot(
        "fig6b-https-latency",
        "Mean latency of an HTTPS request by page size, with one worker.",
        [Panel("lines", _SIZE, _LATENCY, _PAPER, caveat=caveat)],
        "Figure 6b",
        notes=[_RESUMED, "The latency leaves out the handshake."],
    )
    yield Plot(
        "fig6c-https-throughput",
        "HTTPS requests a second by page size, with one worker.",
        [Panel("lines", _SIZE, _RATE, _PAPER)],
        "Figure 6c",
        notes=[_RESUMED],
    )
    if versions := tried_levels(run, "https", "tls", handshake="full", workers=1):
        yield Plot(
            "https-handshakes",
            "HTTPS requests a second with resumed and with full handshakes.",
            [_handshake_panel(run, tls) for tls in reversed(versions)],
            same_scale=True,
        )
    if panels := list(_worker_panels(run)):
        caption = "HTTPS requests a second by the number of NGINX workers, for each page size."
        yield Plot("https-workers", caption, panels, notes=[_RESUMED])
    yield from _whole_device_plots(run)
    yield cpu_plot("https-cpu", "by HTTPS with resumed sessions", "lines", _SIZE, _PAPER)
    yield from _gateway_plots(run)


def _gateway_plots(run: Run) -> Iterator[Plot]:
    """Yield a plot for each kind of connection that went through the card to the server."""
    split = filter_rows(run.tidy("https"), {"placement": "split"})
    kinds = split[["tls", "handshake", "workers"]].drop_duplicates().itertuples(index=False)
    ys = (
        Y("cpu_per_request_server", "Server CPU per request", "µs"),
        Y("request_rate", "Requests/s"),
    )
    for number, (tls, handshake, workers) in enumerate(kinds, start=1):
        where = {"tls": tls, "handshake": handshake, "workers": workers}
        kind = naming.point("https", where)
        sizes = tuple(tried_levels(run, "https", "size", placement="split", **where))
        where |= {"size": sizes, "placement": ("host", "split")}
        yield Plot(
            "https-gateway" if number == 1 else f"https-gateway-{number}",
            f"The server's CPU time per request, and requests a second, with and without the card "
            f"as a gateway ({kind}).",
            [Panel("bars", X("size", "Page size"), y, where) for y in ys],
            notes=[
                "In the split placement, the card ends TLS, and gets each page from the server in plain HTTP."
            ],
        )


def _handshake_panel(run: Run, tls: str) -> Panel:
    """Return the panel of both kinds of handshake, for the pages that were tried with full ones."""
    sizes = tried_levels(run, "https", "size", handshake="full", workers=1, tls=tls)
    where = {"tls": tls, "workers": 1, "size": tuple(sizes), **_ENDS}
    return Panel("bars", _SIZE, _RATE, where, f"TLS {tls}")


def _one_worker_load(run: Run) -> dict[str, tuple[int, ...]]:
    """Return the connections and threads that one worker was loaded with, as far as they are known."""
    return {
        name: tuple(levels)
        for name in _LOAD
        if (levels := tried_levels(run, "https", name, workers=1))
    }


def _whole_device_plots(run: Run) -> Iterator[Plot]:
    """Yield plots of the pages that were served with more workers and a load to match."""
    rows = filter_rows(run.tidy("https"), _ENDS)
    heavier = rows.drop(filter_rows(rows, _one_worker_load(run)).index)
    heavier = heavier[heavier["workers"].fillna(1) > 1]
    kinds = heavier[["tls", "handshake", "size"]].drop_duplicates().itertuples(index=False)
    panels = []
    for tls, handshake, size in sorted(kinds):
        where = {"tls": tls, "handshake": handshake, "size": size, **_ENDS}
        loads = filter_rows(rows, where)[["device", "workers", *_LOAD]].drop_duplicates()
        implied = () if loads.duplicated(["device", "workers"]).any() else _LOAD
        title = (
            naming.point("https", {"tls": tls, "handshake": handshake})
            + f", {words.size(size)} page"
        )
        panels.append(Panel("bars", _WORKERS, _LINEAR_RATE, where, title, implied=implied))
    if not panels:
        return
    notes = ["With more workers, the clients open more connections and use more cores."]
    caption = "HTTPS requests a second with one worker, and with one on each core."
    yield Plot("https-whole-device", caption, panels, notes=notes)
    yield Plot(
        "https-whole-device-time",
        "Time of an HTTPS request, with its handshake, with one worker and with one on each core.",
        [replace(panel, y=Y("request_time", "Request time", "ms")) for panel in panels],
        notes=notes,
    )


def _worker_panels(run: Run) -> Iterator[Panel]:
    counts = tuple(count for count in tried_levels(run, "https", "workers") if count != 1)
    # The points for a whole device have more load as well as more workers, and are left out.
    load = _one_worker_load(run)
    swept = {"handshake": "resumed", "workers": counts, **load}
    for size in tried_levels(run, "https", "size", **swept):
        versions = tuple(reversed(tried_levels(run, "https", "tls", size=size, **swept)))
        where = {"handshake": "resumed", "size": size, "tls": versions, **load, **_ENDS}
        yield Panel("lines", _WORKERS, _LINEAR_RATE, where, f"{words.size(size)} page")


def _timed_out(means: Mapping[str, float]) -> str:
    at_limit = means.get("latency_max", 0) >= NEAR_TIMEOUT * means.get("timeout_limit", math.inf)
    if at_limit or means.get("timeouts", 0) > 0:
        return "Requests reached wrk's time-out, so the true mean is higher."
    return ""
