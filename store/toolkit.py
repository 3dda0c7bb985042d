"""The version and commit of this nicbench and how it was started, which a run folder records."""

import functools
import json
import subprocess
from contextlib import suppress
from importlib import metadata
from pathlib import Path

_ROOT = Path(__file__).resolve().parent.parent


@functools.cache
def toolkit() -> dict[str, str]:
    """Return the `version` and the `commit`, each `unknown` if the installation does not keep it."""
    version = commit = "unknown"
    with suppress(metadata.PackageNotFoundError):
        package = metadata.distribution("nicbench")
        version = package.version
        origin = json.loads(package.read_text("direct_url.json") or "{}")
        commit = origin.get("vcs_info", {}).get("commit_id", commit)
    if (_ROOT / ".git").exists():
        describe = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
        with suppress(FileNotFoundError):
            described = subprocess.run(describe, cwd=_ROOT, capture_output=True, text=True)
            commit = described.stdout.strip() or commit
    return {"version": version, "commit": commit}
