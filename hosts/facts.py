"""Gathering a host's facts: its system, its CPU and its programs' versions.

Facts are part of a trial's identity, so they hold nothing that varies from one boot to the next.
"""

import functools
import re
import shlex
from collections.abc import Mapping, Sequence
from typing import Any

from hosts.host import Host
from hosts.programs import Program

Facts = Mapping[str, Any]

#: The output of a profile's command is cut to this many characters.
MAX_FACT_LENGTH = 2000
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
_SYSTEM_SCRIPTS = {
    "hostname": "uname -n",
    "kernel": "uname -r",
    "architecture": "uname -m",
    "os": 'sed -n "s/^PRETTY_NAME=//p" /etc/os-release',
    "cpuinfo": "head -n 60 /proc/cpuinfo",
    "cores": "nproc || grep -c ^processor /proc/cpuinfo",
    "memory": "grep MemTotal /proc/meminfo",
    "governor": "cat /sys/devices/system/cpu/cpu[0-9]*/cpufreq/scaling_governor",
}
#: Caches a function of a `Host`, of which each connection has its own. Vendors' tools can take
#: seconds, and every experiment asks again.
cached_per_connection = functools.lru_cache(maxsize=512)
_SEPARATOR = "@@nicbench-section "


def ask_batch(host: Host, scripts: Mapping[str, str]) -> dict[str, str]:
    """Run several scripts in one round trip, and return each one's output by its name."""
    joined = "\n".join(
        f"printf '\\n%s\\n' {shlex.quote(_SEPARATOR + name)}; (eval {shlex.quote(script)}) 2>/dev/null"
        for name, script in scripts.items()
    )
    parts = [part.partition("\n") for part in host.ask(joined).split(f"\n{_SEPARATOR}")[1:]]
    return dict.fromkeys(scripts, "") | {name: text.strip() for name, _, text in parts}


def gather(host: Host, programs: Sequence[Program]) -> dict[str, Any]:
    """Return a host's facts. `programs` and `versions` list those of `programs` that it has."""
    spec = host.spec
    paths = host.find(*programs)
    versioned = [program for program in programs if program.name in paths and program.version]
    scripts = dict(_SYSTEM_SCRIPTS)
    if host.cpus:
        scripts["cores"] = f"taskset -c {host.cpus} nproc || {scripts['cores']}"
    for name, script in spec.profile.facts.items():
        scripts[f"extra {name}"] = script
    for program in versioned:
        scripts[f"version {program.name}"] = f"{host.command(program, *program.version)} 2>&1"
    output = ask_batch(host, scripts)

    cpu_model, flags = _parse_cpuinfo(output["cpuinfo"])
    masked = set(spec.profile.masked_instructions)
    memory_kib = re.search(r"\d+", output["memory"])
    return {
        "hostname": output["hostname"],
        "kernel": output["kernel"],
        "architecture": output["architecture"],
        "os": output["os"].strip('"'),
        "cpu": cpu_model,
        "cores": int(output["cores"]) if output["cores"].isdecimal() else None,
        "crypto_instructions": sorted(flags - masked),
        "masked_instructions": sorted(flags & masked),
        "memory_bytes": int(memory_kib[0]) * 1024 if memory_kib else None,
        "governor": " ".join(sorted(set(output["governor"].split()))) or "none",
        "profile": spec.entry.profile,
        "environment": spec.environment,
        "cpus": spec.entry.cpus,
        **({"lab_cpus": host.lab_cpus} if host.lab_cpus else {}),
        "programs": paths,
        "versions": {
            program.name: _parse_version(output[f"version {program.name}"]) for program in versioned
        },
        "extra": {name: output[f"extra {name}"][:MAX_FACT_LENGTH] for name in spec.profile.facts},
    }


def _parse_cpuinfo(cpuinfo: str) -> tuple[str, set[str]]:
    """Return the CPU's model, and those of its flags that bear on cryptography."""
    lines = (line.partition(":") for line in cpuinfo.splitlines())
    fields = {key.strip(): value.strip() for key, _, value in lines}
    part = fields.get("CPU part", "unknown")
    model = fields.get("model name") or _ARM_PARTS.get(part, f"CPU part {part}")
    flags = fields.get("flags", fields.get("Features", "")).split()
    return model, _CRYPTO_FLAGS.intersection(flags)


def _parse_version(output: str) -> str:
    # OpenSSL names the library last, and the library does the work.
    match = re.search(r"\d+\.\d+(?:\.\d+)*[a-z]?\b|\b20\d{6}\b", output.split("(Library:")[-1])
    return match[0] if match else "unknown"


def version_at_least(version: str, *wanted: int) -> bool:
    """Return whether a version such as `3.0.2` is `wanted` or later. `unknown` is not."""
    return tuple(int(number) for number in re.findall(r"\d+", version)) >= wanted
