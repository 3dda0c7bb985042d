"""Addresses in any text, each replaced by a made-up one, and always by the same."""

import ipaddress
import re

_HEX = "[0-9A-Fa-f]"
# Keeps out `+H:16:64:256…`, in which openssl prints its results.
_START = r"(?<![\w+])(?<!\d[:.])(?<!\+[A-Z]:)"
_ADDRESS = re.compile(
    rf"(?P<mac>{_START}{_HEX}{{2}}(?::{_HEX}{{2}}){{5,19}}(?!\w|\.\d))"
    rf"|(?P<interface>(?<=\benx){_HEX}{{12}})"
    rf"|{_START}(?!:?:?f{{4}}:\d+\.)(?:{_HEX}{{0,4}}:){{2,7}}{_HEX}{{0,4}}(?!\w|\.\d)"
    # A fifth part is a version's, unless it is long enough for a port, as tcpdump prints one.
    r"|(?<!\d)(?<!\d\.)(?:\d{1,3}\.){3}\d{1,3}(?!\d|\.\d\d?\b)"
)
# Reserved, so that a replacement is never anybody's address.
_FIRST = {4: ipaddress.ip_address("240.0.0.0"), 6: ipaddress.ip_address("100::")}


class Addresses:
    def __init__(self) -> None:
        self._numbers: dict[object, int] = {}

    def replace(self, text: str) -> str:
        return _ADDRESS.sub(self._replacement, text)

    def _number(self, address: object) -> int:
        return self._numbers.setdefault(address, len(self._numbers) + 1)

    def _replacement(self, found: re.Match[str]) -> str:
        if found["mac"] or found["interface"]:
            digits = found[0].lower().replace(":", "")
            if set(digits) in ({"0"}, {"f"}):
                return found[0]
            made_up = b"\x02" + self._number(digits).to_bytes(5)
            return made_up.hex(":") if found["mac"] else made_up.hex()
        # A colon may follow an address, as in ping's replies.
        written = re.sub(r"(?<!:):$", "", found[0])
        try:
            address = ipaddress.ip_address(written)
        except ValueError:
            return found[0]
        if address.is_loopback or address.is_unspecified or written.startswith("255."):
            return found[0]
        return str(_FIRST[address.version] + self._number(address)) + found[0][len(written) :]
