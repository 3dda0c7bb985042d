"""The `ssh` command for a host of an inventory. All that decides a login is left to OpenSSH."""

import os
import pwd
import re
import shlex
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from hosts.config.fields import split_target
from hosts.config.inventory import Inventory
from hosts.errors import Refused

MAX_JUMPS = 8

#: Settings that are meant for a person's own sessions. None has a say in who may log in where.
_PLAIN_SESSION = {
    "clearallforwardings": "yes",
    "controlpersist": "no",
    "forkafterauthentication": "no",
    "forwardx11": "no",
    "loglevel": "INFO",
    "remotecommand": "none",
    "requesttty": "no",
    "stdinnull": "no",
    "tunnel": "false",
}


@dataclass(frozen=True)
class Route:
    target: str
    #: With these a person's `ssh` gets there. The first value of a setting wins.
    options: tuple[str, ...]
    #: What `ssh -G` makes of the target.
    settings: Mapping[str, str]
    key: Path | None = None

    @classmethod
    def to(cls, inventory: Inventory, name: str) -> Self:
        entry, file = inventory.hosts[name].entry, inventory.file
        config = (
            inventory.local_path(file.ssh_config) if file.ssh_config else _config_in_moved_home()
        )
        target = str(entry.ssh)
        options, settings = _resolve(target, config, name)
        if not entry.via:
            _refuse_circle(settings, config, name)
        if file.known_hosts:
            # ssh reads these files and never writes to them. It lists them without quotes.
            listed = re.split(r" (?=[/~])", settings.get("globalknownhostsfile", "none"))
            files = [
                str(inventory.local_path(file.known_hosts)),
                *(f for f in listed if f != "none"),
            ]
            options += ("-o", f"GlobalKnownHostsFile={' '.join(map(_quoted, files))}")
        return cls(
            target, options, settings, inventory.local_path(entry.key) if entry.key else None
        )

    def through(self, gateway: list[str]) -> Self:
        """By way of the host that this `ssh` command reaches, whatever proxy ssh_config names."""
        proxy = f"ssh -W '[%h]:%p' {literal(shlex.join(gateway[1:]))}"
        return replace(self, options=(*self.options, "-o", f"ProxyCommand={proxy}"))

    @property
    def by_hand(self) -> list[str]:
        """The command for a person to try."""
        return self._command()

    def command(self, *options: str) -> list[str]:
        # An ssh that does not list a setting is too old to take it.
        plain = [f"{key}={value}" for key, value in _PLAIN_SESSION.items() if key in self.settings]
        if self.settings.get("serveraliveinterval") == "0":
            plain.append("ServerAliveInterval=30")
        return self._command(*options, *(word for each in plain for word in ("-o", each)))

    def _command(self, *options: str) -> list[str]:
        if self.key:  # Or ssh would offer all that the agent holds before it.
            key = _quoted(literal(str(self.key)))
            options += ("-o", f"IdentityFile={key}", "-o", "IdentitiesOnly=yes")
        return ["ssh", *options, *self.options, split_target(self.target)[1]]


def literal(text: str) -> str:
    """For a setting in which ssh expands %h and the like."""
    return text.replace("%", "%%")


def _quoted(path: str) -> str:
    return '"{}"'.format(re.sub(r'["\\]', r"\\\g<0>", path))


def _config_in_moved_home() -> Path | None:
    """OpenSSH ignores $HOME; every other program here follows it."""
    own = Path.home() / ".ssh/config"
    with suppress(KeyError):
        if Path(pwd.getpwuid(os.getuid()).pw_dir).resolve() == Path.home().resolve():
            return None
    return own if os.access(own, os.R_OK) else None


def _resolve(target: str, config: Path | None, name: str) -> tuple[tuple[str, ...], dict[str, str]]:
    user, host, port = split_target(target)
    given = (("-F", str(config or "")), ("-l", user), ("-p", port))
    options = tuple(word for option in given if option[1] for word in option)
    try:
        asked = subprocess.run(
            ["ssh", "-G", *options, "--", host],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="surrogateescape",
        )
    except FileNotFoundError:
        raise Refused("ssh is not installed here. Install openssh-client.") from None
    if asked.returncode:
        said = " ".join(asked.stderr.split())
        raise Refused(f"ssh cannot make sense of {target}: {said}", host=name)
    lines = (line.partition(" ") for line in asked.stdout.splitlines())
    return options, {key: value for key, _, value in lines}


def _refuse_circle(settings: Mapping[str, str], config: Path | None, name: str) -> None:
    """ssh would start itself again and again, without end."""
    for _ in range(MAX_JUMPS + 1):
        if (jump := settings.get("proxyjump", "none").split(",")[0]) == "none":
            return
        settings = _resolve(jump, config, name)[1]
    raise Refused(f"ProxyJump goes in a circle at {jump}. Correct ssh_config.", host=name)
