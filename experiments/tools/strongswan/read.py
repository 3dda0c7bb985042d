"""Checks that a trial's traffic went through the tunnels as asked or, in plaintext, through none.

With kernel ESP it also checks who encrypted: the card as far as asked, and otherwise the CPU.
"""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from experiments.reading import Reading, failed
from experiments.tools import grades
from experiments.tools.openssl import read as openssl
from experiments.tools.strongswan import associations
from experiments.tools.strongswan.associations import Listing, SecurityAssociation
from experiments.tools.strongswan.paths import gateway_problems, link_problems
from experiments.tools.tunnels import read as tunnels
from experiments.tools.tunnels.read import Traffic
from store.caveat import Caveat
from store.records import Record

#: Words in the names of the kernel's drivers that compute on the CPU: x86, Arm, and any.
_CPU_DRIVER = re.compile(
    r"aesni|vaes|avx|sse|simd|clmul|[-_]ni\b|x86|[-_]ce\b|neon|arm|[-_]asm|generic|[-_]lib\b"
    r"|fixed-time|null"
)
#: And of those for the accelerators of Intel, Chelsio, Marvell, NXP, AMD, Broadcom and HiSilicon.
_ACCELERATOR_DRIVER = re.compile(r"qat|chcr|cpt_|n5_|safexcel|caam|ccp|iproc|hisi_sec")
#: An SA counts what it carries. A card may also count ESP's and the link's headers and padding.
_MAX_HEADERS_B = 128
#: Losing more than this share of its packets slows a TCP flow.
_MAX_LATE_SHARE = 1e-4
#: The interfaces that spread tunnels between one pair of addresses over the cores. mlx5 hashes the
#: SPI, and a veth leaves each packet on the core that sent it.
_SPREADS_BY_ITSELF = r"^driver: mlx5|^\s+veth\b"


def read(record: Record) -> Reading:
    """Return the measurements of a trial in any placement, with the problems of its proof."""
    # Where the point names what the tunnel was asked for, its label is what counts.
    asked = {"tunnels": 1, **record.evidence["tunnel"]}
    asked |= {name: level for name, level in record.factors.items() if level}
    if asked["cipher"] == "plaintext":
        traffic = tunnels.read(record)
        reading = traffic.reading.with_problems(
            *link_problems(record, traffic, "client", faces_server=True),
            *link_problems(record, traffic, "device", faces_server=False),
        )
    else:
        traffic, reading = _read_tunnel(record, asked)
    if record.placement == "split":
        return reading.with_problems(*gateway_problems(record, traffic))
    return reading


def _read_tunnel(record: Record, asked: Mapping[str, Any]) -> tuple[Traffic, Reading]:
    client, device = (associations.listing(record, f"{end}-sa") for end in ("client", "device"))
    before_flow = Listing((), ())
    if "ping" in record.steps:
        before_flow = associations.listing(record, "client-sa-pinged")
    encrypted_bytes = None
    if client.installed:
        encrypted_bytes = client.counted("bytes-out") - before_flow.counted("bytes-out")
    traffic = tunnels.read(record, encrypted_bytes)

    count, installed = asked["tunnels"], min(client.installed, device.installed)
    if not installed or before_flow.installed < len(before_flow.children):
        problems: tuple[str, ...] = ("the tunnel was not up throughout: no child SA is INSTALLED",)
    elif not count == installed == len(client.children) == len(device.children):
        found = f"{client.installed} on the client's side and {device.installed} on the device's"
        problems = (f"of {count} child SAs, there are INSTALLED {found}",)
    else:
        problems = (
            *associations.algorithm_problems(asked["cipher"], asked["ike"], client, device),
            *associations.traffic_problems(traffic, before_flow, client, device),
            *_offload_problems(record, asked["offload"], count),
        )
    caveats = replay_caveats(record, device.totals) + _spread_caveats(record, asked, device)
    reading = traffic.reading.with_problems(*problems)
    reading = replace(reading, warnings=reading.warnings + caveats)
    if record.evidence["esp"] == "kernel":
        return traffic, with_grade(record, reading, asked["offload"], device.totals)
    return traffic, reading.with_problems(*openssl.accelerator_problems(record))


def _spread_caveats(
    record: Record, asked: Mapping[str, Any], device: Listing
) -> tuple[Caveat, ...]:
    """Return a caveat if several tunnels could not spread over the device's cores."""
    if asked["tunnels"] == 1 or asked["cores"] == 1:
        return ()
    interface = record.steps["interface"].stdout if "interface" in record.steps else ""
    have_own_addresses = len({sa["remote-host"] for sa in device.ike}) == len(device.ike)
    if record.evidence["esp"] == "userspace":
        message = "User-space ESP decrypts in one thread, however many tunnels there are."
        remedy = "Boot the device with a kernel that has ESP."
    elif not (have_own_addresses or re.search(_SPREADS_BY_ITSELF, interface, re.MULTILINE)):
        message = (
            "A router lies between the client and the device, so the tunnels share their outer "
            "addresses. The device's port may give all of them to one core."
        )
        remedy = "Put the client on the device's network."
    else:
        return ()
    return (Caveat("one-queue", message, ("throughput",), remedy),)


def _offload_problems(record: Record, mode: str, count: int) -> tuple[str, ...]:
    if record.evidence["esp"] == "kernel":
        return kernel_problems(record, mode, count)
    return failed((mode == "none", "user-space ESP cannot be offloaded"))


def kernel_problems(record: Record, mode: str, count: int = 1) -> tuple[str, ...]:
    """Check that the device's kernel held `count` tunnels in this mode, and the card was used."""
    state = record.steps["device-xfrm"].stdout
    offloads = re.findall(r"offload parameters: .*?dir (in|out)(?: mode (\w+))?", state)
    # Before there was packet offload, ip named no mode.
    modes = Counter((direction, named or "crypto") for direction, named in offloads)
    wanted = {} if mode == "none" else {("in", mode): count, ("out", mode): count}
    found = ", ".join(_offloads_in_words(modes, direction, count) for direction in ("in", "out"))
    sa_count = len(re.findall(r"^src ", state, re.MULTILINE))
    problems = failed(
        (sa_count == 2 * count, "the device's kernel does not hold the two SAs of each tunnel"),
        (modes == wanted, f"the SAs' offload was {found}, not {mode} both ways"),
    )
    accelerated = [name for name in _drivers_in_use(state) if _ACCELERATOR_DRIVER.search(name)]
    if mode == "none" and accelerated:
        problems += (
            "with no offload asked, the kernel gave ESP to an accelerator's driver, "
            f"{accelerated[0]}. Unload its module to measure software",
        )
    module = re.search(r"^/sys/module/(\w+)", state, re.MULTILINE)
    if mode == "none" and module and not record.evidence["esp_batching"]:
        problems += (
            f"the module {module[1]}, which speeds up software ESP, was loaded during the run. "
            f"Unload it with `sudo rmmod {module[1]}`",
        )
    if "offload-before" not in record.steps:
        return problems
    growth = grades.counter_growth(record, "offload")
    if growth is None:
        return (*problems, "the profile's offload counter did not print one number")
    return problems + failed((growth > 0, "the profile's offload counter did not grow"))


def _offloads_in_words(modes: Mapping[tuple[str, str], int], direction: str, count: int) -> str:
    """Return how `count` SAs of one direction were offloaded, such as `crypto for 3 of 8 in`."""
    words = [
        mode if sas == count else f"{mode} for {sas} of {count}"
        for (way, mode), sas in modes.items()
        if way == direction
    ]
    return f"{' and '.join(words) or 'none'} {direction}"


def with_grade(record: Record, reading: Reading, mode: str, sa: SecurityAssociation) -> Reading:
    """Return a reading of kernel ESP with its grade of proof and caveats. `sa` is the device's."""
    if mode == "none":
        return replace(reading, warnings=reading.warnings + _software_caveats(record))
    share = _counted_share(record, sa)
    rows = tuple(replace(row, proof=grades.grade(share)) for row in reading.rows)
    if share is None or not grades.falls_short(share):
        return replace(reading, rows=rows)
    caveat = Caveat("offload", f"The card counted only {share:.0%} of the tunnel's traffic.")
    return replace(reading, rows=rows, warnings=(*reading.warnings, caveat))


def replay_caveats(record: Record, sa: SecurityAssociation) -> tuple[Caveat, ...]:
    """Return a caveat if a kernel dropped packets that others had overtaken. `sa` is the device's."""
    listing = "".join(step.stdout for name, step in record.steps.items() if "-xfrm" in name)
    late = sum(map(int, re.findall(r"replay-window (\d+) replay \d+ failed", listing)))
    if late <= _MAX_LATE_SHARE * _carried(sa, "packets"):
        return ()
    message = f"The tunnel dropped {late:,} packets that arrived too late for its replay window."
    remedy = "Several CPUs or queues reorder a tunnel's packets, so try `streams: 1`."
    return (Caveat("replay-window", message, remedy=remedy),)


def _carried(sa: SecurityAssociation, unit: str) -> int:
    """Return the `bytes` or `packets` that an SA counted, both ways."""
    return int(sa.get(f"{unit}-in", 0)) + int(sa.get(f"{unit}-out", 0))


def _drivers_in_use(listing: str) -> list[str]:
    """Return the drivers that SAs use. The kernel takes the one of highest priority, of any kind."""
    listed = re.findall(r"^driver +: (\S+)$.*?^refcnt +: (\d+)$", listing, re.MULTILINE | re.DOTALL)
    # What no SA uses is held once, by the list itself. Modes, such as gcm(...), wrap the drivers.
    used = [driver for driver, users in listed if int(users) > 1]
    return sorted({name for each in used for name in re.findall(r"([\w-]+)[,)]", each)})


def _software_caveats(record: Record) -> tuple[Caveat, ...]:
    """Return a caveat unless the kernel is seen to have encrypted on the CPU."""
    drivers = _drivers_in_use(record.steps["device-xfrm"].stdout)
    others = ", ".join(name for name in drivers if not _CPU_DRIVER.search(name))
    messages = failed(
        (drivers, "The trial does not show which of the kernel's drivers encrypted."),
        (not others, f"The kernel encrypted with {others}, which may be an accelerator's driver."),
    )
    return tuple(Caveat("software", message) for message in messages)


def _counted_share(record: Record, sa: SecurityAssociation) -> float | None:
    """Return how much of the SAs' traffic the card counted, if the profile says what it counts."""
    unit, growth = record.evidence.get("offload_counts"), grades.counter_growth(record, "offload")
    if growth is None or not unit:
        return None
    work = _carried(sa, unit)
    if not work:
        return None
    headers_b = _MAX_HEADERS_B * _carried(sa, "packets") if unit == "bytes" else 0
    return (growth if growth < work else max(work, growth - headers_b)) / work
