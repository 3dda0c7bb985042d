"""Commands for messages, in the form in which this user can paste them."""

import os
import shlex
import shutil
import sys
from collections.abc import Mapping
from pathlib import Path

#: The settings that say where a run's inventory, sweeps and results are.
PATHS = ("testbed", "sweeps", "results")


def command(subcommand: str, *arguments: object) -> str:
    """Return a nicbench command, such as `nicbench status DIR`, quoted for the shell.

    Whoever started with the script `run` is given that script to run with again.
    """
    script = os.environ.get("NICBENCH_SCRIPT")
    start = [script] if script and subcommand == "run" else [_program(), subcommand]
    return shlex.join([*start, *map(str, arguments)])


def path_settings(paths: Mapping[str, str], effort: str, measured_with: str | None) -> list[str]:
    """Return the settings by which a command with this effort finds a run's `paths`.

    Trials of another effort would displace the run's own, so they go to a folder of their own.
    """
    paths = dict(paths)
    if effort != measured_with and (results := paths.pop("results", "")).endswith(f"-{effort}"):
        paths["results"] = f"{results}-2"
    return [f"{key}={path}" for key, path in paths.items()]


def launcher() -> str:
    """Return how this user starts a run, without the path that only holds on this machine."""
    return "./run" if os.environ.get("NICBENCH_SCRIPT") else "nicbench run"


def _program() -> str:
    """Return `nicbench`, or its path if it is not on the PATH, as in a clone's `.venv`."""
    own = Path(sys.executable).with_name("nicbench")
    if shutil.which("nicbench") or not own.exists():
        return "nicbench"
    relative = own.relative_to(Path.cwd()) if own.is_relative_to(Path.cwd()) else own
    return str(relative if relative.parent.name else own)
