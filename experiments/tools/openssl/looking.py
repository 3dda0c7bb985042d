"""Records what a program has loaded, as the step `loaded`. look.sh does the work on the host."""

import functools
import shlex
from dataclasses import replace
from pathlib import Path

from experiments.trial import Trial
from hosts.host import Host
from store.records import Step

_MARK = "@@"


@functools.cache
def _script() -> str:
    return Path(__file__).with_name("look.sh").read_text(encoding="utf-8")


def _functions(host: Host) -> str:
    return f". {host.write('look.sh', _script())}"


def _files(host: Host) -> str:
    """Listing open files takes two more processes, and tells nothing unless the profile names some."""
    offered = host.spec.profile.accelerators.values()
    return "yes" if any(each.evidence.open_files for each in offered) else ""


def at_daemon(trial: Trial, host: Host, handle: str) -> None:
    script = (
        f"{_functions(host)}; nb_identify {handle} && look $nb_pid '{_files(host)}' '' </dev/null"
    )
    trial.steps["loaded"] = Step(host.name, script, host.ask(script, what="a look at the program"))


def held_speed(
    trial: Trial,
    host: Host,
    command: str,
    *,
    processes: int,
    each_s: int,
    total_s: int,
    timeout_s: float,
    counter: str = "",
) -> Step:
    """Measure with `openssl speed` as the step `speed`. `each_s` is the length of one timing."""
    arguments = shlex.join(
        [host.path("speed.pipe"), str(processes), str(each_s), _files(host), counter]
    )
    script = f"{_functions(host)}; held {arguments} {command}"
    step = trial.measure(
        "speed", host, script, total_s, timeout_s=timeout_s, check=False, sample_cpu=False
    )
    lines = step.stderr.splitlines(keepends=True)
    seen = "".join(line.removeprefix(_MARK) for line in lines if line.startswith(_MARK))
    said = "".join(line for line in lines if not line.startswith(_MARK))
    trial.steps["loaded"] = Step(host.name, script, seen)
    trial.steps["speed"] = replace(step, command=command, stderr=said)
    return trial.steps["speed"]
