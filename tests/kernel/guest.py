"""Runs in the guest: every `study_*` function of the named modules, each with a folder of its own."""

import importlib
import sys
import time
import traceback
from pathlib import Path


def main(root, modules):
    for module in modules:
        for name, study in vars(importlib.import_module(f"tests.kernel.{module}")).items():
            if name.startswith("study_"):
                folder, started = Path(root, name.removeprefix("study_")), time.monotonic()
                folder.mkdir()
                try:
                    study(folder)
                except Exception:
                    (folder / "error").write_text(traceback.format_exc())
                print(f"{name} took {time.monotonic() - started:.0f} s", flush=True)


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2:])
