"""Builds our C programs on a host, once a run, unless the inventory names a prebuilt one."""

import shlex
from dataclasses import dataclass
from pathlib import Path

from experiments.definition import Finding
from hosts.facts import Facts, cached_per_connection
from hosts.host import Host
from hosts.programs import Program

COMPILER = Program(
    "cc", apt=("gcc", "libc6-dev", "libssl-dev"), dnf=("gcc", "openssl-devel"), places=("gcc",)
)
FLAGS = ("-std=gnu11", "-O3", "-Wall", "-Wextra")

_BUILD_TIMEOUT_S = 300
_TEST_PROGRAM = """#include <openssl/evp.h>
#if OPENSSL_VERSION_NUMBER < 0x10101000L
#error OpenSSL is older than 1.1.1
#endif
int main(void) { return !EVP_CIPHER_CTX_new(); }
"""


@dataclass(frozen=True, kw_only=True)
class CProgram(Program):
    """A program of ours on OpenSSL. A host's `programs` may name one that was built elsewhere."""

    only_if_named: bool = True
    #: Has its sources and their headers.
    folder: Path
    sources: tuple[str, ...]
    #: What the compiler is told to link.
    libraries: tuple[str, ...] = ("-lcrypto",)
    #: What `--version` begins with, in a build that this release can work with.
    banner: str


def build(host: Host, program: CProgram) -> str:
    """Return the program's path on the host, after compiling it if it is not there yet."""
    if program.name in host.spec.entry.programs:
        return host.find(program)[program.name]
    built = host.path(f"{program.name}/{program.name}")
    if not host.ask(f"[ -x {built} ] && echo yes"):
        sources = [program.folder / name for name in program.sources]
        for source in [*program.folder.glob("*.h"), *sources]:
            host.write(f"{program.name}/{source.name}", source.read_text(encoding="utf-8"))
        arguments = [*FLAGS, "-o", "unfinished", *program.sources, *program.libraries]
        command = host.command(COMPILER, *arguments)
        host.run(f"cd {program.name} && {command} && mv unfinished {built}", _BUILD_TIMEOUT_S)
    return built


def obstacle(host: Host, facts: Facts, program: CProgram) -> Finding | None:
    """Return why the host has no working prebuilt program and cannot compile one, or None."""
    if program.name in facts["programs"]:
        output = host.ask(f"{host.command(program, '--version')} 2>&1")
        if output.startswith(program.banner):
            return None
        path = facts["programs"][program.name]
        problem = f"{path} is no {program.name} that runs there: {_first_error(output)}"
        return Finding("failed", problem, "build it for that host")

    problem = "there is no C compiler"
    if COMPILER.name in facts["programs"]:
        output = _try_compiler(host, program.libraries)
        if output.endswith("built\n"):
            return None
        problem = f"no program can be built on libcrypto ({_first_error(output)})"
    fix = (
        f"install {' '.join(COMPILER.apt)} (apt) or {' '.join(COMPILER.dnf)} (dnf), "
        f"or name a prebuilt program in programs.{program.name}"
    )
    return Finding("unsupported", problem, fix)


@cached_per_connection
def _try_compiler(host: Host, libraries: tuple[str, ...]) -> str:
    command = host.command(COMPILER, "-x", "c", "-", "-o", "/dev/null", *libraries)
    return host.ask(f"printf %s {shlex.quote(_TEST_PROGRAM)} | {command} 2>&1 && echo built")


def _first_error(output: str) -> str:
    lines = output.strip().splitlines() or ["it said nothing"]
    return next((line for line in lines if "error" in line), lines[0])[:200]
