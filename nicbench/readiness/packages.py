"""Which of the distribution's packages a machine lacks, and how they are installed."""

import re
import shlex
import subprocess
from collections.abc import Callable, Collection, Iterable
from pathlib import Path
from typing import Literal

from hosts.programs import Program

Manager = Literal["apt", "dnf"]
Ask = Callable[[str], str]

INSTALL_TIMEOUT_S = 1800
NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9.+_-]*(?<!-)")
_ELSEWHERE = {
    "apt": "On Ubuntu it may be in `universe`: sudo add-apt-repository universe.",
    "dnf": "On Enterprise Linux it may be in EPEL, as strongSwan is: sudo dnf install epel-release.",
}
_SCRIPT = Path(__file__).resolve().with_name("install.sh")


def here(script: str, *before: str) -> str:
    """`Host.ask` for this machine. `before` is a command to run it through, such as sudo."""
    widened = f"PATH=$PATH:/usr/local/sbin:/usr/sbin:/sbin\n{script}"
    command = [*before, "sh", "-c", widened]
    return subprocess.run(
        command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True, errors="replace"
    ).stdout


def manager(ask: Ask) -> Manager | None:
    found = ask("command -v dnf || command -v apt-get").strip()
    return None if not found else "dnf" if found.endswith("dnf") else "apt"


def of(program: Program, kind: Manager | None) -> tuple[str, ...]:
    return {"apt": program.apt, "dnf": program.dnf, None: ()}[kind]


def installed(ask: Ask, kind: Manager, names: Collection[str]) -> set[str]:
    """Those of `names` that are installed, or that an installed package provides."""
    if kind == "dnf":
        script = 'for p; do rpm -q --whatprovides "$p" >/dev/null 2>&1 && echo "$p"; done'
        return set(ask(f"set -- {shlex.join(names)}; {script}").split())
    lines = ask(r"dpkg-query -W -f '${db:Status-Status} ${Package} ${Provides}\n'").splitlines()
    rows = [line.replace(",", " ").split() for line in lines]
    return {name for row in rows if row[:1] == ["installed"] for name in row[1:]} & set(names)


def unknown(said: str, names: Iterable[str]) -> list[str]:
    """Those of `names` that the package manager, in these words, says that it does not have."""
    pattern = r"Unable to locate package (\S+)|'(\S+)' has no installation|for argument: (\S+)"
    named = {name for found in re.findall(pattern, said) for name in found}
    return [name for name in names if name in named]


def otherwise(programs: Iterable[Program], kind: Manager | None) -> str:
    """How to get programs that the distribution itself has no package for."""
    ways = [
        each.otherwise or (_ELSEWHERE[kind] if kind and of(each, kind) else "") for each in programs
    ]
    return " ".join(dict.fromkeys(filter(None, ways)))


def by_hand(kind: Manager, names: Iterable[str]) -> str:
    return shlex.join(
        [
            "sudo",
            "apt-get" if kind == "apt" else "dnf",
            "install",
            *(name.partition("/")[0] for name in names),
        ]
    )


def install(ask_as_root: Ask, kind: Manager, names: Iterable[str]) -> str:
    """Gives what went wrong, or nothing."""
    said = ask_as_root(f"set -- {shlex.join([kind, *names])}\n{_SCRIPT.read_text()}").strip()
    return "" if said == "installed" else said or "it could not be started as root"
