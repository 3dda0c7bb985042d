"""30 one-second trials of `openssl speed`, from the command to a table: nicbench against NPF.

NPF runs them locally. nicbench starts its lab and runs them over SSH. Give the path of `npf-run`:

    python -m venv npf && npf/bin/pip install npf==2.1.1
    python -m benchmarks.against_npf npf/bin/npf-run
"""

import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from benchmarks import measuring_share

TRIALS = 30
ROUNDS = 3
TARGET = 0.6
NPF_TEST = r"""%config
n_runs=5
n_supplementary_runs=0

%variables
SIZE={16,64,256,1024,8192,16384}

%script
openssl speed -elapsed -mr -seconds 1 -bytes $SIZE -evp sha256 2>/dev/null |
  awk -F: '/^\+F/ {print "RESULT-THROUGHPUT", $4}'
"""


def npf(folder: Path) -> Path:
    (folder / "speed.npf").write_text(NPF_TEST)
    options = ["--test", "speed.npf", "--no-graph", "--single-output", "table.csv"]
    subprocess.run(
        [Path(sys.argv[1]).absolute(), "local", *options],
        cwd=folder,
        capture_output=True,
        check=True,
    )
    return folder / "table.csv"


def nicbench(folder: Path) -> Path:
    block = "{algorithm: sha256, size: [16, 1k, 16k], duration_s: 1, repetitions: 5}"
    measuring_share.run(folder, {"speed": block}, "--until", "tables_speed")
    return folder / "run/tables/speed.csv"


def overhead_s(tool: Callable[[Path], Path]) -> float:
    with tempfile.TemporaryDirectory() as name:
        start = time.perf_counter()
        table = tool(Path(name))
        took_s = time.perf_counter() - start
        if (rows := len(table.read_text().splitlines()) - 1) != TRIALS:
            sys.exit(f"{tool.__name__} gave {rows} results, not {TRIALS}")
    return took_s - TRIALS


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    rounds = [(overhead_s(npf), overhead_s(nicbench)) for _ in range(ROUNDS)]
    theirs, ours = (statistics.median(each) for each in zip(*rounds, strict=True))
    print(f"beyond the {TRIALS} s of measuring, median of {ROUNDS} alternating rounds:")
    print(
        f"NPF {theirs:.1f} s, nicbench {ours:.1f} s: {ours / theirs:.2f} of NPF's (target {TARGET})"
    )
    if ours > TARGET * theirs:
        sys.exit("the target was missed")


if __name__ == "__main__":
    main()
