"""The shipped profiles' commands, on text in the form that the drivers' sources print."""

import os
import subprocess

import pytest

from hosts.config import profile
from nicbench.readiness import study_folder
from store.errors import UserError
from tests.support.ktls import program, switch, write_profile

LINUX = "Cipher Ops:          3 \nAead Ops:        700 \nFallback:          2 \n"
VENDOR = "Cipher_ops: 3 \nAead_ops: 4000000000 \nFallback: 1 \n"
INLINE = "TLS PDU Tx: 55 \nTLS PDU Rx: 6 \nDTLS PDU Tx: 9\n"


def offload(name):
    return profile.read(profile.FOLDER / f"{name}.yaml").tls_offload


def shell(command, folder):
    command = command.replace("/sys/kernel/debug/cxgb4", str(folder))
    environment = {"PATH": f"{folder}:{os.environ['PATH']}", "INTERFACE": "p0"}
    return subprocess.run(command, shell=True, env=environment, capture_output=True, text=True)


def test_chelsio_counters_in_both_spellings(tmp_path):
    coprocessor, inline = offload("chelsio-t6").values()
    assert shell(coprocessor.counter, tmp_path).stdout == ""
    for card, crypto in (("a", LINUX), ("b", VENDOR)):
        (tmp_path / card).mkdir()
        (tmp_path / card / "crypto").write_text(crypto)
    (tmp_path / "b/tls").write_text(INLINE)
    commands = (coprocessor.counter, coprocessor.fallbacks, inline.counter)
    assert [shell(each, tmp_path).stdout for each in commands] == ["4000000700\n", "3\n", "55\n"]


@pytest.mark.parametrize("name", ["bluefield-2", "bluefield-3"])
@pytest.mark.parametrize(("state", "status"), [("on", 0), ("off [fixed]", 1)])
def test_bluefield_feature_and_counter(tmp_path, name, state, status):
    features = f"tls-hw-tx-offload: {state}\\ntls-hw-rx-offload: on\\n"
    counters = "     tx_tls_encrypted_bytes: 12\\n     tx0_tls_encrypted_bytes: 12\\n"
    program(tmp_path / "ethtool", f'[ $1 = -k ] && printf "{features}" || printf "{counters}"')
    mode = offload(name)["device"]
    assert shell(mode.active, tmp_path).returncode == status
    assert shell(mode.counter, tmp_path).stdout == "12\n"


def test_a_mode_cannot_take_a_software_modes_name(tmp_path):
    write_profile(tmp_path, userspace=switch("x"))
    with pytest.raises(UserError, match="'userspace' is a reserved name"):
        study_folder.check_profile(tmp_path / "profiles/card.yaml")
