"""Names and addresses replaced for blind review. One name always gets one replacement.

- Names of cards and of the testbed: `nic1`, `testbed1`. Trials are renamed to match.
- Hosts and domains from the inventory, the facts and this machine; any name with a usual ending,
  but `.sh`, `.py`, `.so` and `.md`: `host1`, `domain1`.
- Users from the same places, from `user@host` and from home paths: `user1`, `/home/user1`.
- Paths of keys and SSH files, and working folders: `/path1`, `/folder1`.
- IP and MAC addresses; labelled serial numbers and GUIDs: `240.0.0.1`, `100::1`,
  `02:00:00:00:00:01`, `serial1`.
- Each `--hide WORD`: `name1`.

Every changed record is read again, and must give the same status and numbers. A name that a tool's
output needs, such as a user `receiver` in iperf3's last line, is left as a bare word in those
records, and the command says so. If a result would still change, no bundle is written.
"""

import functools
import getpass
import re
import socket
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

from analysis.bundle.addresses import DOMAIN_NAME, Addresses
from store.folder import RunFolder

#: Names that point to nobody, and that tools print as ordinary words.
_COMMON = re.compile(
    r"(?:root|admin|ubuntu|debian|rocky|user|test|client|server|host|nic|smartnic|card|dpu|lab"
    r"|testbed|inventory|nicbench|localhost|localdomain|localhost\.localdomain|name)\d*|[\d.]*|.",
    re.I,
)
_START, _END = r"(?<![A-Za-z0-9])", r"(?![A-Za-z0-9])"
#: Names that give themselves away by their place, whether or not the inventory has them.
#: `eth0@if5` is an interface, as `ip link` prints it.
_PLACED = {
    "user": re.compile(
        r"(?:(?<=/home/)|(?<=/Users/))[\w.@-]+|(?<![\w.\\+-])[\w.\\+-]{1,64}(?=@(?!if\d|NONE)[\w\[])"
    ),
    "host": DOMAIN_NAME,
    "serial": re.compile(r"(?i:serial(?: ?number)?|guid|uuid|\[SN\])[ \t:=\"]{1,30}([\w:-]{8,})"),
}
#: A version can look like an address, and a card is often named after its model.
_DESCRIPTIVE = {"cpu", "os", "kernel", "versions", "profile", "toolkit"}
_UNTOUCHED = {"factors", "rows", "imported", "role", "placement", "experiment", "outcome"}
_PRIVATE_PATHS = {"key", "ssh_config", "known_hosts"}
_USUAL_FOLDERS = {"/", "/tmp", "/var/tmp", "/dev/shm", "/run"}


class Blind:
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
        configs, launched = [manifest.config], sorted(folder.launched())
        configs += [each.config for name in launched for each in folder.launches(name)]
        for kind, name in [*_names([configs, folder.all_facts()]), *_local_names()]:
            self._device_words.discard(name.lower())
            self._alias(kind, name)
        for word in hide:
            self._aliases.setdefault(word.lower(), self._new("name"))
        #: The names that are replaced wherever they stand as a word.
        self.words = frozenset(self._aliases)

    def scrub(self, content: Any, spared: Collection[str] = ()) -> Any:
        """A copy of JSON content. The `spared` words go only where their place marks them."""
        words = self.words.difference(spared)
        return self._scrub(content, "", words)

    def _scrub(self, content: Any, key: str, words: frozenset[str], plain: bool = False) -> Any:
        if key in _UNTOUCHED:
            return content
        if key in _DESCRIPTIVE:
            words, plain = words - self._device_words, True
        if isinstance(content, dict):
            return {
                self._key(name, words): self._scrub(value, name, words, plain)
                for name, value in content.items()
            }
        if isinstance(content, list | tuple):
            return [self._scrub(value, key, words, plain) for value in content]
        if not isinstance(content, str):
            return content
        if key in ("device", "host", "via") and content in self.devices:
            return self.devices[content]
        if key in _PRIVATE_PATHS and re.search("[/~]", content):
            return self._alias("/path", content)
        return self._text(content, words, plain)

    def _key(self, name: str, words: frozenset[str]) -> str:
        """A field's name stays, even if a user is called `max`. A host or an address does not."""
        if name in self.devices:
            return self.devices[name]
        return name if re.fullmatch("[A-Za-z_0-9]+", name) else self._text(name, words, False)

    def _text(self, text: str, words: frozenset[str], plain: bool) -> str:
        if not plain:
            text = self._addresses.replace(text)
        for kind, pattern in _PLACED.items():
            text = pattern.sub(functools.partial(self._placed, kind), text)
        if not words:
            return text
        longest_first = sorted(words, key=lambda word: (-len(word), word))
        known = f"{_START}(?:{'|'.join(map(re.escape, longest_first))}){_END}"
        return re.sub(known, lambda found: self._alias("name", found[0]), text, flags=re.I)

    def _placed(self, kind: str, found: re.Match[str]) -> str:
        name = found[found.lastindex or 0]
        return found[0].removesuffix(name) + self._alias(kind, name)

    def _alias(self, kind: str, name: str) -> str:
        if name.lower() not in self._aliases:
            if _COMMON.fullmatch(name) and kind != "serial":
                return name
            self._aliases[name.lower()] = self._new(kind)
        return self._aliases[name.lower()]

    def _new(self, kind: str) -> str:
        self._counts[kind] += 1
        name = f"{kind}{self._counts[kind]}"
        return self._new(kind) if name in self._taken else name


def _names(content: Any, key: str = "") -> Iterator[tuple[str, str]]:
    """The hosts, users and folders that inventories and facts name, each with its kind."""
    if isinstance(content, Mapping):
        for name, value in content.items():
            yield from _names(value, name)
    elif isinstance(content, list):
        for value in content:
            yield from _names(value, key)
    elif isinstance(content, str):
        yield from (("user", name) for name in _PLACED["user"].findall(content))
        if key in ("ssh", "hostname"):
            user, _, host = content.rpartition("@")
            yield from (("user", part) for part in re.split(r"[@\\]", user))
            if host.count(":") < 2:
                yield from _host_names(host.partition(":")[0])
        elif key == "workdir" and content.rstrip("/") not in {*_USUAL_FOLDERS, ""}:
            yield "/folder", content.rstrip("/")


def _host_names(host: str) -> Iterator[tuple[str, str]]:
    short, _, domain = host.partition(".")
    yield from (("host", name) for name in (host, short))
    if "." in domain:
        yield "domain", domain


def _local_names() -> Iterator[tuple[str, str]]:
    """Those of the controller, which no record states but an error message may hold."""
    yield from _host_names(socket.gethostname())
    with suppress(KeyError, OSError):
        yield "user", getpass.getuser()
