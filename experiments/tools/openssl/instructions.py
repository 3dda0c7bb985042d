"""Reads whether OpenSSL sees the CPU's crypto instructions. `mask.py` hides them."""

import re

from experiments.reading import failed
from store.records import Record

#: By variable, the bits for AES and for the carry-less multiply that GCM's hash uses.
_BITS = {
    "ia32cap": {"aes": 1 << 57, "multiply": 1 << 33},
    "armcap": {"aes": 1 << 2, "multiply": 1 << 5},
}
#: VAES and VPCLMULQDQ, in the second word. With both, AES-GCM needs neither of the above.
_VECTOR = 1 << 41 | 1 << 42
#: By level, the outcomes of `mask.inspect` that prove it.
_PROVING = {"native": ("slower",), "masked": ("slower", "nothing to mask")}


def seen(cpuinfo: str) -> set[str] | None:
    """Which of `aes` and `multiply` OpenSSL will use; None if the text does not say.

    From 3.0, `openssl version -c` and OpenSSL_version(OPENSSL_CPU_INFO) give this text.
    """
    found = re.search(r"CPUINFO: OPENSSL_(ia32cap|armcap)=(0x[0-9a-f]+)", cpuinfo)
    if not found:
        return None
    return {name for name, bit in _BITS[found[1]].items() if int(found[2], 16) & bit}


def problems(record: Record, level: str) -> tuple[str, ...]:
    """Whether the steps of `mask.prepare` prove the level."""
    used = seen(record.steps["cpuinfo"].stdout)
    if used is None:
        proven = record.evidence["mask_control"] in _PROVING[level]
        return failed((proven, "it is unproven which CPU instructions OpenSSL used"))
    if level == "masked":
        hidden = not used and not _vector_gcm(record)
        return failed((hidden, "OpenSSL still saw the CPU's crypto instructions under the mask"))
    needed = {"aes", "multiply"} if str(record.factors["algorithm"]).endswith("gcm") else {"aes"}
    return failed((needed <= used, "OpenSSL did not see the CPU's crypto instructions"))


def _vector_gcm(record: Record) -> bool:
    """Whether the trial's AES-GCM could use the vector instructions, as it does from OpenSSL 3.1."""
    found = re.search(r"ia32cap=0x\w+:(0x[0-9a-f]+)(:0x)?", record.steps["cpuinfo"].stdout)
    if not found or not str(record.factors.get("algorithm", "gcm")).endswith("gcm"):
        return False
    # Where the version is unknown, a third word shows that it is 3.5 or later.
    version = record.evidence["openssl"]
    recent = found[2] or (version and not version.startswith("3.0."))
    return bool(recent) and int(found[1], 16) & _VECTOR == _VECTOR
