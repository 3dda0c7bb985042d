"""The responder and the generator: built on the host once a run, unless the inventory names them."""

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
_PROBE = """#include <openssl/evp.h>
#if OPENSSL_VERSION_NUMBER < 0x10101000L
#error OpenSSL is older than 1.1.1
#endif
int main(void) { return !EVP_CIPHER_CTX_new(); }
"""


def path(host: Host, program: Program) -> str:
    if program.name in host.spec.entry.programs:
        return host.find(program)[program.name]
    built = host.path(f"messages/{program.name}")
    if not host.ask(f"[ -x {built} ] && echo yes"):
        for source in [*FOLDER.glob("*.h"), *(FOLDER / name for name in SOURCES[program])]:
            host.write(f"messages/{source.name}", source.read_text(encoding="utf-8"))
        build = host.command(COMPILER, *FLAGS, "-o", "unfinished", *SOURCES[program], "-lcrypto")
        host.run(f"cd messages && {build} && mv unfinished {built}", _BUILD_TIMEOUT_S)
    return built


def inspect(host: Host, facts: Facts) -> Inspection:
    program = GENERATOR if host.spec.role == "client" else RESPONDER
    if program.name in facts["programs"]:
        said = host.ask(f"{host.command(program, '--version')} 2>&1")
        if said.startswith("wire format 1 "):
            return Inspection()
        problem = f"{facts['programs'][program.name]} is no {program.name} that runs there: {_first(said)}"
        return Inspection(findings=(Finding("failed", problem, "build it for that host"),))

    problem = "there is no C compiler"
    if COMPILER.name in facts["programs"]:
        build = host.command(COMPILER, "-x", "c", "-", "-o", "/dev/null", "-lcrypto")
        said = host.ask(f"printf %s {shlex.quote(_PROBE)} | {build} 2>&1 && echo built")
        if said.endswith("built\n"):
            return Inspection()
        problem = f"no program can be built on libcrypto ({_first(said)})"
    fix = (
        f"install {' '.join(COMPILER.apt)} (apt) or {' '.join(COMPILER.dnf)} (dnf), "
        f"or name a prebuilt program in programs.{program.name}"
    )
    return Inspection(findings=(Finding("unsupported", problem, fix),))


def _first(said: str) -> str:
    lines = said.strip().splitlines() or ["it said nothing"]
    return next((line for line in lines if "error" in line), lines[0])[:200]
