"""The rules that name a limit.

They are tried in order, and each needs evidence of its own. Where none has that, the limit is
`unknown`, since a wrong name is worse than none.
"""

import math
from collections.abc import Iterator

from experiments.tools.limits import load
from experiments.tools.limits.load import CROWDED, FULL, SPARE, HostLoad, TrialLoad
from store import limit as names
from store.limit import Limit

#: The kernel counts in hundredths of a second, which is too coarse for a shorter load.
_MIN_WINDOW_S = 0.3
#: A rate within these shares of the offered one is the offered one.
FULLY_SERVED_SHARES = (0.98, 1.05)
#: A link that is used to this share is the limit even beside a busy client.
_SURELY_FULL_LINK = 0.9
#: With more drops and retransmissions than this, loss may be what holds a rate down.
_MAX_LOST_SHARE = 0.02
#: The factors and parameters that say how many requests a closed loop keeps under way.
_CONCURRENCY = ("connections", "concurrency", "window")
#: strongSwan's daemon is busy under load only where it encrypts the packets itself.
_USER_SPACE_ESP = (
    "That is IPsec in user space. A kernel with ESP is faster, and can use more cores."
)


def limits(trial: TrialLoad) -> Iterator[Limit]:
    """Yield the limits for which there is evidence, the surest first. The last is `unknown`."""
    yield from _offered_load(trial)
    if min(host.span_s for host in trial.hosts) < _MIN_WINDOW_S:
        yield Limit(names.UNKNOWN, "The load was too short for the kernel’s counters to show.")
    for host in trial.with_part("serves"):
        for found in _cores(trial, host):
            yield _unless_ambiguous(trial, host, found)
    if trial.gave_out:
        yield reported_by_reader(trial)
    yield from _link(trial, _SURELY_FULL_LINK)
    yield from _forwarding_card(trial)
    for host in trial.with_part("serves"):
        yield from _crowded_out(trial, host)
    if trial.device_peak < FULL:
        for client in trial.with_part("sends"):
            yield from _client(trial, client)
    yield from _link(trial, FULL - 0.05)
    yield from _waiting(trial)
    yield _unexplained(trial)


def _offered_load(trial: TrialLoad) -> Iterator[Limit]:
    offered = trial.levels.get("rate")
    shares = [row.value for row in trial.rows if row.metric == "throughput_ratio"]
    if not shares and isinstance(offered, int | float) and offered > 0:
        rates = (row for row in trial.rows if row.unit.endswith("/s"))
        shares = [row.value / offered for row in rates if not row.metric.startswith("sent")]
    low, high = FULLY_SERVED_SHARES
    if any(low <= share <= high for share in shares) and trial.metrics.get("loss", 0) <= 1 - low:
        evidence = "The device served all that it was offered. Offer more, or search its capacity."
        yield Limit(names.OFFERED_LOAD, evidence, at_least=True)


def _cores(trial: TrialLoad, host: HostLoad) -> Iterator[Limit]:
    """Yield the limits that a serving host's own full cores or threads show."""
    name, cores, cpu, thread = host.name, host.cores, host.full_cpu, host.busiest_thread
    is_own = host.foreign_cores < CROWDED
    share = host.busy_cores / cores
    if share >= FULL and host.foreign_cores < (1 - FULL) * cores:
        use = f", mostly in {load.chief_use(cpu)}" if cpu else ""
        what = f"All {cores} cores of {name} were" if cores > 1 else f"The only core of {name} was"
        # A load that ran on the device has ended, and softirq time falls on whatever thread runs.
        is_telling = trial.with_part("sends") and not (cpu and load.is_kernel_bound(cpu))
        program = f", with {thread.program} as its busiest program" if thread and is_telling else ""
        remedy = "It takes more cores, or cheaper work, to go faster."
        if thread and thread.program.startswith("charon"):
            remedy = _USER_SPACE_ESP
        evidence = f"{what} {min(share, 1):.0%} busy{use}{program}. {remedy}"
        yield Limit(names.ALL_CORES if cores > 1 else names.ONE_CORE, evidence)

    idle = round(cores - host.busy_cores)
    rest = f", and {idle} of {cores} {'was' if idle == 1 else 'were'} idle" if idle > 0 else ""
    remedy = "Add tunnels." if "tunnels" in trial.levels else "Add workers."
    if cpu and load.is_kernel_bound(cpu):
        remedy = (
            "Add tunnels." if "tunnels" in trial.levels else "Spread the flows over more queues."
        )
        evidence = f"One core of {name} was {host.busy(cpu):.0%} busy, mostly in softirq{rest}."
    elif thread and load.running(thread) >= FULL:
        busy = f"{load.running(thread):.0%} busy"
        evidence = f"One thread of {thread.program} kept a core of {name} {busy}{rest}."
        if thread.program.startswith("charon"):
            remedy = _USER_SPACE_ESP
    elif not trial.with_part("sends") and FULL <= (each := _per_worker(trial, host)) <= 1 / FULL:
        evidence = f"Each process kept one core of {name} {min(each, 1):.0%} busy{rest}."
        remedy = "Add processes."
    elif cpu and is_own:
        busy = f"{host.busy(cpu):.0%} busy, mostly in {load.chief_use(cpu)}"
        evidence = f"One core of {name} was {busy}{rest}."
    else:
        return
    yield Limit(names.ONE_CORE, f"{evidence} {remedy}" if cores > 1 else evidence)


def _per_worker(trial: TrialLoad, host: HostLoad) -> float:
    """Return how busy each process of a load on the device was. They have ended, and cannot be asked."""
    return host.own_cores / (trial.workers or 1)


def _unless_ambiguous(trial: TrialLoad, host: HostLoad, found: Limit) -> Limit:
    """Return `unknown` where a busy core may only have been waiting."""
    if trial.accelerator:
        return Limit(
            names.UNKNOWN,
            f"A core of {host.name} was full, but a driver that polls keeps a core busy while it "
            f"waits for {trial.accelerator}. Measure with profile=true to tell the two apart.",
        )
    if trial.gave_out:
        return Limit(
            names.UNKNOWN, f"A core of {host.name} was full, and {trial.gave_out} gave out."
        )
    return found


def reported_by_reader(trial: TrialLoad) -> Limit:
    """Return the limit of a trial whose reader has found that the generator or the link gave out."""
    if "link" in trial.gave_out:
        return Limit(names.LINK, "The link could not carry the load. Use a faster one.", True)
    evidence = f"{trial.gave_out.capitalize()} could not keep up. {_client_remedy(trial)}"
    return Limit(names.CLIENT, evidence, at_least=True)


def _link(trial: TrialLoad, threshold: float) -> Iterator[Limit]:
    host = max(trial.hosts, key=lambda each: each.link_share)
    # A link that seems to carry more than its rate is virtual, and its rate says nothing.
    if threshold <= host.link_share <= 1 / FULL:
        rate = f"{(host.usage.link_bit_s or 0) / 1e6:,g} Mbit/s"
        used = f"{min(host.link_share, 1):.0%} of its {rate}"
        yield Limit(names.LINK, f"The link of {host.name} carried {used}. Use a faster link.", True)


def _forwarding_card(trial: TrialLoad) -> Iterator[Limit]:
    """In the host placement, the server's traffic may cross the card's cores."""
    for card in trial.with_part("forwards"):
        cpu = card.full_cpu
        if card.usage.role == "nic" and cpu and load.is_kernel_bound(cpu):
            evidence = (
                f"The card in front of the server had a core {card.busy(cpu):.0%} busy with "
                "forwarding. Let its hardware forward the server’s traffic."
            )
            yield Limit(names.LINK, evidence, at_least=True)


def _crowded_out(trial: TrialLoad, host: HostLoad) -> Iterator[Limit]:
    thread = host.neediest_thread
    starved = thread and load.waiting(thread) >= CROWDED
    # A load on the device itself has ended, so its threads cannot show their wait.
    no_core_left = not trial.with_part("sends") and host.busy_cores >= FULL * host.cores
    if (starved or no_core_left) and host.foreign_cores >= CROWDED * min(host.cores, 2):
        evidence = (
            f"Other programs, or the hypervisor, took {host.foreign_cores / host.cores:.0%} of the "
            f"CPU time of {host.name}. Stop them, and measure again."
        )
        yield Limit(names.UNKNOWN, evidence, at_least=True)


def _client(trial: TrialLoad, client: HostLoad) -> Iterator[Limit]:
    thread, cpu = client.neediest_thread, client.full_cpu
    in_demand = thread and load.demand(thread) >= FULL
    # A generator that polls is busy whoever is slow. One that may poll proves nothing either, if
    # the device can wait for an accelerator without being busy itself.
    works = client.polls is False or (client.polls is None and not trial.accelerator)
    # Its threads may also wait for each other, which is no sign of a slow client.
    starved = thread and load.waiting(thread) >= 0.5 and client.own_cores < 0.5 * client.cores
    if thread and starved and (works or not trial.accelerator):
        sign = f"{thread.program} waited for a CPU of {client.name} {load.waiting(thread):.0%} of the time"
    elif thread and in_demand and works and load.running(thread) >= FULL:
        sign = f"{thread.program} kept a core of {client.name} {load.running(thread):.0%} busy"
    elif (
        cpu
        and (works or load.is_kernel_bound(cpu))
        and (in_demand or client.foreign_cores < CROWDED)
    ):
        sign = f"a core of {client.name} was {client.busy(cpu):.0%} busy"
    else:
        return
    serving = trial.with_part("serves")
    spare = (
        f"No core of {serving[0].name} was over {trial.device_peak:.0%} busy, while "
        if serving
        else ""
    )
    evidence = f"{spare}{sign}" if spare else sign[0].upper() + sign[1:]
    yield Limit(names.CLIENT, f"{evidence}. {_client_remedy(trial)}", at_least=True)


def _client_remedy(trial: TrialLoad) -> str:
    """Return how many cores like today's it would take to fill the device, if that can be told."""
    clients, serving = trial.with_part("sends"), trial.with_part("serves")
    if not clients or not serving or serving[0].busy_cores < 0.02:
        return "Add clients, or give them more cores."
    device = serving[0]
    to_fill = min(trial.workers or device.cores, device.cores)
    at_work = max(1.0, sum(client.busy_cores for client in clients))
    needed = max(2, math.ceil(at_work * to_fill / device.busy_cores))
    have = sum(client.cores for client in clients)
    if needed <= have:
        return f"Spread the load over about {needed} of the clients’ {have} cores."
    return f"Saturating the device takes about {needed} client cores, and you have {have}. Add `clients`."


def _waiting(trial: TrialLoad) -> Iterator[Limit]:
    """Yield the limits of a trial in which no core was full and no packet was lost."""
    serving, clients = trial.with_part("serves"), trial.with_part("sends")
    busy_client = any(client.peak >= FULL and not client.polls for client in clients)
    if not serving or busy_client or any(each.lost_share > _MAX_LOST_SHARE for each in trial.hosts):
        return
    name, under_way = serving[0].name, trial.count(*_CONCURRENCY)
    if clients and under_way and under_way <= (trial.workers or 1) and not _is_paced(trial):
        few = "one connection" if under_way == 1 else f"only {under_way} connections"
        evidence = f"With {few}, {name} and the client took turns, and no core was full."
        yield Limit(names.ROUND_TRIP, f"{evidence} Add connections.")
    busy = trial.device_peak if clients else _per_worker(trial, serving[0])
    if trial.accelerator and busy < SPARE:
        evidence = (
            f"No core of {name} was over {busy:.0%} busy, as it waited for {trial.accelerator}."
        )
        one_at_a_time = (trial.workers or 1) == 1 and not trial.levels.get("async_jobs")
        remedy = " It was given one operation at a time: add workers or asynchronous jobs."
        yield Limit(names.ACCELERATOR, evidence + remedy if one_at_a_time else evidence)


def _is_paced(trial: TrialLoad) -> bool:
    """Return whether the load had a set rate, or by Little's law left its connections unused."""
    metrics, under_way = trial.metrics, trial.count(*_CONCURRENCY) or 0
    rate = max((row.value for row in trial.rows if row.unit in ("req/s", "op/s")), default=None)
    time_s = metrics.get("request_time", metrics.get("latency_mean"))
    unused = rate is not None and time_s is not None and rate * time_s < under_way / 2
    return bool(trial.levels.get("rate")) or unused


def _unexplained(trial: TrialLoad) -> Limit:
    """Return `unknown`. A device whose cores had room, and that lost nothing, can do more."""
    serving, clients = trial.with_part("serves"), trial.with_part("sends")
    if not serving:
        return Limit(names.UNKNOWN, "The device is external, so its counters cannot be read.")
    device = serving[0]
    thread = device.neediest_thread
    if thread and load.waiting(thread) >= CROWDED:
        waited = f"{thread.program} waited for a CPU {load.waiting(thread):.0%} of the time"
        if device.usage.shared:
            return Limit(names.UNKNOWN, f"The client shares the cores of {device.name}: {waited}.")
        return Limit(names.UNKNOWN, f"On {device.name}, {waited}. Look for a CPU quota.")
    busy = trial.device_peak if clients else min(1, _per_worker(trial, device))
    is_range = clients and device.least_peak < FULL <= busy
    share = f"{device.least_peak:.0%} to {busy:.0%}" if is_range else f"at most {busy:.0%}"
    evidence = f"Nothing was clearly full. The busiest core of {device.name} was {share} busy"
    lossy = max(trial.hosts, key=lambda each: each.lost_share)
    if lossy.lost_share > _MAX_LOST_SHARE:
        evidence += f", and {lossy.name} dropped or resent {lossy.lost_share:.1%} of its packets"
    in_hardware = trial.accelerator or trial.levels.get("offload") not in (None, "none")
    drops = any(host.usage.drops > _MAX_LOST_SHARE * host.usage.packets for host in serving)
    if clients and busy < SPARE and not in_hardware and not drops:
        return Limit(names.UNKNOWN, f"{evidence}. Add connections, and check the path.", True)
    return Limit(names.UNKNOWN, f"{evidence}.")
