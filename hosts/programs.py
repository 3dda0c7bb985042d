"""A program that an experiment runs: where to look for it, and which package has it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Program:
    #: Also its key under `programs` in the inventory.
    name: str
    #: The arguments that make it print its version.
    version: tuple[str, ...] = ("--version",)
    apt: tuple[str, ...] = ()
    dnf: tuple[str, ...] = ()
    #: Other names and paths that it goes by.
    places: tuple[str, ...] = ()
    #: Used only where the inventory gives its path.
    only_if_named: bool = False


OPENSSL = Program("openssl", ("version",), ("openssl",), ("openssl",))
PYTHON = Program("python3", apt=("python3",), dnf=("python3",))
IP = Program("ip", ("-V",), ("iproute2",), ("iproute",))
SETSID = Program("setsid", apt=("util-linux",), dnf=("util-linux",))
TASKSET = Program("taskset", apt=("util-linux",), dnf=("util-linux",))
