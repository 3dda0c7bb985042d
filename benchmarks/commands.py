"""What a login and a command cost on a host: `python benchmarks/commands.py [TESTBED [HOST]]`."""

import statistics
import sys
import time
from pathlib import Path

from hosts.config import inventory
from hosts.ssh.lease import Holder
from hosts.testbed import Testbed

COMMANDS = 300


def taken_ms(work, *arguments):
    started = time.perf_counter()
    work(*arguments)
    return 1000 * (time.perf_counter() - started)


def main(testbed="lab", name="nic"):
    with Testbed(inventory.load(testbed), Holder.for_run(Path())) as hosts:
        print(f"login {taken_ms(hosts.host, name):.0f} ms")
        host = hosts.host(name)
        host.lease()
        for work in (host.ask, host.run):
            times = [taken_ms(work, "echo out; echo error >&2") for _ in range(COMMANDS)]
            p99 = statistics.quantiles(times, n=100)[-1]
            print(f"{work.__name__}: median {statistics.median(times):.2f} ms, p99 {p99:.2f} ms")


if __name__ == "__main__":
    main(*sys.argv[1:])
