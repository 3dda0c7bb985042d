"""The devices behind the logs: what each is called, and what is known of it."""

import functools
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal

import yaml

from analysis.importers.logs import Log
from analysis.importers.smartnic_crypto import speed
from store.records import Device, Manifest

_PRINTED = Path(__file__).resolve().parents[3] / "data" / "testbeds" / "smartnic-crypto.yaml"
_VERSION_LINES = {
    "openssl": re.compile(r"^OpenSSL (\S+)", re.M),
    "os": re.compile(r"^Description:[ \t]*(\S.*)", re.M),
    "hostname": re.compile(r"^Linux (\S+) ", re.M),
    "kernel": re.compile(r"^Linux \S+ (\S+) ", re.M),
    "architecture": re.compile(r"^Linux .* (\S+) GNU/Linux", re.M),
}
_ROLES = ("client", "server", "nic")


class Testbed:
    def __init__(self, source: Path) -> None:
        self._source = source
        self._printed = yaml.safe_load(_PRINTED.read_text(encoding="utf-8"))
        self._logged = functools.cache(self._read_version)

    def device(self, name: str) -> str:
        """The one name of a device that the logs call by several."""
        card = self._printed["card"]
        if name not in card["called"]:
            return name
        cards = [each for each in speed.devices(self._source) if self.role(each) == "nic"]
        if name in cards:
            return name
        return cards[0] if len(cards) == 1 else str(card["name"])

    def role(self, name: str) -> Literal["client", "server", "nic"]:
        if name == "client":
            return "client"
        # The repository also holds a rented x86 machine, which must not pass for a card.
        is_host = name == "server" or self._logged(name).get("architecture") == "x86_64"
        return "server" if is_host else "nic"

    def facts(self, name: str) -> dict[str, Any]:
        logged = dict(self._logged(name))
        printed = self._printed["hosts"].get(name, {})
        if "kernel" in logged and not logged["kernel"].startswith(printed.get("kernel", "")):
            printed = {}
        versions = dict(printed.get("versions", {}))
        if "openssl" in logged:
            versions["openssl"] = logged.pop("openssl")
        return {**printed, **logged, "versions": versions}

    def manifest(self, hosts: Iterable[str]) -> Manifest:
        main = ("server", self._printed["card"]["name"])
        ordered = sorted(hosts, key=lambda h: (_ROLES.index(self.role(h)), h not in main, h))
        return Manifest(
            testbed=self._printed["study"],
            devices={
                name: Device(self.role(name), self.facts(name).get("profile", "generic"))
                for name in ordered
            },
            imported={key: self._printed[key] for key in ("study", "citation", "source")},
        )

    def _read_version(self, name: str) -> dict[str, str]:
        """Every run of the authors' script adds to the file, so its last entry counts."""
        path = self._source / speed.FOLDER / f"{name}_version"
        text = Log(self._source, path).text if path.is_file() else ""
        found = {key: pattern.findall(text) for key, pattern in _VERSION_LINES.items()}
        return {key: values[-1].strip() for key, values in found.items() if values}
