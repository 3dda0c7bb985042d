"""Did a trial run in the TLS mode that its label names? The kernel's and the card's counters tell."""

from collections.abc import Mapping
from typing import Any

from experiments.reading import failed
from experiments.tools import grades
from parsers import ParseError
from store.records import Record

USERSPACE, KERNEL = "userspace", "software-ktls"
#: The card must have encrypted this share of what the client received, and may hand back that one.
LEAST_ON_CARD = 0.9
MOST_FALLBACKS = 0.01
_BYTES_AT_MOST = {"bytes": 1, "records": 16384}


def problems(record: Record, *, front: int, back: int, received_bytes: float) -> tuple[str, ...]:
    """`front` and `back` are how many TLS sessions served the client, and the balancer."""
    mode, asked = str(record.factors["mode"]), record.evidence["mode"]
    offload = asked["offload"]
    # The kernel counts each warm-up's session too, which must not stand in for one of the load's.
    front += int(record.evidence.get("warm_ups", 0))
    (on_before, before), (on_after, after) = (_kernel(record, at) for at in ("before", "after"))
    software, device = (after.get(n, 0) - before.get(n, 0) for n in ("TlsTxSw", "TlsTxDevice"))
    counted = f"the kernel counted {software} in software and {device} on the device"
    rivals = sorted((on_before | on_after) & set(asked["rivals"]))
    found = failed((not rivals, f"the mode {', '.join(rivals)} was on in a trial of {mode}"))

    if mode == USERSPACE:
        return found + failed((not software and not device, f"kTLS was used: {counted}"))
    sessions = offload["sessions"] if offload else "software"
    if sessions == "software":
        words = f"software kTLS was not used: of {front + back} sessions, {counted}"
        hint = "" if software or device else ". Is NGINX's OpenSSL built with enable-ktls?"
        if device:
            hint = ". The port took the offload unasked: turn its tls-hw-tx-offload off"
        found += failed((software >= front + back and not device, words + hint))
    elif sessions == "device":
        # Sessions between the balancer and the containers never reach the card.
        words = f"the device's kTLS was not used: of the client's {front} sessions, {counted}"
        found += failed((device >= front, words))
    if offload:
        found += failed((mode in on_before & on_after, f"the mode {mode} was not on throughout"))
        found += _card_problems(record, mode, offload, received_bytes)
    return found


def grade(record: Record, received_bytes: float) -> str:
    """Of a hardware mode. A count of records is only a bound, since they need not be full."""
    offload = record.evidence["mode"]["offload"]
    if not offload:
        return ""
    done = _growth(record, "card") or 0
    handed_back = (_growth(record, "fallbacks") or 0) if offload["fallbacks"] else 0
    return grades.grade((done - handed_back) * _BYTES_AT_MOST[offload["counts"]] / received_bytes)


def _kernel(record: Record, when: str) -> tuple[set[str], dict[str, int]]:
    """The modes that were on, and /proc/net/tls_stat."""
    active, counts = set(), {}
    for line in record.steps[f"kernel-{when}"].stdout.splitlines():
        match line.split():
            case ["active", name]:
                active.add(name)
            case [name, count] if count.isdecimal():
                counts[name] = int(count)
            case _:
                raise ParseError(f"not a line of /proc/net/tls_stat: {line[:80]!r}")
    return active, counts


def _card_problems(
    record: Record, mode: str, offload: Mapping[str, Any], received_bytes: float
) -> tuple[str, ...]:
    done = _growth(record, "card")
    handed_back = _growth(record, "fallbacks") if offload["fallbacks"] else 0
    if done is None or handed_back is None:
        return (f"a counter of the mode {mode} gave no number",)
    kind = offload["counts"]
    return failed(
        (
            done * _BYTES_AT_MOST[kind] >= LEAST_ON_CARD * received_bytes,
            f"the card encrypted {done} {kind}, too few for the {received_bytes:.0f} bytes received",
        ),
        (
            handed_back <= MOST_FALLBACKS * max(done, 0),
            f"the card's driver handed {handed_back} of {done} {kind} back to the CPU",
        ),
    )


def _growth(record: Record, counter: str) -> int | None:
    before, after = (record.steps[f"{counter}-{at}"].stdout.strip() for at in ("before", "after"))
    return int(after) - int(before) if before.isdecimal() and after.isdecimal() else None
