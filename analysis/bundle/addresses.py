"""Addresses in any text, each replaced by a made-up one, and always by the same."""

import ipaddress
import re

_HEX = "[0-9A-Fa-f]"
# Keeps out `+H:16:64:256…`, in which openssl prints its results.
_START = r"(?<![\w+])(?<!\d[:.])(?<!\+[A-Z]:)"
_MAC = "|".join(
    [
        rf"{_START}{_HEX}{{2}}(?::{_HEX}{{2}}){{5,19}}(?!\w|\.\d)",
        # Windows, and switches of several makes. A UUID has longer groups on either side.
        rf"(?<![^\W_])(?<!{_HEX}{{4}}[-.])(?:{_HEX}{{2}}(?:-{_HEX}{{2}}){{5,7}}"
        rf"|{_HEX}{{4}}(?P<mark>[-.]){_HEX}{{4}}(?P=mark){_HEX}{{4}}(?!:))(?![^\W_]|[-.]{_HEX}{{4}}\b)",
        # These could be numbers, unless they have a letter.
        rf"(?<![^\W_])(?=[\d:. -]{{0,16}}[A-Fa-f])(?P<lettered>{_HEX}{{1,2}}(?::{_HEX}{{1,2}}){{5}}(?!:)"
        rf"|{_HEX}{{2}}(?:\.{_HEX}{{2}}){{5}}|{_HEX}{{6}}[-:]{_HEX}{{6}}|{_HEX}{{12}}"
        rf"|(?<!{_HEX}{{4}}:)(?<!::){_HEX}{{4}}(?::{_HEX}{{4}}){{2}}(?!:)"
        rf"|(?<!\b{_HEX}{{2}} ){_HEX}{{2}}(?: {_HEX}{{2}}){{5}}(?! {_HEX}{{2}}\b))(?![^\W_])",
    ]
)
_ADDRESS = re.compile(
    rf"(?P<mac>{_MAC})"
    rf"|(?P<interface>(?:(?<=\b(?:enx|wlx))|(?<=\b0x)){_HEX}{{12}}\b)"
    rf"|{_START}(?!:?:?f{{4}}:\d+\.)(?:{_HEX}{{0,4}}:){{2,7}}{_HEX}{{0,4}}(?!\w|\.\d)"
    # A fifth part is a version's, unless it is long enough for a port, as tcpdump prints one.
    r"|(?<!\d)(?<!\d\.)(?:\d{1,3}\.){3}\d{1,3}(?!\d|\.\d\d?\b)"
)
_LABEL = r"[a-z0-9][a-z0-9-]{0,62}"
_GENERAL = """com org net edu gov mil int arpa info biz name pro mobi asia aero coop museum cat eus xyz
    app dev cloud tech online site store systems network science institute university academy email digital
    local localdomain lan internal intranet intra corp home private example invalid"""
_COUNTRIES = """a[cdefgilmoqrstuwxz] b[abdefghijmnorstwyz] c[acdfghiklmnoruvwxyz] d[ejkmoz] e[cegrstu]
    f[ijkmor] g[adefghilmnpqrstuwy] h[kmnrtu] i[delmnoqrst] j[emop] k[eghimnprwyz] l[abcikrstuvy]
    m[aceghklmnopqrstuvwxyz] n[acefgilopruz] om p[aefghklmnrstw] qa r[eosuw] s[abcdegiklmnrstuvxyz]
    t[cdfghjklmnortvwz] u[agksyz] v[acegiun] w[fs] y[et] z[amw]"""
#: `.sh`, `.py`, `.so` and `.md` end more files than hosts, and count only after such as `.com`.
DOMAIN_NAME = re.compile(
    rf"(?<![\w.-])(?:{_LABEL}\.){{1,8}}"
    rf"(?:{'|'.join((_GENERAL + ' ' + _COUNTRIES).split())}|(?:com|org|net|edu|gov)\.[a-z]{{2}})"
    r"(?![\w(-]|\.\w)",
    re.I,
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
            groups = re.split(r"[-:. ]", found[0].lower())
            digits = "".join(group.zfill(2) for group in groups)
            if set(digits) in ({"0"}, {"f"}) or (found["lettered"] and digits.isdecimal()):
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
