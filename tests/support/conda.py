"""conda-forge's programs, fetched once into the user's cache."""

import fcntl
import os
import shutil
import subprocess
from pathlib import Path

import pytest

_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "nicbench"


def openssl(version):
    return program("openssl", version)


def program(name, version):
    """The program's path. A download that fails is an error, so that it cannot pass for a skip."""
    prefix = _CACHE / f"{name}-{version}"
    _CACHE.mkdir(parents=True, exist_ok=True)
    with (_CACHE / f"{name}-{version}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (prefix / "whole").exists():
            if not shutil.which("micromamba"):
                pytest.skip(
                    f"{name} {version} comes from conda-forge, and micromamba is not on PATH"
                )
            shutil.rmtree(prefix, ignore_errors=True)
            create = [
                "micromamba",
                "create",
                "-qy",
                "-p",
                prefix,
                "--override-channels",
                "-c",
                "conda-forge",
            ]
            subprocess.run([*create, f"{name}={version}"], check=True, timeout=600)
            (prefix / "whole").touch()
    return str(prefix / "bin" / name)
