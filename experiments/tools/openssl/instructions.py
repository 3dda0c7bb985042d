"""Hides the CPU's crypto instructions from OpenSSL, and reads whether it still sees them."""

import re

from experiments.reading import failed
from store.records import Record

#: No AES, carry-less multiply or SHA instructions. Each architecture ignores the other's variable.
MASK = {
    # The part after the colon must be there, or OpenSSL drops every extended feature.
    "OPENSSL_ia32cap": "~0x200000200000000:~0x20000000",
    # NEON alone.
    "OPENSSL_armcap": "0x1",
}
#: By variable, the bits for AES and for the carry-less multiply that GCM's hash uses.
_BITS = {
    "ia32cap": {"aes": 1 << 57, "multiply": 1 << 33},
    "armcap": {"aes": 1 << 2, "multiply": 1 << 5},
}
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
        return failed((not used, "OpenSSL still saw the CPU's crypto instructions under the mask"))
    needed = {"aes", "multiply"} if str(record.factors["algorithm"]).endswith("gcm") else {"aes"}
    return failed((needed <= used, "OpenSSL did not see the CPU's crypto instructions"))
