"""Figure 1 and Tables I and II: what SmartNICs are, whatever the run measured."""

from collections.abc import Iterator

from analysis.cards import catalogue
from analysis.run import Run
from figures.kit.items import Box, Drawing, Item, Link, Table
from figures.kit.style import Style
from figures.kit.theme import Palette

_SUPPORT = {"hardware": "●", "instructions": "◐", "none": "○"}


def items(run: Run, style: Style) -> Iterator[Item]:
    yield _paths(Palette(run, style))
    yield _architectures()
    yield _features()


def _paths(palette: Palette) -> Drawing:
    host, card = palette.look(0).colour, palette.look(1).colour
    boxes = [
        Box("On-path card", 0, 28, 70, 21, card, frame=True),
        Box("Network port", 2, 30, 17, 11),
        Box("NIC cores", 28, 30, 40, 11, card),
        Box("Host CPU", 84, 30, 16, 11, host),
        Box("Off-path card", 0, 0, 70, 25, card, frame=True),
        Box("Network port", 2, 2, 17, 15),
        Box("NIC switch", 28, 2, 14, 15),
        Box("NIC cores", 50, 9, 18, 8, card),
        Box("Host CPU", 84, 2, 16, 15, host),
    ]
    links = [
        Link([(19, 35.5), (28, 35.5)]),
        Link([(68, 35.5), (84, 35.5)], "PCIe"),
        Link([(19, 9.5), (28, 9.5)]),
        Link([(42, 13), (50, 13)]),
        Link([(84, 5), (68, 5), (42, 5)], "PCIe"),
    ]
    caption = (
        "Two kinds of SmartNIC. On an on-path card every packet crosses the NIC's cores. On an "
        "off-path card a switch sends each packet either to those cores or straight to the host."
    )
    return Drawing("fig1-architectures", caption, 49, boxes, links, "Figure 1")


def _architectures() -> Table:
    rows = [
        [
            *([card.model, card.vendor, card.soc] if place == 0 else ["", "", ""]),
            processor.kind,
            processor.name,
            "–" if processor.cores is None else str(processor.cores),
            "–" if processor.clock_ghz is None else str(processor.clock_ghz),
            processor.path,
        ]
        for card in catalogue().cards.values()
        for place, processor in enumerate(card.processors)
    ]
    return Table(
        "table1-architectures",
        "Architecture of six commodity SmartNICs.",
        ["Card", "Vendor", "SoC", "Kind", "Processor", "Cores", "GHz", "Position"],
        rows,
        "lllllrrl",
        "Table I",
        ["– not given.", f"Source: {catalogue().source}."],
    )


def _features() -> Table:
    features = catalogue().features
    return Table(
        "table2-crypto-features",
        "Cryptographic acceleration on six commodity SmartNICs.",
        ["Card", "Accelerator", *features],
        [
            [card.name, card.accelerator, *(_SUPPORT[card.support(name)] for name in features)]
            for card in catalogue().cards.values()
        ],
        "ll" + "c" * len(features),
        "Table II",
        [
            "● hardware accelerator, ◐ processor instructions, ○ no acceleration.",
            f"Source: {catalogue().source}.",
        ],
    )
