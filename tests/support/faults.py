"""Ways to watch a run and to get in its way."""

import os
import signal
import subprocess
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

from store.folder import RunFolder
from tests.support.lab import command, measure, on, results

HTTPS = {"tls": "1.3", "handshake": "full", "size": "1k", "duration_s": 2, "connections": 2}
HASH = {"algorithm": "sha256", "size": "1k", "duration_s": 1}
SMOKE = ("--config", "effort=smoke", "results=run")

_LEFT = """ls -d /dev/shm/nicbench* /run/work/nicbench* 2>/dev/null
cat /proc/[0-9]*/comm 2>/dev/null | grep -E '^(nginx|wrk|openssl|sleep)$'; true"""


def wait_for(condition, timeout_s=90):
    deadline = time.monotonic() + timeout_s
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
    return found


def left_on(lab, *hosts):
    """Our files and measuring processes on these hosts, or on all."""
    return [line for host in hosts or lab.nodes for line in on(lab, host, _LEFT).split()]


def pids(lab, host, program, arguments=""):
    """Only a lab host's own processes can be seen from there. `arguments` is a pattern for grep."""
    script = (
        f"for p in $(grep -lx {program} /proc/[0-9]*/comm 2>/dev/null | cut -d/ -f3); do "
        + (f"grep -qs '{arguments}' /proc/$p/cmdline && " if arguments else "")
        + "echo $p; done; true"
    )
    return on(lab, host, script).split()


def loading(lab, program):
    """The client's processes that aim at a lab address, and not those asked for their version."""
    return pids(lab, "client", program, r"198\.1[89]\.")


def stored(folder, experiment):
    return list(RunFolder(folder / "run").records(experiment))


def repetitions(folder, experiment):
    """How often each (device, repetition, status) counts."""
    return Counter(
        (each.record.device, each.record.repetition, each.status)
        for each in results(folder, experiment)
    )


def each_once(devices, count):
    return {(device, number + 1, "ok"): 1 for device in devices for number in range(count)}


@contextmanager
def controller(folder, *arguments):
    """The workflow in the background, in a process group of its own as under a terminal."""
    with (folder / "output").open("w") as output:
        process = subprocess.Popen(
            command("run", *arguments),
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        yield process
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@contextmanager
def measuring(*arguments, **config):
    """`measure` in the background; the block's end waits for it."""
    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(measure, *arguments, **config)
        yield future
        future.result()
