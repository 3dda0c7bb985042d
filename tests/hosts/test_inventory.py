"""Inventories as people write them, and their mistakes. Nothing here makes a connection."""

import json
import shlex
import subprocess

import jsonschema
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from hosts.config import inventory, schema
from hosts.host import Host
from nicbench.readiness import study_folder
from store.errors import UserError

GOOD = """\
format: 1
client: {ssh: me@client.example, address: 192.0.2.2}  # café
server: {ssh: me@server.example, address: 192.0.2.5}
nics:
  bf2:
    ssh: ubuntu@bf2.example
    via: server
    address: 192.0.2.15
    profile: bluefield-2
    sudo: true
"""
ODD = """\
format: "1"
reconnect_s: 0.5
notify:
nics:
  1.10: &card
    ssh: "me@[2001:db8::5]:2222"
    cpus: 2
    sudo: yes
    ports: {https: "8443"}
    environment: {A: 010, B: no, C: 1.10}
    programs:
  no: {<<: [*card], ssh: "2001:db8::6", via: 1.10, sudo: "Off"}
  null: {ssh: 'DOMAIN\\me@card.example'}
"""


def load(folder, content):
    path = folder / "mine.yaml"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return study_folder.load_inventory(str(path))


@pytest.mark.parametrize(
    ("old", "new", "line", "words"),
    [
        ("sudo:", "sudoo:", 10, "unknown key 'sudoo'. Did you mean 'sudo'?"),
        ("nics:", "nic:", 4, "Did you mean 'nics'?"),
        ("    address", "    adress", 8, "Did you mean 'address'?"),
        ("bluefield-2", "Bluefeld2", 9, "Did you mean 'bluefield-2'?"),
        ("via: server", "via: sever", 7, "Did you mean 'server'?"),
        ("via: server", "via: bf2", 7, "circle: bf2 -> bf2"),
        ("sudo: true", "ssh: other", 10, "duplicate key 'ssh'"),
        ("sudo: true", "sudo: true\n  bf2: {}", 11, "duplicate key 'bf2'"),
        ("  bf2:", "  Server:", 5, "duplicate name 'Server'"),
        ("  bf2:", "  ../up:", 5, "'../up' is not allowed"),
        ("  bf2:", "  =cmd:", 5, "'=cmd' is not allowed"),
        ("    address: 192.0.2.15\n", "", 5, "bf2 has no `address`"),
        ("    ssh: ubuntu@bf2.example\n", "", 5, "bf2 has no `ssh`"),
        ("192.0.2.15", "192.0.2.5", 8, "already the address of server"),
        ("192.0.2.15", "192.0.2.15/24", 8, "is not an IP address"),
        ("192.0.2.15", "0.0.0.0", 8, "cannot carry test traffic"),
        ("192.0.2.15", "2001:db8::1", 8, "the same IP version"),
        ("ubuntu@bf2.example", "-oProxyCommand=id", 6, "write [user@]host[:port]"),
        ("ubuntu@bf2.example", "me@$(id)", 6, "write [user@]host[:port]"),
        ("ubuntu@bf2.example", "bf2.example:70000", 6, "70000 is no port"),
        ("me@server.example", "me@[2001:db8::5]:22", 3, "Put an IPv6 target in quotes"),
        ("sudo: true", "sudo: maybe", 10, "a valid boolean, not 'maybe'"),
        ("sudo: true", "key: ~nobody-here/key", 10, "there is no file"),
        ("sudo: true", "cpus: 0; id", 10, "write it like 2, 0-3"),
        ("sudo: true", "cpus: [0, 1]", 10, "expected one value"),
        ("sudo: true", "workdir: /tmp/a;b", 10, "use an absolute path"),
        ("sudo: true", "ports: {htps: 80}", 10, "Did you mean 'https'?"),
        ("sudo: true", "ports: {https: 0}", 10, "greater than or equal to 1"),
        ("sudo: true", "programs: {opensl: /x}", 10, "Did you mean 'openssl'?"),
        ("sudo: true", "programs: {openssl: bin/openssl}", 10, "starts with / or ~/"),
        ("sudo: true", "programs: {openssl: /a=b/openssl}", 10, "has no '='"),
        ("sudo: true", "environment: {A;B: x}", 10, "a variable's name"),
        ("sudo: true", 'environment: {A: "x\\ny"}', 10, "use one line"),
        ("sudo: true", "options: {vpm: {}}", 10, "Did you mean 'vpn'?"),
        ("    sudo", "\tsudo", 10, "Indent with spaces"),
        ("sudo: true", "sudo: \x07", 10, "a control character"),
        ("sudo: true", "link_rate: 80Mbit/s", 10, "only a lab caps its links"),
        ("sudo: true", "link_rate: 80", 10, "from 1Mbit/s to 100Gbit/s"),
        ("sudo: true", "link_rate: 80MB/s", 10, "cannot read '80MB/s'"),
        ("format: 1", "clients: {a: {ssh: a.example}}", 2, "there are `clients` too"),
        ("client: {", "clients:\n  bf2: {", 6, "duplicate name 'bf2'"),
        ("client: {", "clients:\n  server: {", 3, "duplicate name 'server'"),
        ("client: {", "clients:\n  a: {ssh: a.example}\n  b: {", 3, "a has no `address`"),
        ("format: 1", "format: 99", 1, "Upgrade nicbench"),
        ("format: 1", "lab: true", 2, "the lab sets `address` itself"),
        ("format: 1", "```yaml", 1, "Remove the ``` lines"),
        (GOOD, "", 1, "nothing to measure"),
        (GOOD, "- a list", 1, "expected lines of the form"),
        (GOOD, "a: &a [*a]", 1, "over the limit"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_mistake_is_refused_with_its_line(tmp_path, old, new, line, words):
    with pytest.raises(UserError) as refusal:
        load(tmp_path, GOOD.replace(old, new))
    assert str(refusal.value).startswith(f"{tmp_path / 'mine.yaml'}, line {line}: ")
    assert words in str(refusal.value)


@pytest.mark.parametrize(
    "saved",
    [
        *(
            GOOD.replace("\n", "\r\n").encode(encoding)
            for encoding in ("utf-8-sig", "utf-16", "utf-16-le", "cp1252")
        ),
        GOOD.replace("\n", "\t\n").replace("  #", "\t#"),
        GOOD.replace("    ", "\N{NO-BREAK SPACE}" * 4),
        f"---\n{GOOD}...\n",
    ],
    ids=range(7),
)
def test_a_file_as_it_is_really_saved_reads_the_same(tmp_path, saved):
    assert load(tmp_path, saved).file == load(tmp_path, GOOD).file


def test_text_stays_text(tmp_path):
    hosts = load(tmp_path, ODD).hosts
    assert list(hosts) == ["1.10", "no", "null"]
    first, second = hosts["1.10"].entry, hosts["no"].entry
    assert (first.cpus, first.sudo, first.ports) == ("2", True, {"https": 8443})
    assert (second.via, second.sudo, second.ssh) == ("1.10", False, "2001:db8::6")
    assert second.environment == {"A": "010", "B": "no", "C": "1.10"}


def test_a_key_with_no_value_may_end_at_a_comma_or_a_brace(tmp_path):
    hosts = load(tmp_path, "{lab: true, nics: {a:, b:}}").hosts
    assert list(hosts) == ["client", "server", "a", "b"]


@given(st.text(st.characters(codec="utf-8", min_codepoint=32), min_size=1, max_size=30))
def test_any_value_of_a_variable_reaches_the_program_unchanged(tmp_path_factory, value):
    content = json.dumps({"server": {"ssh": "a.example", "environment": {"V": value}}})
    try:
        spec = load(tmp_path_factory.getbasetemp(), content).hosts["server"]
    except UserError:
        assert not value.isprintable() or max(value) > "\uffff"
        return
    command = Host(spec, None, None, None).command_at("printenv", "V")
    assert subprocess.check_output(["sh", "-c", command]).decode() == f"{value}\n"
    assert shlex.split(command)[1] == f"V={value}"


def schema_errors(text):
    """As an editor sees it: the scalars typed by YAML's own rules, and the keys as text."""
    checker = jsonschema.Draft7Validator(json.loads(schema.FILE.read_text()))
    checker.check_schema(checker.schema)
    return [
        error.message for error in checker.iter_errors(json.loads(json.dumps(yaml.safe_load(text))))
    ]


def test_the_committed_schema_is_current():
    assert schema.FILE.read_text() == schema.text(), schema.__doc__


@pytest.mark.parametrize(
    "text",
    [
        GOOD,
        ODD,
        "lab: true\nserver:\nnics:\n  a:\n",
        "{lab: true, clients: {a: {link_rate: 1Gbit/s}}}",
    ],
    ids=range(4),
)
def test_the_schema_accepts_what_the_loader_accepts(tmp_path, text):
    assert load(tmp_path, text).hosts
    assert schema_errors(text) == []


@pytest.mark.parametrize(
    "mistake",
    ["sudoo: true", "sudo: maybe", "cpus: x", "ports: {https: 0}", "environment: {1A: b}"],
)
def test_the_schema_refuses_mistakes(mistake):
    assert len(schema_errors(GOOD.replace("sudo: true", mistake))) == 1


def test_shipped_inventories_load_and_name_no_real_host():
    for path in inventory.FOLDER.glob("*.yaml"):
        shipped = study_folder.load_inventory(path.stem)
        assert schema_errors(path.read_text()) == []
        for entry in [] if shipped.file.lab else [host.entry for host in shipped.hosts.values()]:
            assert entry.ssh.endswith(".example") and entry.address.startswith("192.0.2.")
