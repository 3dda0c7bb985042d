"""A detached run on the lab with a fault every few minutes. Exits with 1 if it does not hold.

    python -m benchmarks.soak [MINUTES]

It must end with every planned trial recorded once, nothing left on the hosts, and flat memory. The
controller is stopped and killed only in the first third, so that one process lives long enough to
show a leak. The load is light RADIUS: this measures no speed, and may share its machine.
"""

import itertools
import json
import signal
import statistics
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import psutil

from experiments.registry import evaluate
from store.folder import RunFolder
from tests.support.faults import left_on, wait_for
from tests.support.lab import machines, nicbench, on, write_study

TRIAL_S, RATES, DEVICES, FAULTS = 4, [20, 40], ("server", "nic"), 20
#: Between the first and the last fifth of the longest-lived controller's samples.
MOST_GROWTH = 1.1
_DAEMONS = "grep -lxE 'freeradius|radiusd' /proc/[0-9]*/comm 2>/dev/null | cut -d/ -f3"


class Soak:
    def __init__(self, folder: Path, lab) -> None:
        self.folder, self.lab = folder, lab
        self.memory: dict[int, list[int]] = {}
        self.starts = 0

    def command(self, *arguments: str) -> str:
        done = nicbench(self.folder, *arguments)
        if done.returncode:
            sys.exit(f"nicbench {' '.join(arguments)} failed:\n{done.stdout}")
        return done.stdout

    def start(self) -> None:
        self.starts += 1
        self.command("run", "--detach", "radius", "--config", "effort=smoke", "results=run")

    def status(self) -> dict:
        return json.loads(self.command("status", "run", "--json"))

    def watch(self, seconds: float) -> dict:
        """Until then, or until the run has ended."""
        deadline = time.monotonic() + seconds
        while (found := self.status())["state"] == "running" and time.monotonic() < deadline:
            with suppress(psutil.Error):
                if found["done"] < found["planned"]:
                    resident = psutil.Process(found["process"]).memory_info().rss
                    self.memory.setdefault(found["process"], []).append(resident)
            time.sleep(max(0, min(20, deadline - time.monotonic())))
        return found

    def left(self) -> list[str]:
        daemons = [pid for host in DEVICES for pid in on(self.lab, host, _DAEMONS).split()]
        return left_on(self.lab) + daemons

    def stop_the_run(self, _: int) -> None:
        self.command("stop", "run")
        if left := self.left():
            sys.exit(f"left on the hosts after `stop`: {left}")
        self.start()

    def kill_the_controller(self, process: int) -> None:
        psutil.Process(process).kill()
        wait_for(lambda: self.status()["state"] == "stopped")
        self.start()

    def suspend_the_controller(self, process: int) -> None:
        controller = psutil.Process(process)
        family = [controller, *controller.children(recursive=True)]
        for how, pause_s in ((signal.SIGSTOP, 50), (signal.SIGCONT, 0)):
            for each in family:
                with suppress(psutil.NoSuchProcess):
                    each.send_signal(how)
            time.sleep(pause_s)

    def kill_a_daemon(self, _: int) -> None:
        script = f'for p in $({_DAEMONS}); do kill -KILL "$p" && echo hit; done; true'
        wait_for(lambda: any(on(self.lab, host, script) for host in DEVICES))

    def reboot_the_nic(self, _: int) -> None:
        self._reboot("nic")

    def reboot_the_client(self, _: int) -> None:
        self._reboot("client")

    def _reboot(self, host: str) -> None:
        self.lab.halt(host)
        time.sleep(10)
        self.lab.boot(host)

    def cut_the_servers_link(self, _: int) -> None:
        port = f"m{self.lab.nodes['server'].number}"
        self.lab.run(f"ip link set {port} nomaster")
        time.sleep(45)
        self.lab.run(f"ip link set {port} master management")

    def go(self, seconds: float) -> dict:
        of_hosts = [
            *(self.kill_a_daemon, self.reboot_the_nic, self.cut_the_servers_link),
            *(self.reboot_the_client, self.suspend_the_controller),
        ]
        early = [self.stop_the_run, self.kill_the_controller, *of_hosts[:2]]
        early += [self.kill_the_controller, self.stop_the_run]
        self.start()
        began = time.monotonic()
        for fault in itertools.islice(itertools.chain(early, itertools.cycle(of_hosts)), FAULTS):
            found = self.watch(seconds / (FAULTS + 2))
            if found["state"] != "running" or found["planned"] - found["done"] < 3:
                break
            minutes, name = (time.monotonic() - began) / 60, fault.__name__.replace("_", " ")
            print(f"{minutes:5.1f} min, {found['done']} of {found['planned']}: {name}", flush=True)
            fault(found["process"])
        found = self.watch(seconds + 600)
        print(f"{(time.monotonic() - began) / 60:5.1f} min: {found['state']}, {self.starts} starts")
        return found


def main(minutes: float = 60) -> None:
    repetitions = max(1, round(minutes * 60 / (TRIAL_S + 0.5) / len(RATES) / len(DEVICES)))
    block = {"workload": "sustained", "rate": RATES, "duration_s": TRIAL_S}
    folder = Path(tempfile.mkdtemp(prefix="nicbench-soak-"))
    print(f"The run is in {folder}/run.", flush=True)
    with machines(folder) as (lab, hosts):
        write_study(folder, {"radius": block | {"repetitions": repetitions}}, hosts)
        soak = Soak(folder, lab)
        try:
            ending = soak.go(minutes * 60)
            left = soak.left()
        finally:
            nicbench(folder, "stop", "run")

    records = list(RunFolder(folder / "run").records("radius"))
    kept = Counter(
        (each.device, each.factors["rate"], each.repetition)
        for each in records
        if each.outcome != "failed"
    )
    planned = Counter(itertools.product(DEVICES, RATES, range(1, repetitions + 1)))
    samples = max(soak.memory.values(), key=len)
    fifth = max(1, len(samples) // 5)
    first, last = statistics.median(samples[:fifth]), statistics.median(samples[-fifth:])
    checks = {
        f"the run has finished ({ending['state']})": ending["state"] == "finished",
        f"{len(planned)} planned trials, each recorded once": kept == planned,
        f"status counts them ({ending['done']})": ending["done"] == len(planned),
        f"nothing is left on the hosts {left or ''}": not left,
        f"flat memory: {first / 1e6:.0f} MB, then {last / 1e6:.0f} MB, in {len(samples)} samples": (
            last <= MOST_GROWTH * first
        ),
    }
    print("Records:", dict(Counter(evaluate(each).status for each in records)))
    for words, holds in checks.items():
        print("ok    " if holds else "FAILS ", words)
    sys.exit(not all(checks.values()))


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))
