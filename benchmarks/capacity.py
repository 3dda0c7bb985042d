"""The search against a server whose limit is known, beside a grid of the same resolution.

It is an ordinary workload on the lab. `python -m benchmarks.capacity` takes about 4 minutes.
"""

import math
import tempfile
from pathlib import Path

import yaml

from analysis.run import Run
from experiments import registry
from tests.support.lab import SERVER_ONLY, nicbench

LIMITS = (370, 1300, 3100)
LOW, HIGH, RESOLUTION = 100, 10_000, 0.05
SEARCH = {"low": LOW, "high": HIGH, "latency_p99": "20ms", "unit": "req/s"}


def measured(folder: Path, name: str, limits: list[int], rates: object) -> Run:
    program = ["python3", "known_limit.py"]
    workload = {
        "format": 1,
        "title": "A known limit",
        "factors": {"limit": limits, "rate": rates},
        "repetitions": 1,
        "duration_s": 1,
        "files": {program[1]: Path(__file__).with_name(program[1]).read_text()},
        "serve": [
            {
                "host": "device",
                "command": [*program, "serve", "{address}", "18999", "{limit}"],
                "ready": {"port": 18999, "protocol": "udp"},
            }
        ],
        "measure": {
            "host": "client",
            "command": [*program, "ask", "{address}", "18999", "{rate}", "{duration_s}"],
        },
        "metrics": {
            "loss": {"pattern": r"loss (\S+)", "unit": "ratio"},
            "served_rate": {"pattern": r"served (\S+)", "unit": "req/s"},
            "latency_p99": {"pattern": r"p99 (\S+)", "unit": "s"},
        },
    }
    (folder / "workloads").mkdir(exist_ok=True)
    (folder / "inventory.yaml").write_text(yaml.safe_dump(SERVER_ONLY))
    (folder / f"workloads/{name}.yaml").write_text(yaml.safe_dump(workload))
    done = nicbench(folder, "run", name, "--until", f"tables_{name}", "--config", f"results={name}")
    assert done.returncode == 0, done.stdout
    registry.add_study(folder)
    return Run(folder / name)


def seconds(run: Run, name: str) -> float:
    trials = run.trials(name)
    return float(trials["ended"].max() - trials["started"].min())


def main() -> None:
    steps = math.ceil(math.log(HIGH / LOW) / math.log(1 + RESOLUTION))
    rates = [round(LOW * (1 + RESOLUTION) ** step) for step in range(steps + 1)]
    with tempfile.TemporaryDirectory() as folder:
        run = measured(Path(folder), "searched", list(LIMITS), {"search": SEARCH})
        for row in run.tidy("searched").query("metric == 'capacity'").itertuples():
            print(f"limit {row.limit:5}: found {row.value:5.0f} ({row.value / row.limit - 1:+.1%})")
        search_s = seconds(run, "searched") / len(LIMITS)
        grid_s = seconds(measured(Path(folder), "grid", [LIMITS[1]], rates), "grid")
    print(f"A search takes {search_s:.0f} s, and a grid of {len(rates)} loads {grid_s:.0f} s.")
    print(f"That is {search_s / grid_s:.0%} of the time.")


if __name__ == "__main__":
    main()
