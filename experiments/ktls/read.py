"""What wrk measured, what it cost, and whether the logs and counters agree on what it was."""

from dataclasses import replace

from experiments.ktls import proof
from experiments.reading import Description, Gap, Goal, Modes, Reading, failed
from experiments.tools.energy import joules
from experiments.tools.nginx import served
from experiments.tools.openssl import accelerator_checks
from experiments.tools.wrk import fetched
from store.records import Record, Row

#: The one cipher that every hardware mode has, and the one in the study's containers.
AES_BITS = 128
CURVE = "X25519"
GIGABYTE = 1e9
_ENERGY = {"energy": "J", "energy_per_gb": "J", "power": "W"}

DESCRIPTION = Description(
    title="Kernel TLS",
    method=(
        "NGINX serves one file, by default with AES-128-GCM, and wrk downloads it over connections that stay "
        "open. Records are encrypted in user space, by the kernel, or in each hardware mode of "
        "the device; the kernel's and the card's counters prove which. With containers, NGINX "
        "passes the requests in turn to as many podman containers, each with its own NGINX in "
        "the same mode. CPU time is the whole device's, and energy is read from RAPL or a meter."
    ),
    factors={
        **{"mode": str, "containers": int, "connections": int},
        **{"size": int, "tls": str, "workers": int},
        **{"cipher": str, "threads": int},
    },
    labels=(fetched.LABEL,),
    apart={fetched.LABEL: fetched.BY_KIND},
    goals=(Goal("latency", "latency_mean"), Goal("throughput", "throughput")),
    axis="connections",
    modes=Modes("mode", (proof.USERSPACE, proof.KERNEL), "TLS in user space"),
    group="companion",
    position=21,
    settings=("mode", "workers"),
    phrases={"cipher": "with {}", "threads": "from {} threads of wrk"},
    earlier={"cipher": f"aes-{AES_BITS}-gcm", "threads": None},
)


def read(record: Record) -> Reading:
    point = {name: str(level) for name, level in {**record.factors, **record.parameters}.items()}
    connections, count = int(point["connections"]), int(point["containers"])
    client = fetched.read(record, float(point["timeout_s"]), connections)
    gigabytes = client.received_bytes / GIGABYTE
    rows = [*client.rows, fetched.request_time(connections, client.replies, client.duration_s)]
    cpu = record.evidence["cpu"]["server" if record.placement == "host" else "nic"]
    rows.append(Row("cpu_time_per_gb", cpu["busy_s"] / gigabytes, "s"))
    gaps: tuple[Gap, ...] = ()
    try:
        used, window_s = joules.during(record, client.duration_s)
        values = (used, used / gigabytes, used / window_s)
        rows += map(Row, _ENERGY, values, _ENERGY.values())
    except joules.NoEnergy as why:
        gaps = tuple(Gap(metric, unit, why.status, str(why)) for metric, unit in _ENERGY.items())

    def as_asked(kinds: list[served.Served]) -> tuple[str, ...]:
        return served.problems(
            kinds,
            replies=client.replies,
            size=int(point["size"]),
            tls=point["tls"],
            curve=CURVE,
            cipher=point["cipher"],
        )

    front, back = served.tally(record), served.tally(record, "containers") if count else []
    opened = _sessions(front)
    problems = (
        *client.problems,
        *client.untimed,
        *as_asked(front),
        *failed((opened == connections, f"{opened} connections were served, not {connections}")),
        *proof.problems(
            record, front=opened, back=_sessions(back), received_bytes=client.received_bytes
        ),
        *accelerator_checks.problems(record),
    )
    if count:
        problems += _container_problems(record, count)
        problems += tuple(f"in the containers, {each}" for each in as_asked(back))
    graded = tuple(replace(row, proof=proof.grade(record, client.received_bytes)) for row in rows)
    return Reading(graded, problems, {fetched.LABEL: client.kind}, gaps, client.warnings)


def review(record: Record) -> Reading:
    """An imported record."""
    return fetched.reviewed(record)


def _sessions(kinds: list[served.Served]) -> int:
    return sum(kind.count for kind in kinds if kind.opening)


def _container_problems(record: Record, count: int) -> tuple[str, ...]:
    running = len(set(record.steps["containers-running"].stdout.splitlines()))
    requests = record.steps["containers-served"].stdout.split()
    serving = sum(each != "0" for each in requests)
    return failed(
        (running == count, f"podman ran {running} containers, not {count}"),
        (serving == count, f"only {serving} of {count} containers served a request"),
    )
