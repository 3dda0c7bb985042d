"""strongSwan's proposals: which a sweep may name, and what an SA must then say of itself."""

import re
from typing import Annotated

from pydantic import AfterValidator

from store.errors import unknown

#: The ciphers of the published study, by the names that `speed` has for them.
PROPOSALS = {
    "aes-256-cbc": "aes256-sha1",
    "aes-256-gcm": "aes256gcm16",
    "chacha20-poly1305": "chacha20poly1305",
}
IKE = "aes256-sha1-ecp256"

_BLOCK_CIPHER = re.compile(
    r"(aes|camellia|serpent|twofish|blowfish|cast)(128|192|256)?(?:(ctr|gmac)|(gcm|ccm)(\d*))?"
)
#: With one key size.
_FIXED = {
    **{"null": "NULL", "des": "DES_CBC", "3des": "3DES_CBC"},
    **dict.fromkeys(["chacha20poly1305", "chacha20poly1305compat"], "CHACHA20_POLY1305"),
}
_INTEGRITY = {
    **{"sha": "HMAC_SHA1_96", "sha1": "HMAC_SHA1_96", "sha1_160": "HMAC_SHA1_160"},
    **{"md5": "HMAC_MD5_96", "md5_128": "HMAC_MD5_128"},
    **{"aesxcbc": "AES_XCBC_96", "aescmac": "AES_CMAC_96", "camelliaxcbc": "CAMELLIA_XCBC_96"},
    **{f"sha{v}256_96": "HMAC_SHA2_256_96" for v in ("", "2_")},
    **{f"sha{v}{n}": f"HMAC_SHA2_{n}_{n // 2}" for v in ("", "2_") for n in (256, 384, 512)},
}


def written(name: str) -> str:
    """As swanctl.conf takes it."""
    return PROPOSALS.get(name, name)


def asked(name: str) -> str:
    """The algorithms of a proposal, in the words of `negotiated`."""
    words = written(name).split("-")
    ciphers, macs = _ciphers(words), [_INTEGRITY[word] for word in words if word in _INTEGRITY]
    authenticated = re.search("GCM|CCM|GMAC|POLY", ciphers[0])
    return " ".join([*ciphers, *([] if authenticated else macs), *["ESN"] * ("esn" in words)])


def negotiated(sa: dict[str, str]) -> str:
    """Of an SA as swanctl lists it."""
    size = "" if sa.get("encr-alg") in _FIXED.values() else sa.get("encr-keysize")
    extended = "ESN" if sa.get("esn") == "1" else ""
    return " ".join(filter(None, [sa.get("encr-alg"), size, sa.get("integ-alg"), extended]))


def _ciphers(words: list[str]) -> list[str]:
    found = [_FIXED[word] for word in words if word in _FIXED]
    for cipher in filter(None, map(_BLOCK_CIPHER.fullmatch, words)):
        family, bits, plain, tagged, tag = cipher.groups()
        name = f"{family}_{plain or tagged or 'cbc'}".upper()
        if tagged:  # A tag's size is given in bytes or in bits.
            name += f"_{int(tag) // 8 if int(tag or 0) > 16 else tag or 16}"
        found.append(f"{name.replace('AES_GMAC', 'NULL_AUTH_AES_GMAC')} {bits or 128}")
    return found


def _single(name: str) -> str:
    """With a choice of algorithms in it, a row's label would not say what was measured."""
    words = written(name).split("-")
    if not all(re.fullmatch(r"(?!\d+$)[a-z0-9_]+", word) for word in words) or not _ciphers(words):
        known = unknown("cipher", name, ["plaintext", *PROPOSALS])
        raise ValueError(f"{known}, or one strongSwan proposal such as aes128gcm16")
    macs = [word for word in words if word in _INTEGRITY]
    if len(_ciphers(words)) > 1 or len(macs) > 1 or {"esn", "noesn"} <= set(words):
        raise ValueError(f"{name} leaves a choice of algorithms: list one proposal for each")
    return name


Proposal = Annotated[str, AfterValidator(_single)]
Cipher = Annotated[str, AfterValidator(lambda name: name if name == "plaintext" else _single(name))]
