"""Commands for messages, in the form in which this user can paste them."""

import os
import shlex
import shutil
import sys
from pathlib import Path


def command(subcommand: str, *arguments: object) -> str:
    """Return a nicbench command, such as `nicbench status DIR`, quoted for the shell.

    Whoever started with the script `run` is given that script to run with again.
    """
    script = os.environ.get("NICBENCH_SCRIPT")
    start = [script] if script and subcommand == "run" else [_program(), subcommand]
    return shlex.join([*start, *map(str, arguments)])


def _program() -> str:
    """Return `nicbench`, or its path if it is not on the PATH, as in a clone's `.venv`."""
    own = Path(sys.executable).with_name("nicbench")
    if shutil.which("nicbench") or not own.exists():
        return "nicbench"
    relative = own.relative_to(Path.cwd()) if own.is_relative_to(Path.cwd()) else own
    return str(relative if relative.parent.name else own)
