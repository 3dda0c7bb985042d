"""Commodity SmartNICs, as data/cards.yaml describes them."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import yaml

_FILE = Path(__file__).resolve().parents[1] / "data" / "cards.yaml"


@dataclass(frozen=True)
class Processor:
    kind: Literal["CPU", "NPU", "FPGA"]
    name: str
    path: Literal["on-path", "off-path"]
    cores: int | None = None
    clock_ghz: float | None = None


@dataclass(frozen=True)
class Card:
    name: str
    model: str
    vendor: str
    soc: str
    processors: Sequence[Processor]
    accelerator: str
    hardware: Sequence[str]
    instructions: Sequence[str]

    def support(self, feature: str) -> Literal["hardware", "instructions", "none"]:
        if feature in self.hardware:
            return "hardware"
        return "instructions" if feature in self.instructions else "none"


@dataclass(frozen=True)
class Catalogue:
    source: str
    features: Sequence[str]
    cards: Mapping[str, Card]


@functools.cache
def catalogue() -> Catalogue:
    content = yaml.safe_load(_FILE.read_text(encoding="utf-8"))
    cards = {
        key: Card(**{**card, "processors": [Processor(**each) for each in card["processors"]]})
        for key, card in content["cards"].items()
    }
    return Catalogue(content["source"], content["features"], cards)
