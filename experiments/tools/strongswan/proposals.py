"""strongSwan's proposals: which a sweep may name, and what an SA must then say of itself."""

import re
from collections.abc import Mapping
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
#: The ciphers that have only one key size, each with the name that an SA gives it.
_FIXED_KEY_CIPHERS = {
    "null": "NULL",
    "des": "DES_CBC",
    "3des": "3DES_CBC",
    "chacha20poly1305": "CHACHA20_POLY1305",
    "chacha20poly1305compat": "CHACHA20_POLY1305",
}
_MACS = {
    "md5": "HMAC_MD5_96",
    "md5_128": "HMAC_MD5_128",
    "sha": "HMAC_SHA1_96",
    "sha1": "HMAC_SHA1_96",
    "sha1_160": "HMAC_SHA1_160",
    "sha256": "HMAC_SHA2_256_128",
    "sha2_256": "HMAC_SHA2_256_128",
    "sha256_96": "HMAC_SHA2_256_96",
    "sha2_256_96": "HMAC_SHA2_256_96",
    "sha384": "HMAC_SHA2_384_192",
    "sha2_384": "HMAC_SHA2_384_192",
    "sha512": "HMAC_SHA2_512_256",
    "sha2_512": "HMAC_SHA2_512_256",
    "aesxcbc": "AES_XCBC_96",
    "aescmac": "AES_CMAC_96",
    "camelliaxcbc": "CAMELLIA_XCBC_96",
}


def for_swanctl(name: str) -> str:
    """Return a cipher's or a proposal's name as swanctl.conf takes it."""
    return PROPOSALS.get(name, name)


def algorithms_asked(name: str) -> str:
    """Return the algorithms of a proposal, in the words of `algorithms_used`."""
    words = for_swanctl(name).split("-")
    algorithms = _ciphers(words)
    if not re.search("GCM|CCM|GMAC|POLY", algorithms[0]):  # These authenticate by themselves.
        algorithms += [_MACS[word] for word in words if word in _MACS]
    if "esn" in words:
        algorithms.append("ESN")
    return " ".join(algorithms)


def algorithms_used(sa: Mapping[str, str]) -> str:
    """Return the algorithms of an SA, given its fields as swanctl lists them."""
    cipher = sa.get("encr-alg")
    key_bits = "" if cipher in _FIXED_KEY_CIPHERS.values() else sa.get("encr-keysize")
    extended = "ESN" if sa.get("esn") == "1" else ""
    return " ".join(filter(None, [cipher, key_bits, sa.get("integ-alg"), extended]))


def _ciphers(words: list[str]) -> list[str]:
    """Return the ciphers among a proposal's words, as an SA names them."""
    found = [_FIXED_KEY_CIPHERS[word] for word in words if word in _FIXED_KEY_CIPHERS]
    for cipher in filter(None, map(_BLOCK_CIPHER.fullmatch, words)):
        family, bits, plain_mode, aead_mode, tag = cipher.groups()
        name = f"{family}_{plain_mode or aead_mode or 'cbc'}".upper()
        if aead_mode:  # A tag's size is given in bytes or in bits.
            name += f"_{int(tag) // 8 if int(tag or 0) > 16 else tag or 16}"
        found.append(f"{name.replace('AES_GMAC', 'NULL_AUTH_AES_GMAC')} {bits or 128}")
    return found


def _check_proposal(name: str) -> str:
    """Refuse a proposal that leaves a choice, as a row's label would not say what was measured."""
    words = for_swanctl(name).split("-")
    if not all(re.fullmatch(r"(?!\d+$)[a-z0-9_]+", word) for word in words) or not _ciphers(words):
        known = unknown("cipher", name, ["plaintext", *PROPOSALS])
        raise ValueError(f"{known}, or one strongSwan proposal such as aes128gcm16")
    macs = [word for word in words if word in _MACS]
    if len(_ciphers(words)) > 1 or len(macs) > 1 or {"esn", "noesn"} <= set(words):
        raise ValueError(f"{name} leaves a choice of algorithms: list one proposal for each")
    return name


def _check_cipher(name: str) -> str:
    return name if name == "plaintext" else _check_proposal(name)


Proposal = Annotated[str, AfterValidator(_check_proposal)]
Cipher = Annotated[str, AfterValidator(_check_cipher)]
