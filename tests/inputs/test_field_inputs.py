"""Sites' lists of hosts and tools' reports as they are in the field. No address in them is contacted."""

import json
import re
import shutil

import pytest
import yaml

from experiments import registry
from nicbench.readiness.host_lists import ansible
from tests.support import hosts, lab

pytestmark = pytest.mark.slow


def has_row(rows, wanted):
    def fits(cell, expected):
        if isinstance(expected, str):
            return re.fullmatch(expected, cell, re.DOTALL)
        return cell and float(cell) == pytest.approx(expected, rel=0.002)

    return any(all(fits(row[key], wanted[key]) for key in wanted) for row in rows)


@pytest.mark.parametrize(
    "name",
    [
        "ansible-bmcs",
        "ansible-ssh-args",
        pytest.param("workload-suffix-k", marks=pytest.mark.lab),
        pytest.param("workload-thousands-comma", marks=pytest.mark.lab),
    ],
)
def test_a_shared_case_is_right(shared, tmp_path, name):
    if not (shared / "field-inputs").is_dir():
        pytest.skip("the field inputs are not in ../shared")
    if name.startswith("ansible"):
        hosts.require("ansible-inventory")
    case = json.loads((shared / "field-inputs/cases.json").read_text())[name]
    folder = shutil.copytree(shared / "field-inputs" / name, tmp_path / name)
    if name.startswith("workload"):
        registry.add_study(folder)
        results = lab.measure(folder, "own", {"duration_s": 1}, lab.SERVER_ONLY)
        rows = [
            {"metric": "rate", "value": each.values.get("rate")} | vars(each) for each in results
        ]
    else:
        done = lab.nicbench(folder, *case["args"])
        assert done.returncode == 0, done.stdout
        text = (folder / case["read"]).read_text()
        rows = [{"live": re.sub(r"(?m) *#.*", "", text), "said": text + done.stdout}]
    is_right = any(all(has_row(rows, row) for row in right) for right in case["right"])
    invalid = {"status": "invalid", "reason": f".*({case.get('cause')}).*"}
    assert is_right or ("cause" in case and has_row(rows, invalid))
    assert not any(has_row(rows, row) for row in case.get("never", ()))


SITE = """\
[servers]
spare ansible_host=192.0.2.4
oak ansible_host=192.0.2.5 ansible_become=yes ansible_become_method=su
oak-idrac ansible_host=192.0.2.105
[cards]
bf ansible_host=192.0.2.6 ansible_ssh_args='-o "ProxyJump=192.0.2.5"'
bf.ipmi.example
bf3 ansible_host=192.0.2.7 ansible_ssh_extra_args="{{ unknown }}" ansible_ssh_executable=tsh
[switches]
leaf1
"""


def test_only_machines_get_a_part_and_no_way_of_logging_in_is_dropped_unsaid(tmp_path):
    hosts.require("ansible-inventory")
    (tmp_path / "hosts").write_text(SITE)
    draft = ansible.read(tmp_path / "hosts")
    assert yaml.safe_load("\n".join(draft.lines)) == {
        "server": {"ssh": "192.0.2.5"},
        "nics": {
            "bf": {"ssh": "192.0.2.6", "via": "server", "profile": "generic"},
            "bf3": {"ssh": "192.0.2.7", "profile": "generic"},
        },
    }
    said = "\n".join(draft.todo)
    for words in (
        "oak is a guess",
        "without sudo",
        "bf3: Ansible gives",
        "ssh_executable",
        "leaf1",
    ):
        assert words in said
    assert "bf: " not in said
