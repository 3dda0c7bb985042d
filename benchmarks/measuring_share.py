"""The share of the measuring phase that is spent measuring: over SSH, with daemons and evidence.

    python -m benchmarks.measuring_share [lab | lab-arm] [REPETITIONS] [EXPERIMENT ...]

Trials last 10 s. On lab-arm only the card's are run. Each daemon's first start is counted too.
"""

import csv
import subprocess
import sys
import tempfile
from pathlib import Path

TARGETS = {"lab": 0.97, "lab-arm": 0.90}
#: Two points each, so that a trial can follow one with another configuration.
SWEEPS = {
    "speed": "algorithm: sha256, size: [16, 16k]",
    "vpn": "cipher: [aes-256-cbc, aes-256-gcm]",
    "radius": "workload: sustained, rate: [100, 200]",
    "https": 'tls: "1.3", handshake: [resumed, full], size: 1k, connections: 4',
}


def run(
    folder: Path, sweeps: dict[str, str], *arguments: str, config: tuple[str, ...] = ()
) -> None:
    """Run the workflow into `folder/run`, with one block of points an experiment."""
    (folder / "sweeps").mkdir()
    for name, block in sweeps.items():
        (folder / "sweeps" / f"{name}.yaml").write_text(f"quick: {{points: [{block}]}}")
    command = [
        sys.executable,
        "-m",
        "nicbench",
        "run",
        *sweeps,
        *arguments,
        "--config",
        "results=run",
        *config,
    ]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if done.returncode or " 0 invalid, 0 failed, 0 unsupported" not in done.stdout:
        sys.exit(done.stdout + done.stderr)


def main(testbed: str = "lab", repetitions: str = "2", *experiments: str) -> None:
    sweeps = {
        name: f"{{{block}, duration_s: 10, repetitions: {int(repetitions)}}}"
        for name, block in SWEEPS.items()
        if name in (experiments or SWEEPS)
    }
    config = (f"testbed={testbed}", *(["only=device=nic"] if testbed == "lab-arm" else []))
    with tempfile.TemporaryDirectory() as name:
        run(Path(name), sweeps, "--until", "verdicts", config=config)
        with Path(name, "run/tables/timing.csv").open() as file:
            rows = list(csv.DictReader(file))
    missed = False
    for row in rows:
        share, target = float(row["measuring_s"]) / float(row["wall_s"]), TARGETS[testbed]
        missed |= share < target
        print(
            f"{row['experiment']}: {share:.1%} ({row['measuring_s']} s of {row['wall_s']} s in "
            f"{row['trials']} trials; target {target:.0%})"
        )
    if missed:
        sys.exit("a target was missed")


if __name__ == "__main__":
    main(*sys.argv[1:])
