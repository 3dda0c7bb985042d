"""What a host is. Facts hold nothing that varies from one boot or minute to the next."""

import functools
import re
import shlex
from collections.abc import Mapping, Sequence
from typing import Any

from hosts.host import Host
from hosts.programs import Program

Facts = Mapping[str, Any]

_CRYPTO_FLAGS = {
    *("aes", "vaes", "pclmulqdq", "vpclmulqdq", "sha_ni", "avx2", "avx512f", "avx512ifma", "adx"),
    *("rdrand", "rdseed", "pmull", "sha1", "sha2", "sha3", "sha512", "sm3", "sm4", "rng"),
}
#: Arm kernels give no model name, only these numbers (arch/arm64/include/asm/cputype.h).
_ARM_PARTS = {
    "0xd03": "Arm Cortex-A53",
    "0xd08": "Arm Cortex-A72",
    "0xd0c": "Arm Neoverse N1",
    "0xd42": "Arm Cortex-A78AE",
    "0xd49": "Arm Neoverse N2",
}
_GENERAL = {
    "hostname": "uname -n",
    "kernel": "uname -r",
    "architecture": "uname -m",
    "os": 'sed -n "s/^PRETTY_NAME=//p" /etc/os-release',
    "cpuinfo": "head -n 60 /proc/cpuinfo",
    "cores": "nproc || grep -c ^processor /proc/cpuinfo",
    "memory": "grep MemTotal /proc/meminfo",
    "governor": "cat /sys/devices/system/cpu/cpu[0-9]*/cpufreq/scaling_governor",
}
#: Vendors' tools can take seconds, and every experiment asks again.
once_a_connection = functools.lru_cache(maxsize=512)
_MARK = "@@nicbench-section "


def sections(host: Host, scripts: Mapping[str, str]) -> dict[str, str]:
    """Run several scripts in one round trip, and give each one's output by its name."""
    joined = "\n".join(
        f"printf '\\n%s\\n' {shlex.quote(_MARK + name)}; (eval {shlex.quote(script)}) 2>/dev/null"
        for name, script in scripts.items()
    )
    parts = [part.partition("\n") for part in host.ask(joined).split(f"\n{_MARK}")[1:]]
    return dict.fromkeys(scripts, "") | {name: text.strip() for name, _, text in parts}


def gather(host: Host, programs: Sequence[Program]) -> dict[str, Any]:
    """`versions` and `programs` list only those that the host has."""
    spec = host.spec
    paths = host.find(*programs)
    found = [program for program in programs if program.name in paths and program.version]
    pinned = f"taskset -c {spec.entry.cpus} nproc || " if spec.entry.cpus else ""
    said = sections(
        host,
        _GENERAL
        | {"cores": pinned + _GENERAL["cores"]}
        | {f"extra {name}": script for name, script in spec.profile.facts.items()}
        | {f"version {each.name}": f"{host.command(each, *each.version)} 2>&1" for each in found},
    )
    cpu = {
        key.strip(): value.strip()
        for key, _, value in (line.partition(":") for line in said["cpuinfo"].splitlines())
    }
    flags = set(cpu.get("flags", cpu.get("Features", "")).split()) & _CRYPTO_FLAGS
    part = cpu.get("CPU part", "unknown")
    memory = re.search(r"\d+", said["memory"])
    return {
        **{name: said[name] for name in ("hostname", "kernel", "architecture")},
        "os": said["os"].strip('"'),
        "cpu": cpu.get("model name") or _ARM_PARTS.get(part, f"CPU part {part}"),
        "cores": int(said["cores"]) if said["cores"].isdecimal() else None,
        "crypto_instructions": sorted(flags - set(spec.profile.masked_instructions)),
        "masked_instructions": sorted(flags & set(spec.profile.masked_instructions)),
        "memory_bytes": int(memory[0]) * 1024 if memory else None,
        "governor": " ".join(sorted(set(said["governor"].split()))) or "none",
        "profile": spec.entry.profile,
        "environment": spec.environment,
        "cpus": spec.entry.cpus,
        "programs": paths,
        "versions": {each.name: _version(said[f"version {each.name}"]) for each in found},
        "extra": {name: said[f"extra {name}"][:2000] for name in spec.profile.facts},
    }


def _version(output: str) -> str:
    # OpenSSL names the library last, and the library does the work.
    found = re.search(r"\d+\.\d+(?:\.\d+)*[a-z]?\b|\b20\d{6}\b", output.split("(Library:")[-1])
    return found[0] if found else "unknown"


def at_least(version: str, *wanted: int) -> bool:
    return tuple(int(number) for number in re.findall(r"\d+", version)) >= wanted
