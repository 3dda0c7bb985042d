"""A program that an experiment runs: where to look for it, and which package has it."""

import shlex
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Program:
    #: Also its key under `programs` in the inventory.
    name: str
    #: The arguments that make it print its version. With none, it is not asked.
    version: tuple[str, ...] = ("--version",)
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

#: What remote.sh and the experiments' own scripts use on every host. Busybox has them all.
BASICS = (
    Program("awk", apt=("mawk",), dnf=("gawk",)),
    Program("find", apt=("findutils",), dnf=("findutils",)),
    *(Program(name, apt=(name,), dnf=(name,)) for name in ("grep", "sed")),
    *(
        Program(name, apt=("coreutils",), dnf=("coreutils",))
        for name in (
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
    ),
    SETSID,
)
#: What this machine needs to make the lab.
LAB = (
    Program("sshd", apt=("openssh-server",), dnf=("openssh-server",)),
    Program("ssh", apt=("openssh-client",), dnf=("openssh-clients",)),
    *(Program(name, apt=("util-linux",), dnf=("util-linux",)) for name in ("unshare", "nsenter")),
    IP,
)
#: And to build and run the emulated Arm card.
ARM_LAB = (
    Program("qemu-system-aarch64", apt=("qemu-system-arm",), dnf=("qemu-system-aarch64-core",)),
    Program("mmdebstrap", apt=("mmdebstrap", "debian-archive-keyring")),
    Program("depmod", apt=("kmod",), dnf=("kmod",)),
    Program("mke2fs", apt=("e2fsprogs",), dnf=("e2fsprogs",)),
    Program("cpio", apt=("cpio",), dnf=("cpio",)),
)


def locate(
    ask: Callable[[str], str], programs: Iterable[Program], named: Mapping[str, str]
) -> dict[str, str]:
    """The path of each of these programs that a machine has. `named` are the inventory's paths."""
    lines = ["true"]
    for program in programs:
        places = [] if program.only_if_named else [program.name, *program.places]
        words = " ".join(map(_word, [named[program.name]] if program.name in named else places))
        lines.append(
            f'for p in {words}; do p=$(command -v "$p") && [ -x "$p" -o "$p" = "${{p#*/}}" ] '
            f'&& [ ! -d "$p" ] && printf "%s %s\\n" {program.name} "$p" && break; done'
        )
    return dict(line.partition(" ")[::2] for line in ask("\n".join(lines)).splitlines())


def _word(path: str) -> str:
    return f'"$HOME"/{shlex.quote(path[2:])}' if path.startswith("~/") else shlex.quote(path)
