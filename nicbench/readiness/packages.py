"""Talking to apt and dnf: which packages a machine has, and installing more."""

import re
import shlex
import subprocess
from collections.abc import Callable, Collection, Iterable
from pathlib import Path
from typing import Literal

from hosts.programs import Program

Manager = Literal["apt", "dnf"]
#: Runs a shell script on some machine, and returns its output, as `Host.ask` does.
Ask = Callable[[str], str]

INSTALL_TIMEOUT_S = 1800
#: To apt, a name that ends with `-` means "remove".
VALID_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9.+_-]*(?<!-)")
_OTHER_REPOSITORY = {
    "apt": "On Ubuntu it may be in `universe`: sudo add-apt-repository universe.",
    "dnf": "On Enterprise Linux it may be in EPEL, as strongSwan is: sudo dnf install epel-release.",
}
_NO_SUCH_PACKAGE = re.compile(
    r"Unable to locate package (\S+)|'(\S+)' has no installation|for argument: (\S+)"
)
_INSTALL_SCRIPT = Path(__file__).resolve().with_name("install.sh")


def ask_locally(script: str, *, sudo: bool = False) -> str:
    """Run a shell script on this machine, and return its output."""
    command = ["sh", "-c", f"PATH=$PATH:/usr/local/sbin:/usr/sbin:/sbin\n{script}"]
    return subprocess.run(
        ["sudo", *command] if sudo else command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        text=True,
        errors="replace",
    ).stdout


def find_manager(ask: Ask) -> Manager | None:
    """Return a machine's package manager, if it has one that we know."""
    path = ask("command -v dnf || command -v apt-get").strip()
    if not path:
        return None
    return "dnf" if path.endswith("dnf") else "apt"


def providing(program: Program, manager: Manager | None) -> tuple[str, ...]:
    """Return the names of the packages that provide a program."""
    return {"apt": program.apt, "dnf": program.dnf, None: ()}[manager]


def installed(ask: Ask, manager: Manager, names: Collection[str]) -> set[str]:
    """Return those of `names` that are installed, or that an installed package provides."""
    if manager == "dnf":
        script = 'for p; do rpm -q --whatprovides "$p" >/dev/null 2>&1 && echo "$p"; done'
        return set(ask(f"set -- {shlex.join(names)}; {script}").split())
    lines = ask(r"dpkg-query -W -f '${db:Status-Status} ${Package} ${Provides}\n'").splitlines()
    rows = [line.replace(",", " ").split() for line in lines]
    return {name for row in rows if row[:1] == ["installed"] for name in row[1:]} & set(names)


def install(ask_as_root: Ask, manager: Manager, names: Iterable[str]) -> str | None:
    """Install packages without starting their services. Return the manager's output if that fails."""
    script = f"set -- {shlex.join([manager, *names])}\n{_INSTALL_SCRIPT.read_text()}"
    output = ask_as_root(script).strip()
    if output == "installed":
        return None
    return output or "it could not be started as root"


def unavailable(output: str) -> set[str]:
    """Return the packages that a failed installation's output says do not exist."""
    return {name for groups in _NO_SUCH_PACKAGE.findall(output) for name in groups if name}


def install_command(manager: Manager, names: Iterable[str]) -> str:
    """Return the command with which a person installs these packages."""
    program = "apt-get" if manager == "apt" else "dnf"
    return shlex.join(["sudo", program, "install", *(name.partition("/")[0] for name in names)])


def other_sources(programs: Iterable[Program], manager: Manager | None) -> list[str]:
    """Return sentences on how to get programs that the distribution has no package for."""
    sentences = []
    for program in programs:
        if program.otherwise:
            sentences.append(program.otherwise)
        elif manager and providing(program, manager):
            sentences.append(_OTHER_REPOSITORY[manager])
    return list(dict.fromkeys(sentences))
