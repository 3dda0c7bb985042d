"""One job that builds from the records: `build.py KIND NAME FOLDER STUDY SETTINGS STAMP`.

The rules call this with `shell:`, since `script:` cannot start a Python whose path has a space.
"""

import gc
import importlib
import json
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))

from experiments import registry
from nicbench.engine import building
from store.errors import UserError, explained


def main(kind: str, name: str, folder: str, study: str, settings: str, stamp: str) -> None:
    gc.disable()  # Importing pandas leaves no garbage to find.
    importlib.import_module("analysis.run")
    gc.freeze()
    gc.enable()
    gc.set_threshold(100_000)  # Nor does a table of many small rows.
    try:
        registry.add_study(Path(study), workloads=False)
        building.job(kind, name, folder, json.loads(settings), Path(stamp))
    except (UserError, OSError) as error:
        sys.exit(f"nicbench: {explained(error)}")
    gc.freeze()  # Nothing needs sweeping at exit.


if __name__ == "__main__":
    main(*sys.argv[1:])
