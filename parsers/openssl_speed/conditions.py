"""What a log shows of how `openssl speed` was run: in an echoed command, and in what it printed."""

import itertools
import re
from collections.abc import Iterator, Sequence

from parsers import logs
from parsers.values import Condition

_COMMAND = re.compile(r"(?P<before>[^;&|]*?)\bopenssl\S* speed\b(?P<options>[^;&|]*)")
_PROMPT = re.compile(r"(?:\S*\$|\S+#|\[.*\][$#]) \S")
_MASK = re.compile(r"OPENSSL_(?:ia32cap|armcap)=[\"']?([^\s\"';]+)")
_CPUINFO = re.compile(r"^CPUINFO: OPENSSL_\w+=\S+(?: env:(\S+))?", re.M)
_VERSION = re.compile(r"^(?:version: |OpenSSL )(\d\S*)", re.M)
_ENGINE = re.compile(r'(?i)engine "([\w.-]+)" set')
_QAT_PROVIDER = re.compile(r"^QAT_[HS]W .* for Provider Enabled", re.M)
_SOFTWARE_PROVIDERS = ("default", "base", "legacy", "fips", "oqsprovider")
#: The options that change what is timed, each with the value that it has if it is not given.
_VALUED_OPTIONS = {"async_jobs": 0, "misalign": 0, "primes": 2}
_FLAGS = ("aead", "mb")


def of_runs(runs: Sequence[logs.Lines]) -> Iterator[dict[str, Condition]]:
    """Yield the conditions of each run. A command holds until the next prompt, as in a shell's loop."""
    commands: Iterator[re.Match[str] | None] = itertools.repeat(None)
    for lines in runs:
        for _, line in lines:
            if " speed" in line and (found := list(_COMMAND.finditer(line))):
                commands = itertools.cycle(found)
            elif _PROMPT.match(line):
                commands = itertools.repeat(None)
        command = next(commands)
        # A run that shows no option is taken to have had none.
        options = f"{command['options']} " if command else ""
        text = "\n".join(line for _, line in lines)
        conditions = {**_work(options), **_implementation(text, command)}
        if command:
            conditions["operation"] = "decrypt" if _has(options, "decrypt") else "encrypt"
        # A shell's variable may have had another value in each run.
        yield {
            name: f"unknown (line {lines[-1][0]})" if "$" in str(value) else value
            for name, value in conditions.items()
        }


def _has(options: str, flag: str) -> bool:
    return bool(re.search(rf" --?{flag}\b", options))


def _values(options: str, name: str) -> list[str]:
    return re.findall(rf" --?{name}[ =][\"']?([^\s\"']+)", options)


def _work(options: str) -> dict[str, Condition]:
    conditions: dict[str, Condition] = {
        flag: "yes" if _has(options, flag) else "no" for flag in _FLAGS
    }
    for name, default in _VALUED_OPTIONS.items():
        value = [str(default), *_values(options, name)][-1]
        conditions[name] = int(value) if re.fullmatch(r"[0-9]{1,9}", value) else value
    return conditions


def _implementation(text: str, command: re.Match[str] | None) -> dict[str, Condition]:
    """Return the version, engine, mask and clock, as far as the run shows them."""
    conditions: dict[str, Condition] = {}
    options = command["options"] if command else ""
    has_stderr = bool(re.search(r"^(?:Doing |\+DT)", text, re.M))
    if version := _VERSION.search(text):
        conditions["version"] = version[1]

    modules = [*_ENGINE.findall(text), *_values(options, "engine"), *_values(options, "provider")]
    if _QAT_PROVIDER.search(text):
        modules.append("qatprovider")
    if engines := [name for name in modules if name not in _SOFTWARE_PROVIDERS]:
        conditions["engine"] = engines[0].rpartition("/")[2].removesuffix(".so").lower()
    elif has_stderr or command:
        conditions["engine"] = "none"
    if command:
        conditions["fips"] = "yes" if "fips" in modules else "no"

    cpuinfo, mask = _CPUINFO.search(text), _MASK.search(command["before"] if command else "")
    if cpuinfo:
        conditions["mask"] = cpuinfo[1] or "none"
    elif command:
        conditions["mask"] = mask[1] if mask else "none"

    # -multi always times by the wall clock. -mr does not say which clock it uses.
    if re.search("You have chosen to measure elapsed|Forked child", text):
        conditions["clock"] = "elapsed"
    elif command:
        conditions["clock"] = "elapsed" if _has(options, "elapsed") else "cpu"
    elif re.search(r"^Doing ", text, re.M):
        conditions["clock"] = "cpu"
    return conditions
