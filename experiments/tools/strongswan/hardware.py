"""Who did the work of the device's kernel ESP: the card, as far as asked, and otherwise the CPU."""

import re
from collections.abc import Mapping
from dataclasses import replace

from experiments.reading import Doubt, Reading, failed
from experiments.tools import grades
from store.records import Record

#: Words in the names of the kernel's drivers that compute on the CPU: x86, Arm, and any.
_ON_THE_CPU = re.compile(
    r"aesni|vaes|avx|sse|simd|clmul|[-_]ni\b|x86|[-_]ce\b|neon|arm|[-_]asm|generic|[-_]lib\b"
    r"|fixed-time|null"
)
#: And of those for the accelerators of Intel, Chelsio, Marvell, NXP, AMD, Broadcom and HiSilicon.
_ACCELERATORS = re.compile(r"qat|chcr|cpt_|n5_|safexcel|caam|ccp|iproc|hisi_sec")
#: An SA counts what it carries. A card may also count ESP's and the link's headers and padding.
_HEADERS_B = 128


def problems(record: Record, asked: str) -> tuple[str, ...]:
    """`asked` is the mode of offload."""
    said = record.steps["device-xfrm"].stdout
    found = _modes(said, asked)
    if asked == "none" and (taken := list(filter(_ACCELERATORS.search, _drivers(said)))):
        found += (
            f"with no offload asked, the kernel gave ESP to an accelerator's driver, {taken[0]}. "
            "Unload its module to measure software",
        )
    if "offload-before" not in record.steps:
        return found
    if (grown := _growth(record)) is None:
        return (*found, "the profile's offload counter did not print one number")
    return found + failed((grown > 0, "the profile's offload counter did not grow"))


def graded(record: Record, reading: Reading, asked: str, sa: Mapping[str, str]) -> Reading:
    """With the grade of an offload's proof, and any doubt. `sa` is the device's, from swanctl."""
    if asked == "none":
        return replace(reading, warnings=reading.warnings + _not_surely_software(record))
    share = _share(record, sa)
    rows = tuple(replace(row, proof=grades.grade(share)) for row in reading.rows)
    if share is None or share >= 1 - grades.SHARE:
        return replace(reading, rows=rows)
    doubt = Doubt("offload", f"The card counted only {share:.0%} of the tunnel's traffic.")
    return replace(reading, rows=rows, warnings=(*reading.warnings, doubt))


def _modes(states: str, asked: str) -> tuple[str, ...]:
    # Before there was packet offload, ip named no mode.
    modes = {
        direction: mode or "crypto"
        for direction, mode in re.findall(
            r"offload parameters: .*?dir (in|out)(?: mode (\w+))?", states
        )
    }
    wanted = {} if asked == "none" else {"in": asked, "out": asked}
    found = ", ".join(f"{modes.get(direction, 'none')} {direction}" for direction in ("in", "out"))
    return failed(
        (
            len(re.findall(r"^src ", states, re.M)) == 2,
            "the device's kernel does not hold the two SAs",
        ),
        (modes == wanted, f"the SAs' offload was {found}, not {asked} both ways"),
    )


def _drivers(listing: str) -> list[str]:
    """Those in use. The kernel takes the one of highest priority, which may be an accelerator's."""
    listed = re.findall(r"^driver +: (\S+)$.*?^refcnt +: (\d+)$", listing, re.M | re.S)
    # What no SA uses is held once, by the list itself. Modes, such as gcm(...), wrap the drivers.
    used = [driver for driver, users in listed if int(users) > 1]
    return sorted({name for each in used for name in re.findall(r"([\w-]+)[,)]", each)})


def _not_surely_software(record: Record) -> tuple[Doubt, ...]:
    drivers = _drivers(record.steps["device-xfrm"].stdout)
    others = ", ".join(name for name in drivers if not _ON_THE_CPU.search(name))
    doubts = failed(
        (drivers, "The trial does not show which of the kernel's drivers encrypted."),
        (not others, f"The kernel encrypted with {others}, which may be an accelerator's driver."),
    )
    return tuple(Doubt("software", each) for each in doubts)


def _growth(record: Record) -> int | None:
    before, after = (record.steps[f"offload-{when}"].stdout.strip() for when in ("before", "after"))
    return int(after) - int(before) if before.isdecimal() and after.isdecimal() else None


def _share(record: Record, sa: Mapping[str, str]) -> float | None:
    """How much of what the SAs carried the card counted, where the profile says what it counts."""
    counts = record.evidence.get("offload_counts")
    grown = _growth(record) if "offload-before" in record.steps else None
    carried = {
        unit: sum(int(sa.get(f"{unit}-{way}", 0)) for way in ("in", "out"))
        for unit in ("bytes", "packets")
    }
    if grown is None or not counts or not (work := carried[counts]):
        return None
    headers = _HEADERS_B * carried["packets"] if counts == "bytes" else 0
    return (grown if grown < work else max(work, grown - headers)) / work
