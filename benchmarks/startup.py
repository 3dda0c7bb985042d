"""How long `nicbench --help` and `nicbench parse` take, and how parsing grows with a log's size."""

import statistics
import subprocess
import sys
import time
import timeit
from pathlib import Path

from parsers import iperf3, openssl_speed, ping, radclient, radperf, wrk

TARGET_S = 0.4
REPETITIONS = 15
FIXTURES = Path(__file__).resolve().parent.parent / "tests" / "parsers" / "fixtures"
COMMANDS = {
    "nicbench --help": ["--help"],
    "nicbench parse": ["parse", "openssl-speed", str(FIXTURES / "openssl-3.6-rsa.txt")],
}
LOGS = {
    "openssl-3.5-pq-mr": openssl_speed.parse,
    "ping-inetutils": ping.parse,
    "iperf3-3.12-parallel": iperf3.parse,
    "iperf3-3.12-bidir-json": iperf3.parse,
    "wrk-4.2-not-found": wrk.parse,
    "radperf-written": radperf.parse,
    "radclient-3.2-lost": radclient.parse,
}
SMALL_BYTES = 400_000
# Ten times the text may take ten times as long, and half as much again for noise and caches.
GROWTH_TARGET = 15


def command_s(arguments: list[str]) -> float:
    start = time.perf_counter()
    subprocess.run([sys.executable, "-m", "nicbench", *arguments], check=True, capture_output=True)
    return time.perf_counter() - start


def parse_s(name: str, size_bytes: int) -> float:
    log = (FIXTURES / f"{name}.txt").read_text()
    text = log * (size_bytes // len(log))
    # timeit pauses the garbage collector, whose passes would add about a third on the large text.
    return timeit.timeit(lambda: LOGS[name](text), timer=time.process_time, number=1)


def main() -> None:
    met = []
    for name, arguments in COMMANDS.items():
        median = statistics.median(command_s(arguments) for _ in range(REPETITIONS))
        met.append(median <= TARGET_S)
        print(f"{name}: {median:.3f} s, median of {REPETITIONS} (target {TARGET_S} s)")
    for name in LOGS:
        small = min(parse_s(name, SMALL_BYTES) for _ in range(3))
        large = parse_s(name, 10 * SMALL_BYTES)
        met.append(large / small <= GROWTH_TARGET)
        print(
            f"{name}, repeated to {10 * SMALL_BYTES / 1e6:g} MB: {large:.2f} s, "
            f"{large / small:.1f} times a tenth of it (target {GROWTH_TARGET})"
        )
    if not all(met):
        sys.exit("a target was missed")


if __name__ == "__main__":
    main()
