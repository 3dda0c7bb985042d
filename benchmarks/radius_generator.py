"""The rate that the RADIUS generator really sends, against FreeRADIUS on loopback.

The generator has one core and the server another. Above what the server can answer, fewer replies
need verifying, so the table also gives the generator's load and how many it verified.
"""

import os
import statistics
import tempfile

from tests.support.radius import freeradius, generate

RATES = (500, 9_500, 20_000, 30_000)
#: More than one process can send, to show what a second adds. Both cores then serve the generator.
BEYOND = 200_000
DURATION_S, RUNS = 3, 3


def measure(folder: str, port: int, rate: int, processes: int) -> float:
    count = min(rate, RATES[-1]) * DURATION_S
    options = ("--count", count, "--rate", rate, "--processes", processes)
    runs = [generate(folder, port, *options, "--timeout", 0.5) for _ in range(RUNS)]
    sent = statistics.median((run["sent"] - 1) / run["last_send_s"] for run in runs)
    delay_s = statistics.median(run["send_delay_s"]["p99"] for run in runs)
    verified = statistics.median(run["accepted"] / run["sent"] for run in runs)
    busy = statistics.median(run["busy"] for run in runs)
    print(
        f"{rate:8,} {processes:9} {sent:9,.0f} {sent / rate - 1:+8.2%} "
        f"{delay_s * 1e3:11.2f} ms {busy:5.0%} {verified:9.1%}"
    )
    return float(sent)


def main() -> None:
    cores = sorted(os.sched_getaffinity(0))
    print(f"Median of {RUNS} runs of about {DURATION_S} s")
    print("   asked processes      sent    error  delay, 99th  busy  answered")
    with tempfile.TemporaryDirectory() as folder:
        # Children inherit the affinity.
        os.sched_setaffinity(0, cores[-1:])
        with freeradius(folder) as port:
            os.sched_setaffinity(0, cores[:1])
            worst = max(abs(measure(folder, port, rate, 1) / rate - 1) for rate in RATES)
            one = measure(folder, port, BEYOND, 1)
            os.sched_setaffinity(0, cores)
            two = measure(folder, port, BEYOND, 2)
    print(f"Largest error up to {RATES[-1]:,} a second: {worst:.2%} (target: at most 1%)")
    print(f"Two processes send {two / one:.2f} times what one does (target: more than 1)")


if __name__ == "__main__":
    main()
