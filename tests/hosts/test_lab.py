import pytest

from hosts.lab import lab as lab_module
from store.errors import UserError
from tests.support import lab

pytestmark = pytest.mark.lab


def test_a_host_that_never_starts_is_given_up_with_what_it_said(tmp_path, monkeypatch):
    monkeypatch.setattr(lab_module, "_BOOT_POLLS", 200)
    stuck = dict.fromkeys(["client", "server"], "echo stuck here; sleep 600")
    with (
        pytest.raises(UserError, match=r"did not start: no sshd is listening\s+stuck here"),
        lab.machines(tmp_path, (), stuck),
    ):
        pass


def test_a_home_folder_that_cannot_be_read_is_passed_over(tmp_path, monkeypatch):
    # Permissions do not stop root, but a name that is too long does.
    monkeypatch.setenv("HOME", "/" + "x" * 300)
    results = lab.measure(tmp_path, "speed", {"algorithm": "sha256", "size": 16})
    assert {each.status for each in results} == {"ok"}


def test_an_old_unshare_is_named_as_the_cause(tmp_path, monkeypatch):
    old = tmp_path / "unshare"
    old.write_text("#!/bin/sh\necho ' --fork --kill-child --map-root-user'\n")
    old.chmod(0o755)
    monkeypatch.setattr(lab_module, "_SEARCH_PATH", f"{tmp_path}:{lab_module._SEARCH_PATH}")
    monkeypatch.setattr(lab_module.os, "getuid", lambda: 1000)
    with pytest.raises(UserError, match=r"util-linux 2\.35.*as root"), lab.machines(tmp_path):
        pass
