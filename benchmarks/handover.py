"""The three targets of the hand-over, with RSA 4096, on the lab.

The server has one core. The card shares another with the client, and an engine slows it to a known
rate, which leaves the client its part of that core. `python -m benchmarks.handover` takes a minute.
"""

import os
import statistics
import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path

import yaml

from experiments.tools.openssl.tls import Tls
from tests.support import handover, lab

CARD_SIGNATURES_PER_S = 80
DURATION_S, RUNS = 5, 3
RATE = {"workload": "rate", "key": "rsa4096", "connections_per_worker": 8}
RATE |= {"duration_s": DURATION_S, "repetitions": RUNS}
DOWNLOAD_B = 100 * 1024**2


def slowed_lab(folder: Path) -> dict[str, object]:
    """Write the card's profile and its engine into `folder`, and return the inventory."""
    source = Path(__file__).with_name("slow_engine.c")
    command = ["cc", "-shared", "-fPIC", "-o", str(folder / "slow.so"), str(source), "-lcrypto"]
    subprocess.run(command, check=True)
    variables = {"OPENSSL_ENGINES": str(folder), "SIGNATURES_PER_S": str(CARD_SIGNATURES_PER_S)}
    slow = {"engine": "slow", "algorithms": ["rsa4096"], "environment": variables}
    profile = {"title": "Slowed", "run_on_hardware": False, "accelerators": {"slow": slow}}
    (folder / "profiles").mkdir()
    (folder / "profiles/slowed.yaml").write_text(yaml.safe_dump(profile))
    first, second = map(str, sorted(os.sched_getaffinity(0))[:2])
    card = {"profile": "slowed", "cpus": first}
    return {
        "lab": True,
        "client": {"cpus": first},
        "server": {"cpus": second},
        "nics": {"nic": card},
    }


def compare_policies(folder: Path) -> None:
    """Measure the first two targets, in ordinary trials of `handshake`."""
    blocks = [
        RATE | {"policy": ["always", "opportunistic"], "accelerator": "slow"},
        RATE | {"policy": "never"},
    ]
    trials = defaultdict(list)
    for result in lab.measure(folder, "handshake", blocks, slowed_lab(folder)):
        assert result.status == "ok", result.reason
        values = result.values
        on_card = values.get("handshakes_nic", 0)
        handshakes = on_card + values["handshakes_server"]
        values["card_share"] = on_card / handshakes
        values["server_ms"] = 1000 * values["program_time_server"] / handshakes
        trials[result.record.factors["policy"]].append(values)

    def median(policy: str, metric: str) -> float:
        return float(statistics.median(values[metric] for values in trials[policy]))

    print(f"Median of {RUNS} trials of {DURATION_S} s")
    print("policy         handshakes/s  on the card  server's CPU a connection")
    for policy in ("never", "always", "opportunistic"):
        print(
            f"{policy:14} {median(policy, 'handshake_rate'):12.1f} "
            f"{median(policy, 'card_share'):12.0%} {median(policy, 'server_ms'):23.2f} ms"
        )
    cost = median("always", "server_ms") / median("never", "server_ms")
    print(f"The server's CPU time, always over never: {cost:.1%} (target: under 25%)")
    alone = median("always", "handshake_rate") + median("never", "handshake_rate")
    share = median("opportunistic", "handshake_rate") / alone
    print(f"Opportunistic over the sum of both alone: {share:.1%} (target: at least 90%)")


def time_download(folder: Path) -> None:
    """Read the run time of the card's threads after the first byte of a page, and after its last."""
    hosts = handover.hosts_with(handover.build(folder))
    with (
        handover.rig(folder, hosts) as rig,
        rig.serving(Tls("1.3", "rsa4096"), sizes=[DOWNLOAD_B]) as serving,
    ):
        daemon = serving.server.daemon

        def run_time_ns() -> int:
            script = f"nb_identify {daemon.handle} && cat /proc/$nb_pid/task/*/schedstat"
            return sum(int(line.split()[0]) for line in daemon.host.ask(script).splitlines())

        with serving.stalled_download(DOWNLOAD_B):
            before_ns = run_time_ns()
        during_ns = run_time_ns() - before_ns
        assert serving.is_page("page", DOWNLOAD_B)
    print(
        f"The card's program ran for {before_ns:,} ns up to the first byte, and for {during_ns:,} ns "
        f"during the rest of {DOWNLOAD_B >> 20} MiB (target: 0)"
    )


def main() -> None:
    for measure in (compare_policies, time_download):
        with tempfile.TemporaryDirectory() as folder:
            measure(Path(folder))


if __name__ == "__main__":
    main()
