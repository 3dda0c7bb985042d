"""What OpenSSH would do for a target. Asking `ssh -G` gets Include, Match and the rest right."""

import os
import pwd
import re
import subprocess
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from hosts.config.fields import split_target
from hosts.errors import Refused


@dataclass(frozen=True)
class Endpoint:
    user: str
    hostname: str
    port: int
    key_files: tuple[Path, ...]
    identities_only: bool
    #: The agent's socket.
    agent: str | None
    known_hosts: tuple[Path, ...]
    #: ssh_config sends the host keys that `ssh` accepts to /dev/null.
    forgets_host_keys: bool
    #: The name under which known_hosts files list this host.
    key_name: str
    jumps: tuple[str, ...]
    proxy_command: str | None


def arguments(target: str, config: Path | None) -> list[str]:
    """The arguments with which `ssh` reaches `target`."""
    user, host, port = split_target(target)
    own = Path.home() / ".ssh/config"
    # OpenSSH ignores $HOME; every other program here follows it.
    if config is None and readable(own) and str(Path.home()) != _account_home():
        config = own
    options = (("-F", str(config or "")), ("-l", user), ("-p", port))
    return [*(word for option in options if option[1] for word in option), host]


def _account_home() -> str:
    try:
        return pwd.getpwuid(os.getuid()).pw_dir
    except KeyError:
        return ""


def resolve(target: str, config: Path | None) -> Endpoint:
    *options, alias = arguments(target, config)
    asked = _openssh("ssh", "-G", *options, "--", alias)
    if asked.returncode:
        raise Refused(f"ssh cannot make sense of {target}: {asked.stderr.strip()}")
    values: defaultdict[str, list[str]] = defaultdict(list)
    for line in asked.stdout.splitlines():
        key, _, value = line.partition(" ")
        values[key].append(value)
    first = {key: found[0] for key, found in values.items() if found[0] != "none"}
    user, hostname, port = first["user"], first["hostname"], int(first["port"])
    tokens = {"h": hostname, "p": str(port), "r": user, "n": alias, "d": str(Path.home()), "%": "%"}

    def expand(text: str) -> str:
        return re.sub(r"%(.)", lambda found: tokens.get(found[1], found[0]), text)

    own, system = (_files(first.get(f"{scope}knownhostsfile", "")) for scope in ("user", "global"))
    return Endpoint(
        user=user,
        hostname=hostname,
        port=port,
        key_files=tuple(Path(expand(name)).expanduser() for name in values["identityfile"]),
        identities_only=first.get("identitiesonly") == "yes",
        agent=_agent(expand(next(iter(values["identityagent"]), "SSH_AUTH_SOCK"))),
        known_hosts=tuple(dict.fromkeys([*own, Path.home() / ".ssh/known_hosts", *system])),
        forgets_host_keys=not own,
        key_name=first.get("hostkeyalias") or (hostname if port == 22 else f"[{hostname}]:{port}"),
        jumps=tuple(filter(None, first.get("proxyjump", "").split(","))),
        proxy_command=expand(first.get("proxycommand", "")) or None,
    )


def readable(path: Path) -> bool:
    """ssh passes over a file that it cannot read, as in the home folder of another account."""
    return os.access(path, os.R_OK) and path.is_file()


def _files(listed: str) -> list[Path]:
    # `ssh -G` prints these lists unquoted, so a space inside a path is told by what follows it.
    names = re.split(r" (?=[/~])", listed)
    return [Path(name).expanduser() for name in names if name not in ("", os.devnull)]


def _agent(setting: str) -> str | None:
    if setting == "SSH_AUTH_SOCK" or setting.startswith("$"):
        return os.environ.get(setting.removeprefix("$"))
    return None if setting == "none" else str(Path(setting).expanduser())


def known_keys(name: str, files: tuple[Path, ...]) -> dict[str, Path]:
    """Each trusted `type base64` for a host, with its file. Hashed names and patterns count."""
    trusted, revoked = {}, set()
    for path in filter(readable, files):
        for line in _openssh("ssh-keygen", "-F", name, "-f", str(path)).stdout.splitlines():
            words = line.split()
            if line.startswith("@revoked"):
                revoked.add(" ".join(words[2:4]))
            elif not line.startswith(("#", "@")):
                trusted[" ".join(words[1:3])] = path
    return {key: path for key, path in trusted.items() if key not in revoked}


def _openssh(*command: str) -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    except FileNotFoundError:
        raise Refused(f"{command[0]} is not installed here. Install openssh-client.") from None
