"""The load on the client: from radperf where the inventory names it, or from our generator."""

import json
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from experiments.tools.freeradius.answered import RETRYING_S, parse
from experiments.tools.freeradius.freeradius import Login
from experiments.trial import Trial
from hosts import network
from hosts.programs import PYTHON, Program
from parsers import ParseError

RADPERF = Program("radperf", ("-v",), only_if_named=True)

_GENERATOR = Path(__file__).with_name("generator.py")
#: A batch or a closed loop slower than this, in requests a second, is taken to hang.
_SLOWEST = 100
_LONGEST_WAIT_S = 60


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
    trial.evidence["load"] = {"requests": requests, "rate": rate}
    if not own:
        request = (
            f"User-Name={login.user},User-Password={login.password},Message-Authenticator=0x00\n"
        )
        command = client.command(
            RADPERF,
            *("-s", "-f", client.write("radius/request", request), "-c", requests),
            # As the published study calls it. Beside -n, -p may take the place of the pacing.
            *(("-n", rate) if rate else ("-p", window)),
            *(network.endpoint(trial.address, port), "auth", login.secret),
        )
    else:
        script = client.write("radius/generator.py", _GENERATOR.read_text(encoding="utf-8"))
        credentials = client.write("radius/login.json", json.dumps(asdict(login)))
        call = ("-IS", script, trial.address, port, "--credentials", credentials)
        # A slow server only slows a closed loop down, so there the wait follows its pace.
        patient_s = min(trial.device.patience(timeout_s), _LONGEST_WAIT_S)
        timeout_s = timeout_s if rate else patient_s
        # Once this is answered, a new server is warm and a kept one has nothing left to do.
        first = client.command(PYTHON, *call, "--count", 1, "--timeout", patient_s)
        trial.run("first-request", client, first, patient_s + 15, check=False)
        command = client.command(
            PYTHON,
            *(*call, "--count", requests, *(("--rate", rate) if rate else ("--window", window))),
            *("--timeout", timeout_s, "--processes", processes),
        )
    serving_s = 0 if own and rate else trial.device.patience(requests / _SLOWEST)
    longest_s = 3 * duration_s + serving_s + (timeout_s if own else RETRYING_S) + 15
    # radperf's exit status is not relied on: its summary decides.
    step = trial.measure("load", client, command, duration_s, timeout_s=longest_s, check=own)
    with suppress(ParseError):
        trial.narrow_cpu_window(max(duration_s, parse(step.stdout, own)["last_reply_s"]))
