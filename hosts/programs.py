"""The programs that nicbench runs on hosts: where to look for each, and which package has it."""

import shlex
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Program:
    """A program that a host must or may have."""

    #: The command's name, which is also its key under `programs` in the inventory.
    name: str
    #: The arguments that make it print its version. With none, it is not asked.
    version: tuple[str, ...] = ("--version",)
    #: The packages that provide it, for each package manager.
    apt: tuple[str, ...] = ()
    dnf: tuple[str, ...] = ()
    #: Other names and paths that it goes by.
    places: tuple[str, ...] = ()
    #: Used only where the inventory gives its path.
    only_if_named: bool = False
    #: How to get it where the distribution has no package, as a sentence.
    otherwise: str = ""


OPENSSL = Program("openssl", ("version",), ("openssl",), ("openssl",))
PYTHON = Program("python3", apt=("python3",), dnf=("python3",))
IP = Program("ip", ("-V",), ("iproute2",), ("iproute",))
SETSID = Program("setsid", apt=("util-linux",), dnf=("util-linux",))
TASKSET = Program("taskset", apt=("util-linux",), dnf=("util-linux",))

_COREUTILS = (
    "cat",
    "env",
    "head",
    "id",
    "ls",
    "mkdir",
    "mkfifo",
    "mv",
    "rm",
    "sleep",
    "sort",
    "tail",
)
#: What remote.sh and the experiments' own scripts use on every host. Busybox has them all.
BASICS = (
    Program("awk", apt=("mawk",), dnf=("gawk",)),
    Program("find", apt=("findutils",), dnf=("findutils",)),
    *(Program(name, apt=(name,), dnf=(name,)) for name in ("grep", "sed")),
    *(Program(name, apt=("coreutils",), dnf=("coreutils",)) for name in _COREUTILS),
    SETSID,
)
#: What this machine needs to make the lab.
LAB = (
    Program("sshd", apt=("openssh-server",), dnf=("openssh-server",)),
    Program("ssh", apt=("openssh-client",), dnf=("openssh-clients",)),
    *(Program(name, apt=("util-linux",), dnf=("util-linux",)) for name in ("unshare", "nsenter")),
    IP,
)
#: What it also needs to build and run the emulated Arm card.
ARM_LAB = (
    Program("qemu-system-aarch64", apt=("qemu-system-arm",), dnf=("qemu-system-aarch64-core",)),
    Program("mmdebstrap", apt=("mmdebstrap", "debian-archive-keyring")),
    Program("depmod", apt=("kmod",), dnf=("kmod",)),
    Program("mke2fs", apt=("e2fsprogs",), dnf=("e2fsprogs",)),
    Program("cpio", apt=("cpio",), dnf=("cpio",)),
)


def locate(
    ask: Callable[[str], str], programs: Iterable[Program], given_paths: Mapping[str, str]
) -> dict[str, str]:
    """Return the path of each of these programs that a machine has, by name.

    `ask` runs a script there. A program in `given_paths`, from the inventory, is looked for only there.
    """
    script = ["true"]
    for program in programs:
        if program.name in given_paths:
            candidates = [given_paths[program.name]]
        else:
            candidates = [] if program.only_if_named else [program.name, *program.places]
        script.append(
            f"for p in {' '.join(map(_quote_path, candidates))}; do "
            'p=$(command -v "$p") && [ -x "$p" -o "$p" = "${p#*/}" ] && [ ! -d "$p" ] && '
            f'printf "%s %s\\n" {program.name} "$p" && break; done'
        )
    lines = (line.partition(" ") for line in ask("\n".join(script)).splitlines())
    return {name: path for name, _, path in lines}


def _quote_path(path: str) -> str:
    """Quote a path for a shell, which still expands a leading `~/`."""
    return f'"$HOME"/{shlex.quote(path[2:])}' if path.startswith("~/") else shlex.quote(path)
