"""Hides the CPU's crypto instructions from OpenSSL, and reads whether it still sees them."""

import re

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


def seen(cpuinfo: str) -> set[str] | None:
    """Which of `aes` and `multiply` OpenSSL will use; None if the text does not say.

    From 3.0, `openssl version -c` and OpenSSL_version(OPENSSL_CPU_INFO) give this text.
    """
    found = re.search(r"CPUINFO: OPENSSL_(ia32cap|armcap)=(0x[0-9a-f]+)", cpuinfo)
    if not found:
        return None
    return {name for name, bit in _BITS[found[1]].items() if int(found[2], 16) & bit}
