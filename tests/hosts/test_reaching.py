"""Every way of reaching a host, tried through `nicbench doctor` and an ordinary inventory."""

import re
import shutil
import subprocess
import time

import pytest

from tests.support import hosts, lab

pytestmark = pytest.mark.lab

#: Only the server and the card are on this link.
CARD = "198.19.1.2"
WIRING = f"""
ip link add tmfifo_net0 netns h3 type veth peer name tmfifo_net0 netns h11 &&
ip -n h3 address add 198.19.1.1/24 dev tmfifo_net0 && ip -n h3 link set tmfifo_net0 up &&
ip -n h11 address add {CARD}/24 dev tmfifo_net0 && ip -n h11 link set tmfifo_net0 up
"""


@pytest.fixture(scope="module")
def machines(tmp_path_factory):
    prepare = dict.fromkeys(["server", "card"], hosts.SECOND_PORT)
    with lab.machines(tmp_path_factory.mktemp("lab"), ["card"], prepare) as made:
        made[0].run(WIRING)
        yield made


@pytest.fixture
def desk(machines, tmp_path):
    desk = hosts.Desk(*machines, tmp_path)
    desk.user = desk.entry("card")["ssh"].split("@")[0]
    return desk


def new_key(path, passphrase=""):
    subprocess.run(["ssh-keygen", "-qt", "ed25519", "-N", passphrase, "-f", path], check=True)
    return path.with_suffix(".pub").read_text()


def test_aliases_jump_hosts_proxies_via_and_other_ports(desk):
    server, card = desk.management["server"], desk.management["card"]
    for listed in (f"[{CARD}]:2200", f"[{card}]:2200", "named-key"):
        desk.trust("card", listed)
    (desk.home / ".ssh/more").write_text(f"Host included\n HostName {card}\n")
    desk.ssh_config(f"""
Include {desk.home}/.ssh/more
Host gate
 HostName {server}
Host behind-*
 HostName {CARD}
 Port 2200
Host behind-jump
 ProxyJump gate
Host behind-two
 ProxyJump {desk.management["client"]},{desk.user}@{server}:22
Host behind-command
 ProxyCommand ssh -F {desk.home}/.ssh/config -W %h:%p gate
Host renamed
 HostName {desk.addresses["card"]}
 Port 2200
 HostKeyAlias named-key
 ProxyJump gate
Host *
 User {desk.user}
""")
    subprocess.run(["ssh-keygen", "-Hf", desk.known_hosts], check=True, capture_output=True)
    aliases = ["included", "behind-jump", "behind-two", "behind-command", "renamed"]
    nics = {alias: {"ssh": alias} for alias in aliases} | {
        "port": {"ssh": f"{desk.user}@{card}:2200"},
        "via": {"ssh": f"{CARD}:2200", "via": "server"},
        "via-via": {"ssh": f"{card}:2200", "via": "via"},
    }
    desk.write(server={"ssh": "gate"}, nics=nics)

    report = desk.doctor()

    assert report.column() == dict.fromkeys(["server", *nics], "ready"), report.text
    assert report.status == 0
    # All of them did arrive at the card, and none at the server.
    assert all("same machine as included" in report.about[name] for name in list(nics)[1:])
    assert "same machine" not in report.about["included"]


def test_ipv6(desk):
    try:
        desk.lab.run(
            "ip address add 2001:db8::1/64 dev management nodad && "
            "ip -n h11 address add 2001:db8::11/64 dev mgmt0 nodad"
        )
    except Exception as error:
        pytest.skip(f"no IPv6 here: {error}")
    desk.trust("card", "[2001:db8::11]:2200")
    desk.ssh_config("Host 2001:db8::11\n Port 2200")
    targets = {"brackets": f"{desk.user}@[2001:db8::11]:2200", "bare": f"{desk.user}@2001:db8::11"}
    desk.write(nics={name: {"ssh": target} for name, target in targets.items()})
    assert desk.doctor().column() == dict.fromkeys(targets, "ready")


def test_key_files_and_agents(desk, tmp_path_factory):
    good, locked = desk.folder / "my key", desk.folder / "locked"
    (desk.home / ".ssh/id_ed25519").rename(good)
    shutil.copy(good, locked)
    subprocess.run(["ssh-keygen", "-qp", "-a1", "-N", "secret", "-f", locked], check=True)
    public = subprocess.run(["ssh-keygen", "-yf", good], check=True, capture_output=True).stdout
    locked.with_suffix(".pub").write_bytes(public)
    others = [desk.folder / f"other{number}" for number in range(8)]
    for path in others:
        new_key(path)
    folder = tmp_path_factory.mktemp("agents")
    agents = {"usual": [good], "crowded": [*others, good]}
    desk.ssh_config(f"""
Host no-agent-* named
 IdentityAgent none
Host *-locked
 IdentityFile {locked}
Host crowded-locked
 IdentityAgent {folder}/crowded
Host only-other
 IdentitiesOnly yes
 IdentityFile {others[0]}
Host *
 HostName {desk.management["card"]}
 User {desk.user}
""")
    names = ["agent", "named", "crowded-locked", "no-agent-locked", "only-other"]
    nics = {name: {"ssh": name} for name in names}
    nics["named"]["key"] = "my key"
    desk.write(nics=nics)
    desk.environment["SSH_AUTH_SOCK"] = str(folder / "usual")
    running = [
        subprocess.Popen(["ssh-agent", "-Da", folder / name], stdout=subprocess.PIPE)
        for name in agents
    ]
    try:
        for agent, (name, keys) in zip(running, agents.items(), strict=True):
            agent.stdout.readline()
            subprocess.run(
                ["ssh-add", "-q", *keys], env={"SSH_AUTH_SOCK": folder / name}, check=True
            )
        report = desk.doctor()
    finally:
        for agent in running:
            agent.kill()
            agent.communicate()

    assert list(report.column().values()) == ["ready", "ready", "ready", "no", "no"], report.text
    assert f"passphrase for key '{str(locked)[:100]}" in report.about["no-agent-locked"]
    assert "Permission denied (publickey)" in report.about["only-other"]


def test_unknown_and_changed_host_keys_are_refused_and_the_printed_fix_works(desk):
    card, server = desk.management["card"], desk.management["server"]
    stranger = new_key(desk.folder / "stranger")
    # A host may have several keys of one type, and that which matches need not be the last.
    desk.known_hosts.write_text(f"[{card}]:2200 {stranger}")
    desk.trust("server", server)
    with desk.known_hosts.open("a") as file:
        file.write(f"{server} {stranger}")
    desk.ssh_config(f"Host *\n User {desk.user}")
    nics = {"new": {"ssh": f"{CARD}:2200", "via": "server"}, "changed": {"ssh": f"{card}:2200"}}
    desk.write(server={"ssh": server}, nics=nics)
    before = desk.known_hosts.read_text()

    report = desk.doctor()

    assert report.column() == {"server": "ready", "new": "no", "changed": "no"}
    assert desk.known_hosts.read_text() == before
    yes = desk.folder / "yes"
    yes.write_text("#!/bin/sh\necho yes\n")
    yes.chmod(0o755)
    desk.environment |= {"SSH_ASKPASS": str(yes), "SSH_ASKPASS_REQUIRE": "force"}
    assert f"Offending ED25519 key in {desk.known_hosts}:1" in report.about["changed"]
    fix = re.search("is unknown .*accept it with: (.*)", report.about["new"])[1]
    assert (done := desk.shell(fix)).returncode == 0, done.stdout
    desk.environment["SSH_ASKPASS_REQUIRE"] = "never"
    assert desk.doctor().column() == {"server": "ready", "new": "ready", "changed": "no"}


def test_hosts_that_do_not_answer_cost_one_short_wait_together(desk):
    desk.ssh_config(f"""
Host mute*
 ProxyCommand sleep 120
Host broken
 ProxyCommand sh -c 'echo no tunnel today >&2'
Host circle
 ProxyJump circle
Host *
 User {desk.user}
""")
    mute = {f"mute{number}": {"ssh": f"mute{number}"} for number in range(12)}
    nics = mute | {
        "closed": {"ssh": f"{desk.management['card']}:9"},
        "behind-mute": {"ssh": CARD, "via": "mute0"},
        "closed-behind": {"ssh": f"{CARD}:9", "via": "server"},
        "broken": {"ssh": "broken"},
        "circle": {"ssh": "circle"},
    }
    desk.write(server=desk.entry("server"), nics=nics)

    started = time.monotonic()
    report = desk.doctor("speed", "--timeout", "2")

    assert time.monotonic() - started < 2 * len(mute)
    assert report.column() == {"server": "ready"} | dict.fromkeys(nics, "no")
    assert report.status == 1
    for name, words in {
        "mute3": "cannot reach mute3: Connection timed out during banner exchange",
        "closed": "Connection refused",
        "behind-mute": "via mute0: cannot reach mute0",
        "closed-behind": "connect failed: Connection refused",
        "broken": "no tunnel today",
        "circle": "circle",
    }.items():
        assert words in report.about[name].partition("PROBLEM")[2]
