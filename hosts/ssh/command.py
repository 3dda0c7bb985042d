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

#: These turn off what ssh_config sets for a person's own sessions. None has a say in who may log in.
_SESSION_OVERRIDES = {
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
class SshCommand:
    """The arguments with which `ssh` reaches one host."""

    target: str
    #: The options that a person would need too. For a setting given twice, ssh takes the first value.
    options: tuple[str, ...]
    #: All settings for the target, as `ssh -G` prints them.
    settings: Mapping[str, str]
    key: Path | None = None

    @classmethod
    def for_host(cls, inventory: Inventory, name: str) -> Self:
        """Return the command for a host of the inventory. `through` adds its `via`."""
        entry, file = inventory.hosts[name].entry, inventory.file
        config = (
            inventory.local_path(file.ssh_config) if file.ssh_config else _config_in_moved_home()
        )
        target = str(entry.ssh)
        options, settings = _resolve(target, config, name)
        if not entry.via:
            _refuse_jump_loop(settings, config, name)
        if file.known_hosts:
            # ssh reads these files and never writes to them. It lists them without quotes.
            listed = re.split(r" (?=[/~])", settings.get("globalknownhostsfile", "none"))
            files = [
                str(inventory.local_path(file.known_hosts)),
                *(f for f in listed if f != "none"),
            ]
            options += ("-o", f"GlobalKnownHostsFile={' '.join(map(_quote, files))}")
        return cls(
            target, options, settings, inventory.local_path(entry.key) if entry.key else None
        )

    def through(self, gateway: list[str]) -> Self:
        """Return this command by way of the `ssh` command `gateway`, in place of any other proxy."""
        proxy = f"ssh -W '[%h]:%p' {escape_percent(shlex.join(gateway[1:]))}"
        return replace(self, options=(*self.options, "-o", f"ProxyCommand={proxy}"))

    @property
    def by_hand(self) -> list[str]:
        """The command line for a person to try."""
        return self._argv()

    def argv(self, *options: str) -> list[str]:
        """Return the command line that nicbench runs, with further `options`."""
        # An ssh that does not list a setting is too old to take it.
        overrides = [
            f"{key}={value}" for key, value in _SESSION_OVERRIDES.items() if key in self.settings
        ]
        if self.settings.get("serveraliveinterval") == "0":
            overrides.append("ServerAliveInterval=30")
        return self._argv(*options, *(word for each in overrides for word in ("-o", each)))

    def _argv(self, *options: str) -> list[str]:
        if self.key:  # Or ssh would offer all that the agent holds before it.
            key = _quote(escape_percent(str(self.key)))
            options += ("-o", f"IdentityFile={key}", "-o", "IdentitiesOnly=yes")
        return ["ssh", *options, *self.options, split_target(self.target)[1]]


def escape_percent(text: str) -> str:
    """Escape `text` for a setting in which ssh expands %h and the like."""
    return text.replace("%", "%%")


def _quote(path: str) -> str:
    return '"{}"'.format(re.sub(r'["\\]', r"\\\g<0>", path))


def _config_in_moved_home() -> Path | None:
    """Return $HOME/.ssh/config if $HOME is not the account's home.

    OpenSSH ignores $HOME, while every other program here follows it.
    """
    config = Path.home() / ".ssh/config"
    with suppress(KeyError):
        if Path(pwd.getpwuid(os.getuid()).pw_dir).resolve() == Path.home().resolve():
            return None
    return config if os.access(config, os.R_OK) else None


def _resolve(target: str, config: Path | None, name: str) -> tuple[tuple[str, ...], dict[str, str]]:
    """Return the options that select `target`, and the settings that ssh then has."""
    user, host, port = split_target(target)
    options: tuple[str, ...] = ()
    for flag, value in (("-F", config), ("-l", user), ("-p", port)):
        if value:
            options += (flag, str(value))
    try:
        process = subprocess.run(
            ["ssh", "-G", *options, "--", host],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="surrogateescape",
        )
    except FileNotFoundError:
        raise Refused("ssh is not installed here. Install openssh-client.") from None
    if process.returncode:
        message = " ".join(process.stderr.split())
        raise Refused(f"ssh cannot make sense of {target}: {message}", host=name)
    lines = (line.partition(" ") for line in process.stdout.splitlines())
    return options, {key: value for key, _, value in lines}


def _refuse_jump_loop(settings: Mapping[str, str], config: Path | None, name: str) -> None:
    """Refuse a ProxyJump that leads back to itself, for which ssh would start itself without end."""
    for _ in range(MAX_JUMPS + 1):
        if (jump := settings.get("proxyjump", "none").split(",")[0]) == "none":
            return
        settings = _resolve(jump, config, name)[1]
    raise Refused(f"ProxyJump goes in a circle at {jump}. Correct ssh_config.", host=name)
