"""Sorts the samples of a profiled trial by the kind of work that the CPU was doing."""

import re
from collections import Counter
from dataclasses import dataclass
from typing import Literal, get_args

from parsers import perf
from parsers.perf import Frame, Stack
from store.records import Record

#: The `variant` of a profiled trial, and its `standing` in the table of trials.
VARIANT = "profile"
#: With a host's name, the step that holds its folded stacks.
STEP_PREFIX = "profile of "
#: The entry of the evidence that has each profiled host's `cpu_s`, and whether it is `contained`.
EVIDENCE = "profile"

Category = Literal["cipher", "copy", "network stack", "kernel", "application", "unattributed"]
CATEGORIES: tuple[Category, ...] = get_args(Category)

#: Libraries that do nothing but cryptography. Distributions strip most of their symbols.
_CRYPTO_LIBRARY = re.compile(
    r"lib(crypto|gcrypt|nettle|hogweed|sodium|mbedcrypto|IPSec_MB|freebl\w*)[-.].*|fips\.so"
)
#: OpenSSL's functions for memory, locks, look-ups, buffers and encoding, which no accelerator takes over.
_HOUSEKEEPING = re.compile(
    r"(OPENSSL|OSSL|BIO|BUF|ERR|OBJ|ASN1|X509|d2i|i2d|CRYPTO_(THREAD|atomic|get|new))_.*"
    r"|CRYPTO_(clear_|secure_)?([mz]alloc|realloc|free).*"
)
_CRYPTO_FUNCTION = re.compile(
    r"(^|[_.:])(aes(ni|bs)?\d*|vpaes|gcm|ghash|chacha\d*|poly1305|sha(1|2|3|224|256|384|512)|md5"
    r"|hmac|keccak\w*|rsaz?|bn|ecp_nistz256|p256|(x|ed|curve)25519|blake2[bs]?|skcipher|aead|[sa]hash)"
    r"($|[_.:])",
    re.IGNORECASE,
)
_COPY_FUNCTION = re.compile(
    r"_*(pi_)?(memcpy|memmove|rep_movs|copy_user|(arch_)?copy_(to|from)_(user|iter)|copy_page"
    r"|copyin|copyout|csum_partial_copy|skb_copy_bits)([_.].*)?"
)
#: The ways into the kernel's network stack, and its layers. Whatever these call is its work too.
_NETWORK_FUNCTION = re.compile(
    r"_*(tcp|udp|udpv6|ip|ip6|ipv4|ipv6|inet|inet6|icmp|sock|sk|skb|net|netif|napi|nf|nft|xfrm[46]?"
    r"|esp[46]?|tls|tun|veth|br|neigh|qdisc|dev_queue|dev_hard)_.*"
    r"|_*sys_(socket|accept4?|connect|shutdown|[gs]etsockopt|(send|recv)(to|from|m?msg))"
)
#: What runs above one of these is not the work of the function that it interrupted or put to sleep.
_BOUNDARY = re.compile(
    r"_*(do_softirq|handle_softirqs|schedule|handle_irq_event|handle_mm_fault|hrtimer_interrupt)"
    r"|(asm_)?(sysvec_\w+|exc_page_fault|common_interrupt)|el[01]h?_(64_)?(irq|interrupt)"
)


@dataclass(frozen=True)
class HostProfile:
    """The samples of one host during one load."""

    host: str
    stacks: Counter[Stack]
    #: The CPU time that the samples stand for.
    cpu_s: float
    #: The host is a container, as on the lab, so only its own processes were counted.
    contained: bool

    @property
    def samples(self) -> int:
        return self.stacks.total()

    @property
    def folded(self) -> str:
        return perf.fold(self.stacks)

    def by_category(self) -> dict[Category, Counter[str]]:
        """Return for each category the samples of each function, or of each file without symbols."""
        found: dict[Category, Counter[str]] = {name: Counter() for name in CATEGORIES}
        for stack, samples in sorted(self.stacks.items()):
            running = stack.frames[-1]
            name = running.symbol or running.file or ("kernel" if running.kernel else "unknown")
            found[category(stack)][name] += samples
        return found


def read(record: Record) -> list[HostProfile]:
    """Return the profile of each host in a record. Raise `ParseError` if its stacks are damaged."""
    return [
        HostProfile(host, perf.parse_folded(record.steps[STEP_PREFIX + host].stdout), **about)
        for host, about in record.evidence.get(EVIDENCE, {}).items()
    ]


def category(stack: Stack) -> Category:
    """Return the kind of work in a sample. One without a symbol is not put down to its caller."""
    running = stack.frames[-1]
    if _COPY_FUNCTION.fullmatch(running.symbol):
        return "copy"
    if _is_cryptography(running):
        return "cipher"
    if not running.symbol:
        return "unattributed"
    if not running.kernel:
        return "application"
    for frame in reversed(stack.frames):
        if not frame.kernel or _BOUNDARY.fullmatch(frame.symbol):
            break
        if _is_cryptography(frame):
            return "cipher"
        if _NETWORK_FUNCTION.fullmatch(frame.symbol):
            return "network stack"
    return "kernel"


def _is_cryptography(frame: Frame) -> bool:
    if _CRYPTO_LIBRARY.fullmatch(frame.file):
        return not _HOUSEKEEPING.fullmatch(frame.symbol)
    return _CRYPTO_FUNCTION.search(frame.symbol) is not None
