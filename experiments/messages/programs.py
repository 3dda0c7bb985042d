"""Builds the responder or the generator on a host, once a run, unless the inventory names one."""

import shlex
from pathlib import Path

from experiments.definition import Finding, Inspection
from hosts.facts import Facts
from hosts.host import Host
from hosts.programs import Program

COMPILER = Program(
    "cc", apt=("gcc", "libc6-dev", "libssl-dev"), dnf=("gcc", "openssl-devel"), places=("gcc",)
)
RESPONDER = Program("messages-responder", only_if_named=True)
GENERATOR = Program("messages-generator", only_if_named=True)

FOLDER = Path(__file__).with_name("c")
FLAGS = ("-std=gnu11", "-O3", "-Wall", "-Wextra")
_SHARED = ("primitives.c", "chacha10.c", "support.c")
SOURCES = {
    RESPONDER: ("responder.c", "instructions.c", *_SHARED),
    GENERATOR: ("generator.c", "channel.c", "pool.c", "histogram.c", *_SHARED),
}

_BUILD_TIMEOUT_S = 300
_TEST_PROGRAM = """#include <openssl/evp.h>
#if OPENSSL_VERSION_NUMBER < 0x10101000L
#error OpenSSL is older than 1.1.1
#endif
int main(void) { return !EVP_CIPHER_CTX_new(); }
"""


def build(host: Host, program: Program) -> str:
    """Return the program's path on the host, after compiling it if it is not there yet."""
    if program.name in host.spec.entry.programs:
        return host.find(program)[program.name]
    built = host.path(f"messages/{program.name}")
    if not host.ask(f"[ -x {built} ] && echo yes"):
        for source in [*FOLDER.glob("*.h"), *(FOLDER / name for name in SOURCES[program])]:
            host.write(f"messages/{source.name}", source.read_text(encoding="utf-8"))
        command = host.command(COMPILER, *FLAGS, "-o", "unfinished", *SOURCES[program], "-lcrypto")
        host.run(f"cd messages && {command} && mv unfinished {built}", _BUILD_TIMEOUT_S)
    return built


def inspect(host: Host, facts: Facts) -> Inspection:
    """Check that the host has a working prebuilt program, or can compile one."""
    program = GENERATOR if host.spec.role == "client" else RESPONDER
    if program.name in facts["programs"]:
        output = host.ask(f"{host.command(program, '--version')} 2>&1")
        if output.startswith("wire format 1 "):
            return Inspection()
        path = facts["programs"][program.name]
        problem = f"{path} is no {program.name} that runs there: {_first_error(output)}"
        return Inspection(findings=(Finding("failed", problem, "build it for that host"),))

    problem = "there is no C compiler"
    if COMPILER.name in facts["programs"]:
        command = host.command(COMPILER, "-x", "c", "-", "-o", "/dev/null", "-lcrypto")
        output = host.ask(f"printf %s {shlex.quote(_TEST_PROGRAM)} | {command} 2>&1 && echo built")
        if output.endswith("built\n"):
            return Inspection()
        problem = f"no program can be built on libcrypto ({_first_error(output)})"
    fix = (
        f"install {' '.join(COMPILER.apt)} (apt) or {' '.join(COMPILER.dnf)} (dnf), "
        f"or name a prebuilt program in programs.{program.name}"
    )
    return Inspection(findings=(Finding("unsupported", problem, fix),))


def _first_error(output: str) -> str:
    lines = output.strip().splitlines() or ["it said nothing"]
    return next((line for line in lines if "error" in line), lines[0])[:200]
