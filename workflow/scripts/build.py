"""Build one job's files from a run folder's records.

The rules call this with `shell:`, since `script:` cannot start a Python whose path has a space.
"""

import argparse
import gc
import io
import json
import sys
from contextlib import redirect_stdout
from pathlib import Path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=["tables", "verdicts", "figures", "paper", "report"])
    parser.add_argument("experiment", nargs="?", default="")
    parser.add_argument("--results", type=Path, required=True, help="the run folder")
    parser.add_argument("--study", type=Path, required=True, help="has the user's experiments")
    parser.add_argument("--settings", type=json.loads, default={}, help="as a JSON object")
    arguments = parser.parse_args()

    # The garbage collector would search the imports and the many small rows, and find nothing.
    gc.set_threshold(1_000_000)
    sys.path.insert(0, str(Path(__file__).resolve().parents[2]))
    from experiments import registry
    from store.errors import UserError, explained
    from store.status_line import ERASE
    from workflow.building import build
    from workflow.stamps import Job

    gc.freeze()
    gc.set_threshold(100_000)
    job = Job(arguments.kind, arguments.experiment)
    said = io.StringIO()
    try:
        with redirect_stdout(said):
            registry.add_study(arguments.study, workloads=False)
            build(job, arguments.results, arguments.settings)
    except (UserError, OSError) as error:
        sys.exit(f"nicbench: {explained(error)}")
    finally:
        # The terminal's last line shows the workflow's progress.
        if message := said.getvalue():
            print(ERASE + message if sys.stdout.isatty() else message, end="")
    gc.freeze()  # Or it would search them all again at exit.


if __name__ == "__main__":
    main()
