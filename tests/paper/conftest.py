import pytest

from tests.support import documents


@pytest.fixture(scope="session")
def hostile(tmp_path_factory):
    return documents.hostile(tmp_path_factory.mktemp("hostile") / "a run")
