"""The emulated Arm card's system: Debian 11, built once and kept in the user's cache."""

import fcntl
import os
import shutil
import subprocess
import sys
from pathlib import Path

from store.errors import UserError
from store.records import digest

_RECIPE = Path(__file__).resolve().with_name("build-image.sh")
_MIRROR = "NICBENCH_DEBIAN_MIRROR"


def folder() -> Path:
    """Where the image of today's recipe is, or will be."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return cache / "nicbench" / f"arm-{digest(_RECIPE.read_text())}"


def built(path: str) -> Path:
    """The folder with `kernel`, `initramfs` and `disk`. `path` is where to look for programs."""
    image = folder()
    if image.is_dir():
        return image
    try:
        image.parent.mkdir(parents=True, exist_ok=True)
        with (image.parent / "arm.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not image.is_dir():
                _build(image, path)
    except OSError as error:
        raise UserError(
            f"cannot keep the Arm card's image in {image.parent}: {error.strerror}. "
            "Set XDG_CACHE_HOME to another folder."
        ) from None
    return image


def _build(image: Path, path: str) -> None:
    sys.stderr.write(
        f"Building the emulated Arm card's image, once, in {image} (about a minute).\n"
    )
    scratch = image.with_name("arm.unfinished")
    shutil.rmtree(scratch, ignore_errors=True)
    scratch.mkdir()
    mirror = os.environ.get(_MIRROR)
    try:
        done = subprocess.run(
            ["sh", _RECIPE, *([f"deb {mirror} bullseye main"] if mirror else [])],
            cwd=scratch,
            env=os.environ | {"PATH": path, "LC_ALL": "C"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
        )
        if done.returncode:
            said = "\n".join(f"  {line[:200]}" for line in done.stdout.splitlines()[-8:])
            raise UserError(
                f"the Arm card's image could not be built:\n{said}\nIt needs 1.5 GB of disk and a "
                f"mirror that has Debian 11. To use another, such as Debian's archive, set {_MIRROR}."
            )
        scratch.rename(image)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
