"""Time and memory for all tables and figures of a run of paper effort, and of ten times that.

    python -m benchmarks.analysis [RUN]

The folders are temporary, and their numbers measure nothing. With RUN, they hold copies of that
run's records, so the tools' output is parsed too. Without it they hold made-up rows.
"""

import contextlib
import itertools
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import psutil

from figures.speed import ALGORITHMS
from store.folder import RunFolder
from store.standing import current
from tests.support.runs import MadeUp

ROOT = Path(__file__).resolve().parent.parent
TARGET_S, TARGET_BYTES, TIMES = 30, 1e9, 10
CPU = [f"cpu_{kind}_{role}" for kind in ("time", "load") for role in ("server", "nic", "client")]
LATENCY = ["latency_mean", "latency_p50", "latency_p95", "latency_p99", "latency_max"]


def protocol() -> Iterator[tuple[str, dict[str, object], list[str], int]]:
    """A device's points at paper effort: experiment, levels, metrics and repetitions."""
    for algorithm in ALGORITHMS:
        if algorithm.startswith(("aes", "chacha", "sha")):
            operations = ["hash"] if algorithm.startswith("sha") else ["encrypt", "decrypt"]
            for operation, size in itertools.product(operations, (16, 64, 256, 1024, 8192, 16384)):
                levels = {"algorithm": algorithm, "operation": operation, "size": size}
                yield "speed", levels, ["throughput"], 10
        else:
            for operation in ["derive"] if algorithm.startswith("ecdh") else ["sign", "verify"]:
                yield "speed", {"algorithm": algorithm, "operation": operation}, ["rate"], 10
    for cipher in ("plaintext", "aes-256-cbc", "aes-256-gcm", "chacha20-poly1305"):
        yield "vpn", {"cipher": cipher}, ["rtt", "throughput", *CPU], 10
    shared = ["served_rate", "accepted", *LATENCY, *CPU]
    yield "radius", {"workload": "batch", "threading": "single"}, ["batch_time", *shared], 100
    for rate in range(500, 10_000, 500):
        levels = {"workload": "sustained", "rate": rate, "threading": "single"}
        yield "radius", levels, ["throughput_ratio", *shared], 20
    sizes = (1024, 10240, 102400, 1048576, 10485760)
    for tls, handshake, size in itertools.product(("1.2", "1.3"), ("resumed", "full"), sizes):
        levels = {"tls": tls, "handshake": handshake, "size": size}
        yield "https", levels, ["request_rate", "throughput", *LATENCY, *CPU], 10


def make_up(path: Path, times: int) -> None:
    made, noise = MadeUp(path, testbed="synthetic", emulated=True), random.Random(0)
    for device in ("server", "card"):
        for experiment, levels, metrics, repetitions in protocol():
            count = repetitions * times
            values = {name: [noise.uniform(0.9, 1) for _ in range(count)] for name in metrics}
            made.add(experiment, device, levels, **values)


def replicate(run: Path, path: Path, times: int) -> None:
    """Repeat the run's records until each experiment has as many as at paper effort."""
    source, copy = RunFolder(run), RunFolder(path)
    copy.write_manifest(replace(source.manifest(), testbed="synthetic"))
    if (source.raw / "facts").is_dir():
        shutil.copytree(source.raw / "facts", copy.raw / "facts")
    wanted: Counter[str] = Counter()
    for experiment, _, _, repetitions in protocol():
        wanted[experiment] += 2 * repetitions * times
    for experiment, count in wanted.items():
        records = current(list(source.records(experiment)))
        random.Random(0).shuffle(records)
        made: Counter[str] = Counter()
        for record in itertools.islice(itertools.cycle(records), count):
            made[record.point] += 1
            copy.add(replace(record, repetition=made[record.point]), sync=False)


def analyse(path: Path) -> tuple[float, int]:
    """Wall seconds, and the peak of the resident bytes of all of the workflow's processes."""
    snakemake = Path(sys.executable).with_name("snakemake")
    command = [snakemake, "tables", "figures", "--cores", "2", "--config", f"results={path}"]
    log = path / "benchmark.log"
    started, peak = time.perf_counter(), 0
    with log.open("w") as output:
        process = psutil.Popen(command, cwd=ROOT, stdout=output, stderr=subprocess.STDOUT)
        while process.poll() is None:
            with contextlib.suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(each.memory_info().rss for each in family))
            time.sleep(0.1)
    if process.returncode:
        sys.exit(log.read_text())
    return time.perf_counter() - started, peak


def main() -> None:
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    first_s = 0.0
    for times in (1, TIMES):
        with tempfile.TemporaryDirectory(prefix="nicbench-synthetic-") as folder:
            path = Path(folder)
            if sys.argv[1:]:
                replicate(Path(sys.argv[1]), path, times)
            else:
                make_up(path, times)
            records = sum(1 for _ in path.glob("raw/*/*-a*.json"))
            wall_s, peak = analyse(path)
        first_s = first_s or wall_s
        verdict = (
            f"target: {TARGET_S} s and {TARGET_BYTES / 1e6:.0f} MB"
            if times == 1
            else f"{wall_s / first_s:.1f} times the time; target: at most {TIMES}"
        )
        print(f"{records:,} records: {wall_s:.1f} s, {peak / 1e6:.0f} MB ({verdict})")


if __name__ == "__main__":
    main()
