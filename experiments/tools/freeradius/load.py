"""The load on the client: from radperf where the inventory names it, or from our generator."""

import json
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from experiments.tools.freeradius.answered import parse
from experiments.tools.freeradius.freeradius import Login
from experiments.trial import Trial
from hosts import network
from hosts.programs import PYTHON, Program
from parsers import ParseError

RADPERF = Program("radperf", ("-v",), only_if_named=True)

_GENERATOR = Path(__file__).with_name("generator.py")
#: A batch or a closed loop slower than this, in requests a second, is taken to hang.
_SLOWEST = 100


def send(
    trial: Trial,
    port: int,
    login: Login,
    *,
    requests: int,
    rate: int | None,
    window: int,
    timeout_s: float,
    processes: int,
) -> None:
    """The step `load` holds the result. A batch is asked for no length of time, so it adds none."""
    client, duration_s = trial.client, requests / rate if rate else 0
    own = RADPERF.name not in client.spec.entry.programs
    trial.evidence["generator"] = "nicbench" if own else "radperf"
    if not own:
        request = (
            f"User-Name={login.user},User-Password={login.password},Message-Authenticator=0x00\n"
        )
        command = client.command(
            RADPERF,
            *("-s", "-f", client.write("radius/request", request), "-c", requests, "-p", window),
            *(("-n", rate) if rate else ()),
            *(network.endpoint(trial.address, port), "auth", login.secret),
        )
    else:
        command = client.command(
            PYTHON,
            *("-IS", client.write("radius/generator.py", _GENERATOR.read_text(encoding="utf-8"))),
            *(trial.address, port, "--count", requests),
            *("--credentials", client.write("radius/login.json", json.dumps(asdict(login)))),
            *(("--rate", rate) if rate else ("--window", window)),
            *("--timeout", timeout_s, "--processes", processes),
        )
    longest_s = 3 * duration_s + (0 if own and rate else requests / _SLOWEST) + timeout_s + 15
    # radperf's exit status is not relied on: its summary decides.
    step = trial.measure("load", client, command, duration_s, timeout_s=longest_s, check=own)
    with suppress(ParseError):
        trial.narrow_cpu_window(max(duration_s, parse(step.stdout, own)["last_reply_s"]))
