"""A whole run as ordinary users: sudo, tcsh with a banner, a busybox card, and odd names."""

import csv
import os
import re
import select
from collections import defaultdict
from contextlib import suppress

import pytest

from experiments.tools.tunnels import routing
from tests.support import hosts, lab

pytestmark = [pytest.mark.lab, hosts.needs_root]

PASSWORD = "it's $(a) pa55 word"
AWKWARD = "a b'c\"; touch /run/work/broke-out; $(touch /run/work/broke-out) `id` !x \\"
SWEEPS = {
    "speed": {"algorithm": "sha256", "size": "1 KiB"},
    "vpn": {"cipher": "aes-256-gcm"},
    # Unlike a batch, a saturating load stays valid when a busy machine slows the generator.
    "radius": {"workload": "saturating", "duration_s": 0.3, "timeout_s": 10},
    "https": {"tls": "1.3", "handshake": "full", "size": "1k"},
}
PREPARE = {
    "client": hosts.account("carol", 2002, sudo="NOPASSWD: ALL"),
    "server": hosts.account("alice", 2001, shell="/usr/bin/tcsh", password=PASSWORD, sudo="ALL")
    + hosts.account("nosudo", 2003, password=PASSWORD)
    + """
printf 'echo Welcome\\necho -n no newline\\nsh -c "echo a warning >&2"\\n' >/run/alice/.cshrc
echo 'Authorised use only' >/run/banner && echo 'Banner /run/banner' >>/run/sshd_config
mkdir "/run/alice/my 'tools'" && ln -s $(command -v openssl) "/run/alice/my 'tools'/openssl"
""",
    "no": hosts.busybox(),
    "1.10": hosts.account("bob", 2004),
}
#: Run as a bystander on a host, until told to stop: what anybody there can see.
WATCH = """
until [ -e /run/stop ]; do
    cat /proc/[0-9]*/cmdline | tr '\\0\\n' '  '; echo
    grep -rhoE '[0-9a-f]{32}' /run/work --include='*.conf' | sed 's/^/SECRET /'
    find /run/work /dev/shm -mindepth 1 -maxdepth 1 -perm /066 | sed 's/^/OPEN /'
    ss -Hltunp | awk '{ print "LISTENS", $5, $7 }'
    sleep 0.1
done >/run/seen 2>/dev/null </dev/null &
"""


@pytest.fixture(scope="module")
def machines(tmp_path_factory):
    hosts.require("sudo", "tcsh", "busybox")
    with lab.machines(tmp_path_factory.mktemp("lab"), ["no", "1.10"], PREPARE) as made:
        yield made


def converse(terminal, answers):
    """Give the answers to password prompts in turn, and all that the terminal showed."""
    shown, asked = "", 0
    with suppress(OSError):  # The end of a terminal's output is an error.
        while select.select([terminal], [], [], 300)[0]:
            shown += os.read(terminal, 4096).decode(errors="replace")
            if shown.count("sudo password on") > asked:
                os.write(terminal, f"{answers[min(asked, len(answers) - 1)]}\n".encode())
                asked += 1
    return shown


@pytest.fixture(scope="module")
def run(machines, tmp_path_factory):
    desk = hosts.Desk(*machines, tmp_path_factory.mktemp("study"))
    server = desk.entry("server", "alice", sudo=True, cpus=0, ports={"https": 8443})
    server |= {"programs": {"openssl": "~/my 'tools'/openssl"}, "environment": {"NOTE": AWKWARD}}
    nics = {"no": desk.entry("no", via="server"), "1.10": desk.entry("1.10", "bob")}
    client = desk.entry("client", "carol", sudo=True)
    lab.write_study(desk.folder, SWEEPS, {"client": client, "server": server, "nics": nics})
    inventory = desk.folder / "inventory.yaml"
    inventory.write_text(re.sub(r"'(no|1\.10)':", r"\1:", inventory.read_text()))

    lab.on(desk.lab, "server", WATCH)
    tables = ["--until", *(f"tables_{name}" for name in SWEEPS)]
    with desk.at_terminal("run", *tables, "--config", "effort=smoke", "results=run") as (
        process,
        terminal,
    ):
        desk.shown = converse(terminal, [PASSWORD])
        assert process.wait() == 0, desk.shown
    desk.seen = lab.on(desk.lab, "server", "touch /run/stop; cat /run/seen")
    return desk


def rows(run, experiment):
    with (run.folder / f"run/tables/{experiment}.csv").open() as file:
        return list(csv.DictReader(file))


def test_each_device_runs_what_it_can_and_keeps_its_name(run):
    statuses = {name: {row["device"]: row["status"] for row in rows(run, name)} for name in SWEEPS}
    assert statuses == {
        "speed": {"server": "ok", "no": "ok", "1.10": "ok"},
        "vpn": {"server": "ok", "no": "unsupported", "1.10": "unsupported"},
        "radius": {"server": "ok", "no": "unsupported", "1.10": "ok"},
        "https": {"server": "ok", "no": "unsupported", "1.10": "ok"},
    }, run.shown
    reasons = {row["device"]: row["reason"] for row in rows(run, "vpn")}
    assert "Add `sudo: true`" in reasons["1.10"]
    assert "not installed: " in reasons["no"]


def test_a_hosts_settings_reach_its_programs_as_text(run):
    assert "/run/alice/my 'tools'/openssl speed" in run.seen
    [record] = [r.record for r in lab.results(run.folder, "speed") if r.record.device == "server"]
    assert "taskset -c 0 " in record.steps["speed"].command
    assert lab.on(run.lab, "server", "ls /run/work /dev/shm") == "/dev/shm:\n\n/run/work:\n"


def test_the_route_is_recorded(run):
    facts = "".join(path.read_text() for path in (run.folder / "run/raw").rglob("facts/*"))
    assert f"from {run.addresses['client']} by data0 via {run.addresses['1.10']}" in facts
    assert f"from {run.addresses['server']} by data0 via 198.18.1.1" in facts


def test_the_password_is_asked_once_and_no_secret_is_kept_or_shown(run):
    assert run.shown.count("sudo password on") == run.shown.count("sudo password on server") == 1
    secrets = set(re.findall("^SECRET (.*)", run.seen, re.M))
    assert len(secrets) >= 2, "the watcher should have seen the VPN's and the RADIUS secret"
    processes = re.sub("^SECRET .*", "", run.seen, flags=re.M)
    files = [path for path in run.folder.rglob("*") if path.is_file() and ".ssh" not in path.parts]
    kept = "".join(path.read_text(errors="replace") for path in files)
    for secret in [PASSWORD, "pa55", "PRIVATE KEY", *secrets]:
        assert [secret in text for text in (run.shown, processes, kept)] == [False] * 3
    assert re.findall("^OPEN .*", run.seen, re.M) == []


def test_daemons_listen_on_the_data_address_only(run):
    """But for charon, which cannot bind to one address, and iperf3 inside the tunnel."""
    # While a program starts or ends, ss may list its socket without naming the program. So the
    # programs of each socket are gathered from all listings.
    programs = defaultdict(set)
    for socket, users in re.findall(r"^LISTENS (\S+) (.*)", run.seen, re.M):
        programs[socket].update(re.findall('"(.+?)"', users))
    assert programs[f"{run.addresses['server']}:8443"] == {"nginx"}
    allowed = (run.addresses["server"], routing.IPV4[1])
    elsewhere = {
        socket: names
        for socket, names in programs.items()
        if socket.rpartition(":")[0] not in allowed and names != {"charon"}
    }
    assert elsewhere == {f"{run.management['server']}:22": {"sshd"}}


def test_sudo_that_fails_is_explained_and_not_tried_again(machines, tmp_path):
    desk = hosts.Desk(*machines, tmp_path)
    client = desk.entry("client", "carol", sudo=True)
    desk.write(client=client, server=desk.entry("server", "alice", sudo=True))
    report = desk.doctor("speed,vpn")
    assert report.states["server"] == {"speed": "ready", "vpn": "no"}
    assert report.about["server"].count("there is no terminal to ask at") == 1

    with desk.at_terminal("doctor") as (_, terminal):
        shown = converse(terminal, ["wrong"])
    assert shown.count("sudo password on") == 3
    assert "3 incorrect password attempts" in shown

    with desk.at_terminal("doctor", "--experiments", "vpn") as (process, terminal):
        shown = converse(terminal, ["wrong", PASSWORD])
        assert process.wait() == 0, shown
    assert shown.count("sudo password on") == 2
