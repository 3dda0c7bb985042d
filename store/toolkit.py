"""Which nicbench wrote a run folder."""

import functools
import json
import subprocess
from importlib import metadata
from pathlib import Path

_ROOT = Path(__file__).resolve().parent.parent


@functools.cache
def toolkit() -> dict[str, str]:
    """The version and the commit, each `unknown` where the installation does not keep it."""
    version = commit = "unknown"
    try:
        package = metadata.distribution("nicbench")
        version = package.version
        origin = json.loads(package.read_text("direct_url.json") or "{}")
        commit = origin.get("vcs_info", {}).get("commit_id", commit)
    except metadata.PackageNotFoundError:
        pass
    if (_ROOT / ".git").exists():
        describe = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
        try:
            found = subprocess.run(describe, cwd=_ROOT, capture_output=True, text=True)
            commit = found.stdout.strip() or commit
        except FileNotFoundError:
            pass
    return {"version": version, "commit": commit}
