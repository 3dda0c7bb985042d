"""The replacement of names and addresses for blind review. One name always gets one alias.

- Names of cards and of the testbed: `nic1`, `testbed1`. Trials are renamed to match.
- Hosts and domains from the inventory, the facts and this machine; any name with a usual ending,
  but `.sh`, `.py`, `.so` and `.md`: `host1`, `domain1`.
- Users from the same places, from `user@host` and from home paths: `user1`, `/home/user1`.
- Paths of keys and SSH files, of programs under names of their own, and any folder in the inventory
  or the facts that is not on every Linux machine: `/path1`, `/folder1/bin/openssl`.
- IP and MAC addresses; labelled serial numbers and GUIDs: `240.0.0.1`, `100::1`,
  `02:00:00:00:00:01`, `serial1`.
- Each `--hide WORD`: `name1`.

Every changed record is read again, and must give the same status and numbers. A name that a tool's
output needs, such as a user `receiver` in iperf3's last line, is left as a bare word in those
records, and the command says so. If a result would still change, no bundle is written.
"""

import functools
import getpass
import ipaddress
import re
import socket
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from store.folder import RunFolder

_HEX = "[0-9A-Fa-f]"
# Keeps out `+H:16:64:256…`, in which openssl prints its results.
_ADDRESS_START = r"(?<![\w+])(?<!\d[:.])(?<!\+[A-Z]:)"
_MAC = "|".join(
    [
        rf"{_ADDRESS_START}{_HEX}{{2}}(?::{_HEX}{{2}}){{5,19}}(?!\w|\.\d)",
        # Windows, and switches of several makes. A UUID has longer groups on either side.
        rf"(?<![^\W_])(?<!{_HEX}{{4}}[-.])(?:{_HEX}{{2}}(?:-{_HEX}{{2}}){{5,7}}"
        rf"|{_HEX}{{4}}(?P<mark>[-.]){_HEX}{{4}}(?P=mark){_HEX}{{4}}(?!:))(?![^\W_]|[-.]{_HEX}{{4}}\b)",
        # These could be numbers, unless they have a letter.
        rf"(?<![^\W_])(?=[\d:. -]{{0,16}}[A-Fa-f])"
        rf"(?P<lettered>{_HEX}{{1,2}}(?::{_HEX}{{1,2}}){{5}}(?!:)"
        rf"|{_HEX}{{2}}(?:\.{_HEX}{{2}}){{5}}|{_HEX}{{6}}[-:]{_HEX}{{6}}|{_HEX}{{12}}"
        rf"|(?<!{_HEX}{{4}}:)(?<!::){_HEX}{{4}}(?::{_HEX}{{4}}){{2}}(?!:)"
        rf"|(?<!\b{_HEX}{{2}} ){_HEX}{{2}}(?: {_HEX}{{2}}){{5}}(?! {_HEX}{{2}}\b))(?![^\W_])",
    ]
)
_ADDRESS = re.compile(
    rf"(?P<mac>{_MAC})"
    rf"|(?P<interface>(?:(?<=\b(?:enx|wlx))|(?<=\b0x)){_HEX}{{12}}\b)"
    rf"|{_ADDRESS_START}(?!:?:?f{{4}}:\d+\.)(?:{_HEX}{{0,4}}:){{2,7}}{_HEX}{{0,4}}(?!\w|\.\d)"
    # A fifth part is a version's, unless it is long enough for a port, as tcpdump prints one.
    r"|(?<!\d)(?<!\d\.)(?:\d{1,3}\.){3}\d{1,3}(?!\d|\.\d\d?\b)"
)
_DOMAIN_LABEL = r"[a-z0-9][a-z0-9-]{0,62}"
_GENERAL_DOMAINS = """com org net edu gov mil int arpa info biz name pro mobi asia aero coop museum cat eus
    xyz app dev cloud tech online site store systems network science institute university academy email
    digital local localdomain lan internal intranet intra corp home private example invalid"""
_COUNTRY_DOMAINS = """a[cdefgilmoqrstuwxz] b[abdefghijmnorstwyz] c[acdfghiklmnoruvwxyz] d[ejkmoz] e[cegrstu]
    f[ijkmor] g[adefghilmnpqrstuwy] h[kmnrtu] i[delmnoqrst] j[emop] k[eghimnprwyz] l[abcikrstuvy]
    m[aceghklmnopqrstuvwxyz] n[acefgilopruz] om p[aefghklmnrstw] qa r[eosuw] s[abcdegiklmnrstuvxyz]
    t[cdfghjklmnortvwz] u[agksyz] v[acegiun] w[fs] y[et] z[amw]"""
_TOP_LEVEL_DOMAIN = "|".join([*_GENERAL_DOMAINS.split(), *_COUNTRY_DOMAINS.split()])
#: `.sh`, `.py`, `.so` and `.md` end more files than hosts, and count only after such as `.com`.
DOMAIN_NAME = re.compile(
    rf"(?<![\w.-])(?:{_DOMAIN_LABEL}\.){{1,8}}"
    rf"(?:{_TOP_LEVEL_DOMAIN}|(?:com|org|net|edu|gov)\.[a-z]{{2}})"
    r"(?![\w(-]|\.\w)",
    re.I,
)
# Reserved, so that a replacement is never anybody's address.
_FIRST_ALIAS = {4: ipaddress.ip_address("240.0.0.0"), 6: ipaddress.ip_address("100::")}

#: Names that point to nobody, and that tools print as ordinary words.
_COMMON_NAME = re.compile(
    r"(?:root|admin|ubuntu|debian|rocky|user|test|client|server|host|nic|smartnic|card|dpu|lab"
    r"|testbed|inventory|nicbench|localhost|localdomain|localhost\.localdomain|name)\d*|[\d.]*|.",
    re.I,
)
_WORD_START, _WORD_END = r"(?<![A-Za-z0-9])", r"(?![A-Za-z0-9])"
#: Names that give themselves away by their place, whether or not the inventory has them.
#: `eth0@if5` is an interface, as `ip link` prints it.
_NAME_PATTERNS = {
    "user": re.compile(
        r"(?:(?<=/home/)|(?<=/Users/))[\w.@-]+|(?<![\w.\\+-])[\w.\\+-]{1,64}(?=@(?!if\d|NONE)[\w\[])"
    ),
    "host": DOMAIN_NAME,
    "serial": re.compile(r"(?i:serial(?: ?number)?|guid|uuid|\[SN\])[ \t:=\"]{1,30}([\w:-]{8,})"),
}
#: A version can look like an address, and a card is often named after its model.
_DESCRIPTIVE_KEYS = {"cpu", "os", "kernel", "versions", "profile", "toolkit"}
_UNTOUCHED_KEYS = {"factors", "rows", "imported", "role", "placement", "experiment", "outcome"}
_PRIVATE_PATH_KEYS = {"key", "ssh_config", "known_hosts"}
_USUAL_FOLDERS = {"/", "/tmp", "/var/tmp", "/dev/shm", "/run"}
_PATH = re.compile(r"(?<![\w./~-])~?(?:/[\w.+@-]+)+")
#: Readers look for some of the files in these, such as a card's device and its library.
_SYSTEM_FILE = re.compile(r"/(?:proc|sys|dev(?!/shm)|etc|usr/share|(?:usr/)?(?:s?bin|lib|lib64))/")
#: The names of folders that any Linux machine may have.
_USUAL_FOLDER_NAME = re.compile(
    r"~?|s?bin|lib(?:32|64|exec)?|usr|local|opt|etc|var|tmp|dev|shm|run|srv|mnt|home|Users|root"
    r"|share|include|src|ssl|\w+-linux-gnu\w*|engines[-.\d]*|ossl-modules|ipsec|strongswan"
)


class Addresses:
    """Replaces each IP and MAC address with a made-up one, and always with the same."""

    def __init__(self) -> None:
        self._numbers: dict[object, int] = {}

    def replace(self, text: str) -> str:
        return _ADDRESS.sub(self._alias, text)

    def _number(self, address: object) -> int:
        return self._numbers.setdefault(address, len(self._numbers) + 1)

    def _alias(self, match: re.Match[str]) -> str:
        if match["mac"] or match["interface"]:
            groups = re.split(r"[-:. ]", match[0].lower())
            digits = "".join(group.zfill(2) for group in groups)
            if set(digits) in ({"0"}, {"f"}) or (match["lettered"] and digits.isdecimal()):
                return match[0]
            made_up = b"\x02" + self._number(digits).to_bytes(5)
            return made_up.hex(":") if match["mac"] else made_up.hex()
        # A colon may follow an address, as in ping's replies.
        written = re.sub(r"(?<!:):$", "", match[0])
        try:
            address = ipaddress.ip_address(written)
        except ValueError:
            return match[0]
        if address.is_loopback or address.is_unspecified or written.startswith("255."):
            return match[0]
        return str(_FIRST_ALIAS[address.version] + self._number(address)) + match[0][len(written) :]


class Anonymizer:
    """Replaces the names and addresses of one run, and the words in `hide`."""

    def __init__(self, folder: RunFolder, hide: Iterable[str] = ()) -> None:
        self._aliases: dict[str, str] = {}
        self._counts: Counter[str] = Counter()
        self._addresses = Addresses()
        manifest = folder.manifest()
        self._taken = {name.lower() for name in manifest.devices}
        #: The new name of each device, which is also its name in the tables.
        self.devices = {
            name: self._alias("nic" if device.role == "nic" else "host", name)
            for name, device in manifest.devices.items()
        }
        self._device_words = set(self._aliases)
        if not manifest.imported:
            self._alias("testbed", manifest.testbed)
        configs = [manifest.config]
        for experiment in sorted(folder.launched()):
            configs += [launch.config for launch in folder.launches(experiment)]
        described = [configs, folder.all_facts()]
        for kind, name in [*_private_names(described), *_local_names()]:
            self._device_words.discard(name.lower())
            self._alias(kind, name)
        for word in hide:
            self._aliases.setdefault(word.lower(), self._new_alias("name"))
        #: The names that are replaced wherever they stand as a word.
        self.words = frozenset(self._aliases)
        #: The kind of alias for each private path.
        self._paths = dict(_private_paths(described))

    def scrub(self, content: Any, spared: Collection[str] = ()) -> Any:
        """Return a copy of JSON content with aliases in place of names and addresses.

        A word in `spared` is replaced only where its place marks it as a name, as in `word@host`.
        """
        words = self.words.difference(spared)
        return self._scrub(content, "", words)

    def _scrub(
        self, content: Any, key: str, words: frozenset[str], keep_addresses: bool = False
    ) -> Any:
        if key in _UNTOUCHED_KEYS:
            return content
        if key in _DESCRIPTIVE_KEYS:
            words, keep_addresses = words - self._device_words, True
        if isinstance(content, dict):
            return {
                self._scrub_key(name, words): self._scrub(value, name, words, keep_addresses)
                for name, value in content.items()
            }
        if isinstance(content, list | tuple):
            return [self._scrub(value, key, words, keep_addresses) for value in content]
        if not isinstance(content, str):
            return content
        if key in ("device", "host", "via") and content in self.devices:
            return self.devices[content]
        if key in _PRIVATE_PATH_KEYS and re.search("[/~]", content):
            return self._alias("/path", content)
        return self._scrub_text(content, words, keep_addresses)

    def _scrub_key(self, name: str, words: frozenset[str]) -> str:
        """Replace a key that is a host or an address. A field keeps its name, even a user's `max`."""
        step, at, host = name.rpartition("@")  # A step of one of several clients is `wrk@NAME`.
        if host in self.devices:
            return f"{step}{at}{self.devices[host]}"
        if re.fullmatch("[A-Za-z_0-9]+", name):
            return name
        return self._scrub_text(name, words, keep_addresses=False)

    def _scrub_text(self, text: str, words: frozenset[str], keep_addresses: bool) -> str:
        # Paths come first, since a user's name or an address may be a part of one.
        for path in sorted((each for each in self._paths if each in text), key=len, reverse=True):
            alias = self._alias(self._paths[path], path)
            text = re.sub(rf"{re.escape(path)}(?![\w+@-]|\.\w)", alias, text)
        if not keep_addresses:
            text = self._addresses.replace(text)
        for kind, pattern in _NAME_PATTERNS.items():
            text = pattern.sub(functools.partial(self._matched_alias, kind), text)
        if not words:
            return text
        longest_first = sorted(words, key=lambda word: (-len(word), word))
        known = f"{_WORD_START}(?:{'|'.join(map(re.escape, longest_first))}){_WORD_END}"
        return re.sub(known, lambda match: self._alias("name", match[0]), text, flags=re.I)

    def _matched_alias(self, kind: str, match: re.Match[str]) -> str:
        name = match[match.lastindex or 0]
        return match[0].removesuffix(name) + self._alias(kind, name)

    def _alias(self, kind: str, name: str) -> str:
        if name.lower() not in self._aliases:
            if _COMMON_NAME.fullmatch(name) and kind != "serial":
                return name
            self._aliases[name.lower()] = self._new_alias(kind)
        return self._aliases[name.lower()]

    def _new_alias(self, kind: str) -> str:
        self._counts[kind] += 1
        name = f"{kind}{self._counts[kind]}"
        return self._new_alias(kind) if name in self._taken else name


def _private_names(content: Any, key: str = "") -> Iterator[tuple[str, str]]:
    """Yield the kind and name of each host, user and folder in inventories and facts."""
    if isinstance(content, Mapping):
        for name, value in content.items():
            yield from _private_names(value, name)
    elif isinstance(content, list):
        for value in content:
            yield from _private_names(value, key)
    elif isinstance(content, str):
        yield from (("user", name) for name in _NAME_PATTERNS["user"].findall(content))
        if key in ("ssh", "hostname"):
            user, _, host = content.rpartition("@")
            yield from (("user", part) for part in re.split(r"[@\\]", user))
            if host.count(":") < 2:
                yield from _host_names(host.partition(":")[0])
        elif key == "workdir" and content.rstrip("/") not in {*_USUAL_FOLDERS, ""}:
            yield "/folder", content.rstrip("/")


def _private_paths(content: Any, key: str = "", parent: str = "") -> Iterator[tuple[str, str]]:
    """Yield each path in inventories and facts that could point to someone, with its kind."""
    if isinstance(content, Mapping):
        for name, value in content.items():
            yield from _private_paths(name)
            yield from _private_paths(value, name, key)
    elif isinstance(content, list):
        for value in content:
            yield from _private_paths(value, key, parent)
    elif isinstance(content, str) and key not in _PRIVATE_PATH_KEYS:
        if parent == "programs" and "/" in content:
            *folders, name = content.split("/")
            yield from ((each, "/folder") for each in _private_folders(folders))
            if name != key.rpartition("/")[2] and not _SYSTEM_FILE.match(content):
                yield content, "/path"
        for path in _PATH.findall(content):
            names = path.split("/")
            if len(names) > 2 and not _SYSTEM_FILE.match(path):
                is_file = parent == "programs" or key == "" or "." in names[-1]
                folders = names[:-1] if is_file else names
                yield from ((each, "/folder") for each in _private_folders(folders))


def _private_folders(names: Sequence[str]) -> Iterator[str]:
    """Yield each start of a path that ends in a name of someone's choosing. A home has a user's alias."""
    for count, name in enumerate(names, 1):
        path = "/".join(names[:count])
        is_home = re.fullmatch("/(home|Users)/[^/]+", path)
        if not (_USUAL_FOLDER_NAME.fullmatch(name) or is_home):
            yield path


def _host_names(host: str) -> Iterator[tuple[str, str]]:
    short, _, domain = host.partition(".")
    yield from (("host", name) for name in (host, short))
    if "." in domain:
        yield "domain", domain


def _local_names() -> Iterator[tuple[str, str]]:
    """Yield the controller's host and user, which no record states but an error may hold."""
    yield from _host_names(socket.gethostname())
    with suppress(KeyError, OSError):
        yield "user", getpass.getuser()
