"""The two C programs: the responder, which runs on the device, and the client's generator."""

from pathlib import Path

from experiments.definition import Inspection
from experiments.tools import compiler
from hosts.facts import Facts
from hosts.host import Host

FOLDER = Path(__file__).with_name("c")
_SHARED = ("primitives.c", "chacha10.c", "support.c")
_BANNER = "wire format 1 "

RESPONDER = compiler.CProgram(
    "messages-responder",
    folder=FOLDER,
    sources=("responder.c", "instructions.c", *_SHARED),
    banner=_BANNER,
)
GENERATOR = compiler.CProgram(
    "messages-generator",
    folder=FOLDER,
    sources=("generator.c", "channel.c", "pool.c", "histogram.c", *_SHARED),
    banner=_BANNER,
)
PROGRAMS = (RESPONDER, GENERATOR)


def inspect(host: Host, facts: Facts) -> Inspection:
    """Check that the host has a working prebuilt program, or can compile one."""
    obstacle = compiler.obstacle(
        host, facts, GENERATOR if host.spec.role == "client" else RESPONDER
    )
    return Inspection(findings=(obstacle,) if obstacle else ())
