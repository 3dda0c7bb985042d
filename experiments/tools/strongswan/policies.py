"""The output of `ip xfrm policy`, which holds no keys."""

import ipaddress
import re
from dataclasses import dataclass

COMMAND = "ip xfrm policy"


@dataclass(frozen=True)
class Policy:
    source: str
    destination: str

    def __str__(self) -> str:
        return f"from {self.source} to {self.destination}"

    def touches(self, address: str) -> bool:
        return _within(address, self.source) or _within(address, self.destination)

    def joins(self, one: str, other: str) -> bool:
        return any(
            _within(source, self.source) and _within(destination, self.destination)
            for source, destination in ((one, other), (other, one))
        )


def parse(text: str) -> list[Policy]:
    """The policies that transform or block traffic. Those of an XFRM interface act only on it."""
    return [
        Policy(source, destination)
        for source, destination, rest in re.findall(
            r"^src (\S+) dst (\S+)(.*(?:\n\s.*)*)", text, re.M
        )
        if re.search(r"\btmpl\b|\baction block\b", rest)
        and not re.search(r"\b(if_id|socket) ", rest)
    ]


def _within(address: str, network: str) -> bool:
    return ipaddress.ip_address(address) in ipaddress.ip_network(network, strict=False)
