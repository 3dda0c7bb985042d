"""`nicbench init` from an Ansible inventory or a CloudLab manifest."""

import pytest
import yaml

from hosts.config import inventory
from nicbench.readiness import scaffold
from nicbench.readiness.host_lists import ansible, cloudlab
from store.errors import UserError
from tests.support import hosts, lab

INI = """\
[servers]
xeon ansible_host=192.0.2.5 ansible_password=hunter2 ansible_become=yes
[loadgen]
gen.example:2222
[dpus]
bf[01:02].example ansible_user=ubuntu ansible_ssh_common_args='-o ProxyJump=zoe@192.0.2.5'
[others]
localhost ansible_connection=local
db ansible_host=2001:db8::7 ansible_port="{{ db_port }}" db_port=2200
[all:vars]
ansible_become_password=hunter2
"""
YAML = """\
all:
  vars: {ansible_user: zoe, ansible_password: hunter2}
  children:
    smartnics:
      vars: {ansible_port: 2022}
      hosts:
        card[1:2]: {ansible_ssh_common_args: -J big}
    rack:
      hosts:
        big: {ansible_host: "{{ lookup('pipe', 'touch ran') }}", ansible_user: "{{ ansible_password }}"}
"""


def node(name, host, *addresses, port=22):
    interfaces = "".join(
        f'<interface><ip address="{each}" netmask="255.255.255.0"/></interface>'
        for each in addresses
    )
    logins = "".join(
        f'<login authentication="ssh-keys" hostname="{host}" port="{port}" username="{user}"/>'
        for user in ("ann", "zoe")
    )
    return (
        f'<node client_id="{name}">{interfaces}<services>{logins}</services>'
        '<e:vnode hardware_type="r7525"/></node>\n'
    )


MANIFEST = (
    '<?xml version="1.0" encoding="UTF-8"?>\n<rspec xmlns="http://www.geni.net/resources/rspec/3" '
    'xmlns:e="http://www.protogeni.net/resources/rspec/ext/emulab/1" type="manifest">\n'
    + node("node0", "a.example", "198.51.100.1", "192.0.2.1")
    + node("node1", "b.example", "192.0.2.2", port=26010)
    + '<node client_id="store"/><e:password name="p">hunter2</e:password></rspec>\n'
)


def written(folder, read, text, encoding="utf-8"):
    (folder / "hosts").write_text(text, encoding)
    list(scaffold.write(folder / "study", read(folder / "hosts")))
    text = (folder / "study/inventory.yaml").read_text()
    assert "hunter2" not in text
    return yaml.safe_load(text), text


@pytest.mark.slow
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_ini_with_ranges_ports_and_group_vars(tmp_path, encoding):
    hosts.require("ansible-inventory")
    (tmp_path / "group_vars").mkdir()
    (tmp_path / "group_vars/all.yml").write_text("ansible_user: zoe\n")
    found, text = written(tmp_path, ansible.read, INI, encoding)
    card = {"via": "server", "profile": "generic"}
    assert found == {
        "format": 1,
        "server": {"ssh": "zoe@192.0.2.5", "sudo": True},
        "client": {"ssh": "zoe@gen.example:2222"},
        "nics": {name: {"ssh": f"ubuntu@{name}.example"} | card for name in ("bf01", "bf02")},
    }
    for words in ("zoe@[2001:db8::7]:2200", "`address` of server, client, bf01, bf02", "localhost"):
        assert words in text


@pytest.mark.slow
def test_yaml_whose_templates_are_not_run(tmp_path, monkeypatch):
    hosts.require("ansible-inventory")
    monkeypatch.chdir(tmp_path)
    _, text = written(tmp_path, ansible.read, YAML)
    entries = {
        name: (it.entry.ssh, it.entry.via) for name, it in inventory.load("study").hosts.items()
    }
    assert entries == {"server": ("big", None)} | {
        name: (f"zoe@{name}:2022", "server") for name in ("card1", "card2")
    }
    assert "server: ansible_host is encrypted or a template" in text
    assert not (tmp_path / "ran").exists()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("all:\n  hosts:\n    a: {ansible_password: hunter2\n", "cannot read .*YAML"),
        ("[a]\nb ansible_password=hunter2 oops\n", "Expected key=value"),
        ("#!/bin/sh\ntouch ran\n", "cannot read"),
        ("", "names no host"),
    ],
)
def test_an_inventory_that_cannot_be_used(tmp_path, monkeypatch, text, cause):
    hosts.require("ansible-inventory")
    monkeypatch.chdir(tmp_path)
    (tmp_path / "hosts").touch(mode=0o755)
    with pytest.raises(UserError, match=cause) as refusal:
        written(tmp_path, ansible.read, text)
    assert "hunter2" not in str(refusal.value)
    assert [path.name for path in tmp_path.iterdir()] == ["hosts"]


@pytest.mark.parametrize(("me", "user"), [("zoe", "zoe"), ("other", "ann")])
def test_a_manifest_gives_logins_and_the_addresses_of_the_shared_link(
    tmp_path, monkeypatch, me, user
):
    monkeypatch.setenv("LOGNAME", me)
    found, text = written(tmp_path, cloudlab.read, f"\n{MANIFEST}", "utf-8-sig")
    assert found["server"] == {"ssh": f"{user}@a.example:22", "address": "192.0.2.1", "sudo": True}
    assert found["client"]["ssh"] == f"{user}@b.example:26010"
    assert list(inventory.load(str(tmp_path / "study")).hosts) == ["client", "server"]
    assert "node0 is a guess" in text
    assert ("Check that ann is yours" in text) == (me == "other")


def test_several_load_generators_become_clients(tmp_path):
    generators = node("gen1", "c.example", "192.0.2.3") + node("gen2", "d.example", "192.0.2.4")
    manifest = MANIFEST.replace("</rspec>", f"{generators}</rspec>")
    _, text = written(tmp_path, cloudlab.read, manifest)
    clients = inventory.load(str(tmp_path / "study")).clients
    assert {each.name: each.entry.address for each in clients} == {
        "gen1": "192.0.2.3",
        "gen2": "192.0.2.4",
    }
    assert "none was found" not in text


def test_names_in_a_manifest_stay_text(tmp_path):
    odd = MANIFEST.replace("node1", "nic: x&#10;notify: y").replace("a.example", "-oProxyCommand=z")
    found, text = written(tmp_path, cloudlab.read, odd)
    assert (list(found), list(found["nics"])) == (["format", "nics"], ["nic-x-notify-y"])
    assert "Left out: node0 (cannot read" in text


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (MANIFEST[:300], "not valid XML"),
        ("<html/>", "no manifest"),
        ('<rspec type="request"><node/></rspec>', "of the type request"),
        ('<rspec type="manifest"><node/></rspec>', "no node with a login"),
        ('<!DOCTYPE r [<!ENTITY a "b">]><rspec/>', "entities"),
    ],
)
def test_a_manifest_that_cannot_be_used(tmp_path, text, cause):
    with pytest.raises(UserError, match=cause):
        written(tmp_path, cloudlab.read, text)


@pytest.mark.slow
def test_the_command_says_what_is_left_and_replaces_no_inventory(tmp_path):
    (tmp_path / "m.xml").write_text(MANIFEST)
    first = lab.nicbench(tmp_path, "init", "s", "--cloudlab", "m.xml", "--example", "http2")
    assert "Left to fill in:\n  - server: node0 is a guess" in first.stdout
    assert (tmp_path / "s/workloads/http2.yaml").exists()
    again = lab.nicbench(tmp_path, "init", "s", "--cloudlab", "m.xml")
    assert again.returncode
    assert "inventory.yaml exists" in again.stdout
