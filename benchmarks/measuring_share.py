"""The share of the measuring phase that is spent measuring: on the lab, over SSH, with evidence."""

import csv
import subprocess
import sys
import tempfile
from pathlib import Path

#: For each experiment: the target, and the sweep that it is stated for.
CASES = {
    "speed": (0.97, "{algorithm: sha256, size: [16, 1k, 16k], duration_s: 1, repetitions: 5}"),
    "vpn": (0.95, "{cipher: [plaintext, aes-256-gcm], duration_s: 10, repetitions: 1}"),
    "radius": (0.95, "{workload: sustained, rate: 2000, requests: 20000, repetitions: 2}"),
    "https": (
        0.95,
        '{tls: "1.3", handshake: [resumed, full], size: 1k, duration_s: 10, repetitions: 1}',
    ),
}


def run(folder: Path, sweeps: dict[str, str], *arguments: str) -> None:
    """Run the workflow on the lab, into `folder/run`, with one block of points an experiment."""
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
    ]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if done.returncode or " 0 invalid, 0 failed, 0 unsupported" not in done.stdout:
        sys.exit(done.stdout + done.stderr)


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        run(Path(name), {name: block for name, (_, block) in CASES.items()}, "--until", "verdicts")
        with Path(name, "run/tables/timing.csv").open() as file:
            rows = list(csv.DictReader(file))
    missed = False
    for row in rows:
        share, target = (
            float(row["measuring_s"]) / float(row["wall_s"]),
            CASES[row["experiment"]][0],
        )
        missed |= share < target
        print(
            f"{row['experiment']}: {share:.1%} ({row['measuring_s']} s of {row['wall_s']} s in "
            f"{row['trials']} trials; target {target:.0%})"
        )
    if missed:
        sys.exit("a target was missed")


if __name__ == "__main__":
    main()
