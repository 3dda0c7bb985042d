"""The words, warnings, plots and drawings that several experiments' figure modules use."""

from collections.abc import Mapping
from typing import Any, Literal

from analysis.run import Run
from figures.kit.items import Box, Drawing, Link, Panel, Plot, X, Y
from figures.kit.style import Style
from figures.kit.theme import Palette
from parsers import littles_law

CPU_TITLES = {"cpu_load_server": "The server's CPU", "cpu_load_nic": "The card's CPU"}
#: The main study's ciphers, in its order.
CIPHERS = ("plaintext", "aes-256-cbc", "aes-256-gcm", "chacha20-poly1305")


def lost_pings(means: Mapping[str, float]) -> str:
    return "Some pings were lost, and are not in the mean." if means.get("loss", 0) > 0 else ""


def inflated_latency(means: Mapping[str, float], connections: float) -> str:
    """Return the warning for a mean latency that breaks Little's law, or an empty string."""
    rate, mean_s = means.get("request_rate", 0), means.get("latency_mean", 0)
    if littles_law.too_long(littles_law.timed_share(rate, mean_s, connections)):
        return "This is more than the request rate allows: wrk adds samples that never happened."
    return ""


def cpu_plot(
    name: str,
    cause: str,
    kind: Literal["lines", "bars"],
    x: X,
    where: Mapping[str, Any],
) -> Plot:
    """Return the plot of the server's and the NIC's CPU load. `cause` completes its caption."""
    panels = [
        Panel(kind, x, Y(metric, "CPU load", "cores"), where, title)
        for metric, title in CPU_TITLES.items()
    ]
    caption = f"Cores kept busy {cause}, with the service on each device in turn."
    wording = {"device": lambda label: f"service on {label}"}
    return Plot(name, caption, panels, words=wording, same_scale=True)


def setup_drawing(
    run: Run,
    experiment: str,
    style: Style,
    name: str,
    paper_item: str = "",
    *,
    load: str,
    service: str,
    traffic: str,
) -> Drawing:
    """Return a drawing of the client, the NICs and the server, with a path to each service."""
    palette = Palette(run, style)
    tried = set(run.tidy(experiment)["device"]) or set(palette.numbers)
    nics = [nic for nic in style.ordered(run.devices("nic")) if nic in tried]
    server = next((host for host in palette.numbers if host in tried and host not in nics), None)
    nic_height, gap = 23, 3
    height = max(1, len(nics)) * (nic_height + gap) - gap
    boxes = [Box("client", 0, 0, 21, height, frame=True), Box(load, 2, 2, 17, height - 9)]
    links = []
    places = ["on a NIC"] if nics else []
    for row, nic in enumerate(nics):
        y = height - nic_height - row * (nic_height + gap)
        colour = palette.look(palette.numbers[nic]).colour
        boxes.append(Box(style.label(nic), 41, y, 25, nic_height, colour, frame=True))
        boxes.append(Box(service, 42.5, y + 8, 22, 8, colour))
        links.append(Link([(19, y + 12), (42.5, y + 12)], traffic, colour))
    if server:
        places.append("on the server")
        colour = palette.look(palette.numbers[server]).colour
        boxes.append(Box(style.label(server), 75, 0, 25, height, colour, frame=True))
        boxes.append(Box(service, 76.5, 2, 22, height - 9, colour))
        # The server is one hop further: its traffic crosses a card without stopping.
        links.append(Link([(19, 4.5), (42.5, 4.5), (76.5, 4.5)], traffic, colour))
    caption = f"Set-up: the client runs {load} against {service} {' or '.join(places)}."
    notes = []
    if server and len(nics) > 1:
        notes.append("Schematic: the server's traffic may cross any of the cards.")
    return Drawing(name, caption, height, boxes, links, paper_item, notes)
