"""Reads what wrk measured and what it cost, and checks by logs and counters which mode did it."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any

from pydantic import Field

from experiments.reading import Description, Goal, Modes, Reading, device_cpu, failed
from experiments.tools import grades
from experiments.tools.energy import read as energy
from experiments.tools.factors import Bytes, Count, describe_factors, factor
from experiments.tools.nginx import read as nginx
from experiments.tools.openssl import read as openssl
from experiments.tools.openssl.algorithms import Cipher, Version
from experiments.tools.wrk import read as wrk
from parsers import ParseError
from store.records import Record, Row

#: The modes that need no hardware.
USERSPACE, SOFTWARE_KTLS = "userspace", "software-ktls"
CURVE = "X25519"

#: The card must have encrypted this share of what the client received.
_MIN_SHARE_ON_CARD = 0.9
#: Its driver may hand this share back to the CPU.
_MAX_FALLBACK_SHARE = 0.01
#: The most bytes in each unit that a card may count in. Records need not be full.
_MAX_BYTES_PER_UNIT = {"bytes": 1, "records": 16384}
_ENERGY_UNITS = {"energy": "J", "energy_per_gb": "J", "power": "W"}


class Factors:
    mode: str = factor(
        "`userspace`, `software-ktls`, a key of the profile's `tls_offload`, or `all` of them.",
        default="all",
        tunable=True,
    )
    containers: Annotated[int, Field(ge=0, le=200)] = factor(
        "How many containers serve behind a load balancer. 0 is bare metal.", default=0
    )
    connections: Count = factor("How many connections stay open for the whole trial.")
    size: Bytes = factor("The file's bytes.", default=1 << 20)
    tls: Version = factor("The TLS version.", default="1.2")
    workers: Count = factor(
        "The number of workers in the NGINX that the client connects to.", default=1, tunable=True
    )
    # The default is also the cipher in the study's containers.
    cipher: Cipher = factor(
        "The cipher for the data. The default is the only one that every mode of hardware offload "
        "supports.",
        default="aes-128-gcm",
        earlier="aes-128-gcm",
        phrase="with {}",
    )
    threads: Count | None = factor(
        "The number of wrk's threads. The default is the largest number that divides "
        "`connections` evenly, up to the client's number of cores.",
        default=None,
        earlier=None,
        phrase="from {} threads of wrk",
    )


DESCRIPTION = Description(
    title="Kernel TLS",
    method=(
        "NGINX serves one file, and wrk downloads it over connections that stay open. The "
        "kernel's and the card's counters prove whether user space, the kernel or the card "
        "encrypted the records. CPU time is the whole device's."
    ),
    method_where={
        "containers > 0": (
            "With containers, NGINX passes the requests in turn to as many podman containers, "
            "each with its own NGINX in the same mode."
        ),
        "unit == 'J'": ("Energy is read from RAPL or a meter."),
    },
    **describe_factors(Factors),
    labels=(wrk.LABEL, "setup"),
    apart={wrk.LABEL: wrk.LATENCIES},
    goals=(Goal("latency", "latency_mean"), Goal("throughput", "throughput")),
    axis="connections",
    modes=Modes("mode", (USERSPACE, SOFTWARE_KTLS), "TLS in user space"),
    group="companion",
    position=21,
)

review = wrk.review


def read(record: Record) -> Reading:
    point: dict[str, Any] = {**record.factors, **record.parameters}
    connections, containers = point["connections"], point["containers"]
    client = wrk.read(record, float(point["timeout_s"]), connections)
    costs = _read_costs(record, client)

    def log_problems(groups: list[nginx.RequestGroup]) -> tuple[str, ...]:
        return nginx.log_problems(
            groups,
            replies=client.replies,
            size=point["size"],
            tls=point["tls"],
            curve=CURVE,
            cipher=point["cipher"],
        )

    front = nginx.read(record)
    back = nginx.read(record, "containers") if containers else []
    served = _sessions(front)
    problems = [
        *client.problems,
        *client.shortfall,
        *log_problems(front),
        *failed((served == connections, f"{served} connections were served, not {connections}")),
        *_mode_problems(record, served, _sessions(back), client.received_bytes),
        *openssl.accelerator_problems(record),
    ]
    if containers:
        problems += _container_problems(record, containers)
        problems += [f"in the containers, {problem}" for problem in log_problems(back)]

    request_time = wrk.request_time(connections, client.replies, client.duration_s)
    grade = _grade(record, client.received_bytes)
    rows = tuple(replace(row, proof=grade) for row in (*client.rows, request_time, *costs.rows))
    labels = {wrk.LABEL: client.latency_kind}
    return Reading(rows, tuple(problems), labels, costs.gaps, client.warnings)


def _read_costs(record: Record, client: wrk.WrkReport) -> Reading:
    """Return the device's CPU time and energy, in all and for each gigabyte."""
    gigabytes = client.received_bytes / 1e9
    cpu = device_cpu(record)
    if cpu is None:
        raise KeyError("cpu")
    cpu_row = Row("cpu_time_per_gb", cpu["busy_s"] / gigabytes, "s")
    try:
        joules, window_s = energy.device_energy(record)
        energy.require_window(window_s, client.duration_s)
    except energy.NoEnergy as error:
        return Reading((cpu_row,), gaps=error.gaps(_ENERGY_UNITS))
    values = {"energy": joules, "energy_per_gb": joules / gigabytes, "power": joules / window_s}
    return Reading((cpu_row, *(Row(name, values[name], _ENERGY_UNITS[name]) for name in values)))


def _sessions(groups: list[nginx.RequestGroup]) -> int:
    return sum(group.count for group in groups if group.had_handshake)


def _container_problems(record: Record, count: int) -> tuple[str, ...]:
    running = len(set(record.steps["containers-running"].stdout.splitlines()))
    requests = record.steps["containers-served"].stdout.split()
    serving = sum(each != "0" for each in requests)
    return failed(
        (running == count, f"podman ran {running} containers, not {count}"),
        (serving == count, f"only {serving} of {count} containers served a request"),
    )


def _mode_problems(record: Record, front: int, back: int, received_bytes: float) -> tuple[str, ...]:
    """Check by the kernel's and the card's counters that the trial ran in the mode of its label.

    `front` and `back` are how many TLS sessions served the client, and the balancer.
    """
    mode, offload = str(record.factors["mode"]), record.evidence["mode"]["offload"]
    # The kernel counts each warm-up's session too, which must not stand in for one of the load's.
    front += int(record.evidence.get("warm_ups", 0))
    active_before, before = _kernel_state(record, "before")
    active_after, after = _kernel_state(record, "after")
    software = after.get("TlsTxSw", 0) - before.get("TlsTxSw", 0)
    device = after.get("TlsTxDevice", 0) - before.get("TlsTxDevice", 0)
    counted = f"the kernel counted {software} in software and {device} on the device"
    rivals = sorted((active_before | active_after) & set(record.evidence["mode"]["rivals"]))
    problems = failed((not rivals, f"the mode {', '.join(rivals)} was on in a trial of {mode}"))

    if mode == USERSPACE:
        return problems + failed((not software and not device, f"kTLS was used: {counted}"))
    sessions = offload["sessions"] if offload else "software"
    if sessions == "software":
        problem = f"software kTLS was not used: of {front + back} sessions, {counted}"
        if device:
            problem += ". The port took the offload unasked: turn its tls-hw-tx-offload off"
        elif not software:
            problem += ". Is NGINX's OpenSSL built with enable-ktls?"
        problems += failed((software >= front + back and not device, problem))
    elif sessions == "device":
        # Sessions between the balancer and the containers never reach the card.
        problem = f"the device's kTLS was not used: of the client's {front} sessions, {counted}"
        problems += failed((device >= front, problem))
    if offload:
        stayed_on = mode in active_before & active_after
        problems += failed((stayed_on, f"the mode {mode} was not on throughout"))
        problems += _card_problems(record, mode, offload, received_bytes)
    return problems


def _kernel_state(record: Record, when: str) -> tuple[set[str], dict[str, int]]:
    """Return the modes that were on `before` or `after` the load, and /proc/net/tls_stat."""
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


def _card_counts(record: Record, offload: Mapping[str, Any]) -> tuple[int | None, int | None]:
    """Return how much the card encrypted, and how much its driver handed back to the CPU."""
    handed_back = grades.counter_growth(record, "fallbacks") if offload["fallbacks"] else 0
    return grades.counter_growth(record, "card"), handed_back


def _card_problems(
    record: Record, mode: str, offload: Mapping[str, Any], received_bytes: float
) -> tuple[str, ...]:
    done, handed_back = _card_counts(record, offload)
    if done is None or handed_back is None:
        return (f"a counter of the mode {mode} gave no number",)
    unit = offload["counts"]
    return failed(
        (
            done * _MAX_BYTES_PER_UNIT[unit] >= _MIN_SHARE_ON_CARD * received_bytes,
            f"the card encrypted {done} {unit}, too few for the {received_bytes:.0f} bytes received",
        ),
        (
            handed_back <= _MAX_FALLBACK_SHARE * max(done, 0),
            f"the card's driver handed {handed_back} of {done} {unit} back to the CPU",
        ),
    )


def _grade(record: Record, received_bytes: float) -> str:
    """Return the grade of a hardware mode's proof, or "" for software."""
    offload = record.evidence["mode"]["offload"]
    if not offload:
        return ""
    done, handed_back = _card_counts(record, offload)
    on_card = (done or 0) - (handed_back or 0)
    return grades.grade(on_card * _MAX_BYTES_PER_UNIT[offload["counts"]] / received_bytes)
