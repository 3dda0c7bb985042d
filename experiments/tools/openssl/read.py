"""Reads a run of `openssl speed`, and checks what any OpenSSL program computed with.

A trial must have used the accelerator that its label names and no other, and must have seen the
CPU's crypto instructions unless they were masked.
"""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import Any

from experiments.reading import Reading, device_cpu, failed
from experiments.tools import grades
from experiments.tools.factors import Bytes, factor
from experiments.tools.openssl.algorithms import ALGORITHMS, OPERATIONS, Algorithm
from parsers import Value, openssl_speed
from parsers.values import log_caveats
from store.caveat import Caveat
from store.records import Record, Row

#: Where its loop only updates, openssl decrypts bytes that have no tag, and then fails to check one.
_MISSING_TAG_ERROR = re.compile(
    r"^(?:Error finalizing cipher loop|.*_final:tag not set:.*)\n", re.MULTILINE
)
_AEAD_SUFFIXES = ("gcm", "poly1305", "ccm", "ocb")
#: The end of one process's timing: its tag, and how many operations it counted.
_TIMING_END = re.compile(r"^\+R(\d*):(\d+):", re.MULTILINE)
#: The kernel counts CPU time in ticks, and rounds it down.
_TICKS_PER_S = 100
_MODULE_FOLDER = re.compile(r"/(engines[^/]*|ossl-modules)/[^/]+$")

#: By variable, the bits for AES and for the carry-less multiply that GCM's hash uses.
_INSTRUCTION_BITS = {
    "ia32cap": {"aes": 1 << 57, "multiply": 1 << 33},
    "armcap": {"aes": 1 << 2, "multiply": 1 << 5},
}
#: VAES and VPCLMULQDQ, in the second word. With both, AES-GCM needs neither of the above.
_VECTOR_BITS = 1 << 41 | 1 << 42
#: By level, the effects of the mask that prove it where OpenSSL does not say what it sees.
_PROVING_EFFECTS = {"native": ("slower",), "masked": ("slower", "nothing to mask")}


class SpeedFactors:
    """The factors of every experiment that runs `openssl speed`."""

    algorithm: str = factor("Any that the device's OpenSSL offers.")
    operation: str | None = factor(
        "For a cipher, `encrypt` (the default) or `decrypt`. Other algorithms need no value here.",
        default=None,
    )
    size: Bytes | None = factor("Bytes in a message. Not for public-key algorithms.", default=None)
    accelerator: str = factor(
        "`none` measures software. `all` measures software, and each accelerator in the profile "
        "that supports the algorithm.",
        default="all",
        tunable=True,
    )


def read(record: Record) -> Reading:
    """Return the throughput, or the rate of each operation, that `openssl speed` measured."""
    values, problems = _speed_values(record)
    unlisted = record.evidence.get("algorithm")
    algorithm = Algorithm(**unlisted) if unlisted else ALGORITHMS[str(record.factors["algorithm"])]
    metrics = algorithm.rates or ("throughput",)
    # A cipher or hash comes back under the first of its names, which only OpenSSL knows.
    any_name = unlisted and not algorithm.rates
    rows = tuple(
        _speed_row(record, algorithm, value, is_first=value.metric == metrics[0])
        for value in values
        if value.metric in metrics
        and (any_name or value.labels.get("algorithm") == algorithm.reported)
        and value.labels.get("size") == record.factors["size"]
    )
    if len(rows) != len(metrics) and not problems:
        problems = ("the output is not of the algorithm and size asked",)
    row_names = {metric: "rate" if algorithm.rates else metric for metric in metrics}
    return Reading(rows, problems, warnings=log_caveats(values, row_names))


def _speed_values(record: Record) -> tuple[list[Value], tuple[str, ...]]:
    """Return the values in openssl's output, and the problems of the run."""
    step, factors = record.steps["speed"], record.factors
    stderr = step.stderr
    if factors["operation"] == "decrypt" and str(factors["algorithm"]).endswith(_AEAD_SUFFIXES):
        stderr = _MISSING_TAG_ERROR.sub("", stderr)
    if errors := tuple(openssl_speed.problems(stderr)):
        return [], errors
    if step.exit_status:
        return [], (f"openssl ended with status {step.exit_status}: {stderr[-200:].strip()}",)
    values = openssl_speed.parse(stderr + step.stdout)
    asked = factors.get("processes") or 1
    finished = next((value.value for value in values if value.metric == "processes"), 1)
    # -multi adds up rates, which is a capacity only if they were reached at the same time.
    together = stderr.partition("+R")[0].count("+DT")
    return values, accelerator_problems(record) + failed(
        (finished == asked, f"{finished:g} of {asked} processes gave a result"),
        (
            finished in (1, together),
            f"only {together} of {finished:g} processes had begun when one finished",
        ),
    )


def _speed_row(record: Record, algorithm: Algorithm, value: Value, is_first: bool) -> Row:
    """Return the row of one timing, with its grade of proof.

    The pause after the first timing splits the run, since an engine may sign and leave verifying to
    software. The later timings share a grade, and have no CPU time of their own.
    """
    if algorithm.rates:
        row = Row("rate", value.value, "op/s", {"operation": value.metric})
    else:
        levels = {} if record.factors["operation"] else {"operation": OPERATIONS[algorithm.kind][0]}
        row = Row("throughput", value.value, "B/s", levels)
    if _accelerator(record) == "none":
        return row

    timings = _TIMING_END.findall(record.steps["speed"].stderr)
    total = sum(int(count) for _, count in timings)
    first = sum(int(count) for tag, count in timings if tag == timings[0][0])
    modules = loaded_modules(record)
    before, after = grades.counter_readings(record, "counter")
    if not modules["counter"]:
        counted_share = _counted_share(before, after, total)
    elif is_first:
        counted_share = _counted_share(before, modules["counter"][0], first)
    else:
        counted_share = _counted_share(modules["counter"][0], after, total - first)
    cpu_s = int(modules["ticks"][0]) / _TICKS_PER_S if modules["ticks"] and is_first else None
    work = first * int(record.factors["size"] or 1)
    return _graded_row(record, row, counted_share, _gain(record, value.metric, work, cpu_s))


def with_grade(record: Record, reading: Reading, signatures: float) -> Reading:
    """Return a server's reading with the grade of its accelerator, which had so much to sign."""
    if _accelerator(record) == "none":
        return reading
    cpu = device_cpu(record)
    counted_share = _counted_share(*grades.counter_readings(record, "counter"), signatures)
    gain = _gain(record, "sign", signatures, cpu["busy_s"] if cpu else None)
    rows = tuple(_graded_row(record, row, counted_share, gain) for row in reading.rows)
    return replace(reading, rows=rows)


def _accelerator(record: Record) -> str:
    """Return the accelerator that the trial asked for. A user's own server is asked for none."""
    return str(record.evidence.get("accelerators", {}).get("asked", "none"))


def _graded_row(record: Record, row: Row, counted_share: float | None, gain: float | None) -> Row:
    row = replace(row, proof=grades.grade(counted_share, gain))
    if counted_share is None or not grades.falls_short(counted_share):
        return row
    # No figure, so that a point's repetitions all say the same.
    part = "only part" if counted_share > grades.SHARE else "next to none"
    name = _accelerator(record)
    message = f"The counter of {name} shows {part} of this work; software may have done the rest."
    return Caveat("accelerator-share", message).marked(row)


def _counted_share(before: str, after: str, operations: float) -> float | None:
    """Return the growth of a counter between two readings, over the operations done."""
    growth = grades.growth(before, after)
    return growth / operations if growth is not None and operations > 0 else None


def _gain(record: Record, metric: str, work: float, cpu_s: float | None) -> float | None:
    """Return the work for each CPU second, as a multiple of the software's."""
    software = record.evidence.get("software_per_cpu_s", {}).get(metric)
    if not software or cpu_s is None:
        return None
    return float(work / (cpu_s + 1 / _TICKS_PER_S) / software)


def loaded_modules(record: Record) -> defaultdict[str, list[str]]:
    """Return the lines that modules.sh printed, by their first word."""
    modules = defaultdict(list)
    if step := record.steps.get("loaded"):
        for line in step.stdout.splitlines():
            kind, _, rest = line.partition(" ")
            modules[kind].append(rest)
    return modules


def accelerator_problems(record: Record) -> tuple[str, ...]:
    """Check that the program used the accelerator asked for and no other, under the profile's mask."""
    return _module_problems(record) + profile_mask_problems(record)


def _module_problems(record: Record) -> tuple[str, ...]:
    modules = loaded_modules(record)
    if not modules["process"]:
        return ("the program was not seen running, so what it had loaded is unproven",)
    if modules["hidden"]:
        return ("the program's memory map could not be read, so what it had loaded is unproven",)

    name = record.evidence["accelerators"]["asked"]
    offered = record.evidence["accelerators"]["offered"]
    asked = offered.get(name)
    unasked = [
        path
        for path in modules["library"]
        if (_is_plugin(path) or any(_is_library_of(path, each) for each in offered.values()))
        and not (asked and _is_library_of(path, asked))
    ]
    if asked is None:
        devices = [pattern for each in offered.values() for pattern in each["open_files"]]
        unasked += _matching(modules["open"], devices)
        return failed((not unasked, f"a software trial had {', '.join(unasked)} loaded"))
    if not any(_is_library_of(path, asked) for path in modules["library"]):
        hint = f" (if it is a link to {unasked[0]}, give that as its `library`)" if unasked else ""
        absent = f"{asked['library']} was not in the process"
        return (f"the accelerator {name} did not load: {absent}{hint}",)
    devices = asked["open_files"]
    problems = failed(
        (not unasked, f"{', '.join(unasked)} was loaded beside the accelerator {name}"),
        (
            not devices or _matching(modules["open"], devices),
            f"the accelerator {name} shows no use: {' or '.join(devices)} was not open",
        ),
    )
    if asked["counter"]:
        problems += _counter_problems(record, name)
    return problems


def _counter_problems(record: Record, name: str) -> tuple[str, ...]:
    before, after = grades.counter_readings(record, "counter")
    growth = grades.growth(before, after)
    if growth is None:
        return (f"the counter of the accelerator {name} gave no number: {after[:60]!r}",)
    unused = f"the accelerator {name} shows no use: its counter went from {before} to {after}"
    return failed((growth > 0, unused))


def _is_library_of(path: str, accelerator: Mapping[str, Any]) -> bool:
    """Compare by stem: `x.so` is often a link to a file such as `libx.so.1.0`, which is what shows."""
    names = [accelerator["library"], accelerator["linked_to"]]
    return any(_stem(name) == _stem(path) for name in names if name)


def _stem(path: str) -> str:
    return path.rpartition("/")[2].partition(".so")[0].removeprefix("lib")


def _is_plugin(path: str) -> bool:
    """Return whether a library was loaded by name. Those that a program links are called lib*."""
    by_name = not path.rpartition("/")[2].startswith(("lib", "ld")) and "/gconv/" not in path
    return by_name or bool(_MODULE_FOLDER.search(path))


def _matching(paths: list[str], patterns: list[str]) -> list[str]:
    return [path for path in paths if any(fnmatchcase(path, pattern) for pattern in patterns)]


def visible_instructions(cpuinfo: str) -> set[str] | None:
    """Return which of `aes` and `multiply` OpenSSL will use, or None if the text does not say.

    From 3.0, `openssl version -c` and OpenSSL_version(OPENSSL_CPU_INFO) give this text.
    """
    found = re.search(r"CPUINFO: OPENSSL_(ia32cap|armcap)=(0x[0-9a-f]+)", cpuinfo)
    if not found:
        return None
    return {name for name, bit in _INSTRUCTION_BITS[found[1]].items() if int(found[2], 16) & bit}


def profile_mask_problems(record: Record) -> tuple[str, ...]:
    """Check that a device whose profile hides the CPU's crypto instructions ran without them."""
    is_masked = record.evidence.get("masked_by_profile")
    return instruction_problems(record, "masked") if is_masked else ()


def instruction_problems(record: Record, level: str) -> tuple[str, ...]:
    """Check that OpenSSL saw the crypto instructions if `native`, and none of them if `masked`."""
    visible = visible_instructions(record.steps["cpuinfo"].stdout)
    if visible is None:
        proven = record.evidence["mask_control"] in _PROVING_EFFECTS[level]
        return failed((proven, "it is unproven which CPU instructions OpenSSL used"))
    if level == "masked":
        hidden = not visible and not _could_use_vector_gcm(record)
        return failed((hidden, "OpenSSL still saw the CPU's crypto instructions under the mask"))
    needed = {"aes", "multiply"} if str(record.factors["algorithm"]).endswith("gcm") else {"aes"}
    return failed((needed <= visible, "OpenSSL did not see the CPU's crypto instructions"))


def _could_use_vector_gcm(record: Record) -> bool:
    """Return whether the trial's AES-GCM could use the vector instructions, as from OpenSSL 3.1."""
    found = re.search(r"ia32cap=0x\w+:(0x[0-9a-f]+)(:0x)?", record.steps["cpuinfo"].stdout)
    if not found or not str(record.factors.get("algorithm", "gcm")).endswith("gcm"):
        return False
    # Where the version is unknown, a third word shows that it is 3.5 or later.
    version = record.evidence["openssl"]
    is_recent = found[2] or (version and not version.startswith("3.0."))
    return bool(is_recent) and int(found[1], 16) & _VECTOR_BITS == _VECTOR_BITS
