"""One boot serves all tests here. `test_x.py` judges what the studies in `studies_x.py` left."""

import fcntl
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import qemu
from tests.support.lab import ROOT

HERE = Path(__file__).resolve().parent
_EXPERIMENTS = "from nicbench.readiness import study_folder\nstudy_folder.all_needs()"


@pytest.fixture(scope="session")
def studied(request, tmp_path_factory):
    """`studied("name")` is the folder that `study_name(folder)` filled in the guest."""
    qemu.require()
    chosen = {item.path.stem for item in request.session.items if item.path.parent == HERE}
    modules = sorted(name.replace("test_", "studies_", 1) for name in chosen)
    base = tmp_path_factory.getbasetemp()
    # pytest-xdist's workers share the folder above their own, and so the boot.
    base = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base
    root = base / "guest"
    with (base / "guest.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not root.exists():
            root.mkdir()
            python = [sys.executable, "-X", f"pycache_prefix={base / 'compiled'}"]
            # The guest would take far longer to compile what it imports.
            imports = "".join(f"import tests.kernel.{name}\n" for name in modules)
            writing = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
            subprocess.run(
                [*python, "-c", imports + _EXPERIMENTS], cwd=ROOT, env=writing, check=True
            )
            command = [*python, "-m", "tests.kernel.guest", str(root), *modules]
            qemu.run(command, root, cwd=ROOT, timeout_s=2400)

    def folder(name):
        assert (root / name).is_dir(), f"the guest did not reach {name}; see {root}"
        error = root / name / "error"
        assert not error.exists(), error.read_text()
        return root / name

    return folder
