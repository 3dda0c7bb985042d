import os
from pathlib import Path

import pytest
from hypothesis import settings

from experiments import registry

ROOT = Path(__file__).resolve().parent.parent

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """Other people's logs and papers, kept beside the checkout because they are not ours."""
    folder = ROOT.parent / "shared"
    if not (folder / "published").is_dir():
        pytest.skip("the authors' logs and the tool samples are not in ../shared")
    return folder


@pytest.fixture(autouse=True, scope="session")
def own_lab():
    """Tests judge no speed, so their labs need not wait for others on this machine.

    Their hosts share all CPUs, as two labs that pinned theirs would crowd the same ones.
    """
    os.environ["NICBENCH_LAB_CPUS"] = "shared"
    os.environ["NICBENCH_LAB_NAME"] = f"test-{os.getpid()}"


@pytest.fixture(autouse=True, scope="module")
def no_study():
    """A study's own experiments are known to the whole process, until they are forgotten."""
    yield
    registry._from_runs.clear()
    registry.add_study(None)
