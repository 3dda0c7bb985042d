"""`nicbench doctor` finds what would spoil a run, and changes nothing."""

import re
import subprocess

import pytest
import yaml

from hosts.config import inventory
from hosts.ssh.lease import Holder
from hosts.testbed import Testbed
from tests.support import hosts, lab

pytestmark = [pytest.mark.lab, hosts.needs_root]


def sysfs(speed_mbit):
    return f"""mount -t tmpfs none /sys/class/net && mkdir -p /sys/class/net/data0/device
echo {speed_mbit} >/sys/class/net/data0/speed
"""


PREPARE = {
    "client": sysfs(1000),
    "server": hosts.account("alice", 2001, sudo="NOPASSWD: ALL"),
    "a-busybox": hosts.busybox(without=["awk", "setsid"]),
    "fast": sysfs(25_000)
    + """mount -t tmpfs none /sys/devices/system/cpu && mkdir -p /sys/devices/system/cpu/cpu0/cpufreq
echo powersave >/sys/devices/system/cpu/cpu0/cpufreq/scaling_governor
""",
    "no-nginx": "mount --bind /dev/null /usr/sbin/nginx",
    "rshim": "ip link set data0 down; ip link set data0 name tmfifo_net0; ip link set tmfifo_net0 up",
    "unplugged": "ip link set data0 down",
    "wrong-way": "ip route add 198.18.0.2 dev mgmt0",
    "gateway": "cp /bin/sleep /run/charon; /run/charon 900 &",
    "deaf": "echo 1 >/proc/sys/net/ipv4/icmp_echo_ignore_all",
}
#: Every file that a host's users can write to, its processes, and its network.
STATE = """
find /run /dev/shm -path /run/sudo -prune -o -type f -printf '%p %s %T@\\n' -o -printf '%p\\n' | sort
ip -4 address; ip -4 route show table all; ip rule; ip xfrm policy; ss -Hltun
ps -eo args= | grep -v -e sshd -e 'ps -eo' -e '[<[]' -e '^sh$' -e sudo || true
"""


@pytest.fixture(scope="module")
def machines(tmp_path_factory):
    hosts.require("sudo", "busybox")
    nics = [name for name in PREPARE if name not in ("client", "server")]
    with lab.machines(tmp_path_factory.mktemp("lab"), nics, PREPARE) as made:
        yield made


@pytest.fixture
def desk(machines, tmp_path):
    return hosts.Desk(*machines, tmp_path)


@pytest.fixture(scope="module")
def ailing(machines, tmp_path_factory):
    desk = hosts.Desk(*machines, tmp_path_factory.mktemp("study"))
    nics = {name: desk.entry(name) for name in machines[1]["nics"]}
    nics["elsewhere"] = desk.entry("fast", address="198.18.0.99")
    desk.write(
        client=desk.entry("client"), server=desk.entry("server", ports={"https": 22}), nics=nics
    )
    return desk.doctor("speed,https")


@pytest.mark.parametrize(
    ("host", "states", "words"),
    [
        (
            "a-busybox",
            "no no",
            "not installed: awk, setsid (affects speed)\n    fix    install it by hand",
        ),
        ("fast", "ready ready", "interface data0, 25 Gbit/s, "),
        ("fast", "ready ready", "route on the client: from 198.18.0.2 by data0"),
        ("fast", "ready ready", "the client's link (1 Gbit/s) is slower than this one (25 Gbit/s)"),
        ("fast", "ready ready", "the CPU governor is powersave"),
        ("no-nginx", "ready no", "nicbench provision .`, which starts no service"),
        ("no-nginx", "ready no", "sudo apt-get install nginx"),
        ("rshim", "ready no", "is on tmfifo_net0, a management link"),
        ("unplugged", "ready no", "sudo ip link set data0 up"),
        ("wrong-way", "ready no", "by mgmt0, not from 198.18.0."),
        ("deaf", "ready ready", "does not answer the client's ping"),
        ("elsewhere", "ready no", "no interface has 198.18.0.99"),
        # sshd has that port on the management address only.
        ("server", "ready ready", "programs ip "),
    ],
)
def test_finding(ailing, host, states, words):
    assert " ".join(ailing.states[host].values()) == states, ailing.about[host]
    assert words in ailing.about[host]
    assert ailing.status == 1


def test_settings_that_the_host_cannot_meet(desk):
    listener = "import socket; s = socket.create_server(('', 8443)); print(flush=True); input()"
    mistakes = {
        "workdir": (
            {"workdir": "/run/nowhere"},
            "/run/nowhere is not a folder that nicbench can write to",
        ),
        "read-only": ({"workdir": "/run"}, "/run is not a folder that nicbench can write to"),
        "cpus": ({"cpus": "0,4000"}, "cannot pin to the CPUs 0,4000: it offers 0"),
        "no-cpus": ({"cpus": 4000}, "cannot pin to the CPUs 4000"),
        "path": ({"programs": {"nginx": "/opt/nginx"}}, "this host has no program at /opt/nginx"),
        "taken": ({"ports": {"https": 8443}}, "tcp port 8443 is in use"),
        "low": ({"ports": {"https": 443}}, "only root may listen on port 443"),
    }
    nics = {
        name: desk.entry("server", "alice", address=f"198.18.1.{number}", **settings)
        for number, (name, (settings, _)) in enumerate(mistakes.items(), start=100)
    }
    desk.write(client=desk.entry("client"), nics=nics)
    ssh = ["ssh", "-F", desk.lab.inventory.file.ssh_config, "lab-server"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([*ssh, f'python3 -c "{listener}"'], **pipes) as other:
        other.stdout.readline()
        report = desk.doctor("https")
        other.communicate(b"\n")
    for name, (_, words) in mistakes.items():
        assert f"PROBLEM  {words}" in report.about[name]


def test_a_system_charon_stands_in_the_way_of_the_vpn_alone(desk):
    desk.write(client=desk.entry("client"), nics={"gateway": desk.entry("gateway")})
    report = desk.doctor("speed,vpn")
    assert report.states["gateway"] == {"speed": "ready", "vpn": "no"}
    assert re.search(r"PROBLEM .*charon.*\n    fix ", report.about["gateway"]), report.text


def test_a_server_alone_is_ready_for_what_needs_no_client(desk):
    desk.write(server={"ssh": desk.entry("server")["ssh"], "workdir": "/run/work"})
    report = desk.doctor("speed,https")
    assert report.states == {"server": {"speed": "ready", "https": "no"}}
    assert "there is no client (affects https)" in report.text


def test_profiles_checks_and_a_hosts_output_as_text(desk):
    check = {"expect": "^DPU$", "problem": "wrong mode", "fix": "set-mode DPU", "recorded": True}
    (desk.folder / "profiles").mkdir()
    for mode in ("DPU", "NIC"):
        profile = {
            "title": mode,
            "run_on_hardware": False,
            "checks": {
                "mode": check | {"command": f"[ $(id -u) = 0 ] && echo {mode}", "root": True}
            },
            "facts": {"firmware": r"printf '\033[2J$(touch /run/work/x)\n\nReady.'"},
        }
        (desk.folder / f"profiles/{mode}.yaml").write_text(yaml.safe_dump(profile))
    nics = {mode: desk.entry("server", "alice", profile=mode, sudo=True) for mode in ("DPU", "NIC")}
    desk.write(nics=nics | {"rootless": desk.entry("server", "alice", profile="NIC")})

    report = desk.doctor()

    assert report.column() == {"DPU": "ready", "NIC": "no", "rootless": "ready"}
    assert "firmware: ?[2J$(touch /run/work/x)  Ready., mode: DPU" in report.about["DPU"]
    assert "PROBLEM  wrong mode\n    fix    set-mode DPU" in report.about["NIC"]
    assert "its mode was not checked: this needs root" in report.about["rootless"]


def test_who_holds_a_machine(desk, machines):
    lab.write_study(desk.folder / "other", {}, machines[1])
    desk.write(server=desk.entry("server", "alice"), nics={"free": desk.entry("fast")})
    with Testbed(inventory.load(str(desk.folder / "other")), Holder("r", "erin@desk")) as other:
        other.host("server").lease()
        report = desk.doctor()
    assert report.column() == {"server": "no", "free": "ready"}
    assert "in use by a nicbench run of erin@desk" in report.about["server"]


def test_it_changes_nothing(desk):
    desk.write(client=desk.entry("client"), server=desk.entry("server", "alice", sudo=True))

    def state():
        here = {path: path.stat().st_mtime_ns for path in desk.folder.rglob("*")}
        # A folder that was made and removed again would still show in its parent's time.
        script = f"{STATE}stat -c %y /run/work /dev/shm /run/home"
        return here, [lab.on(desk.lab, host, script) for host in ("client", "server")]

    before = state()
    report = desk.doctor("all")
    assert state() == before
    assert {report.states["server"][name] for name in ("speed", "vpn", "radius", "https")} == {
        "ready"
    }
    assert "kernel ESP" in report.about["server"]
    assert re.search("Not tried: .*nicbench doctor . --experiments all --try", report.text)


def test_trying_finds_what_looking_cannot_and_cleans_up(desk):
    # It tells its version, and fails as a server.
    script = "#!/bin/sh\n[ $1 = -v ] && exec nginx -v\necho open: No space left on device; exit 1\n"
    lab.on(desk.lab, "gateway", f"printf '{script}' >/run/nginx; chmod +x /run/nginx")
    broken = desk.entry("gateway", programs={"nginx": "/run/nginx"})
    point = {"tls": "1.3", "handshake": "resumed", "size": "1k"}
    lab.write_study(desk.folder, {"https": point})
    desk.write(client=desk.entry("client"), server=desk.entry("server"), nics={"broken": broken})

    def state():
        return sorted(desk.folder.rglob("*")), [
            lab.on(desk.lab, host, STATE) for host in ("client", "server", "gateway")
        ]

    assert desk.doctor("https").column("https")["broken"] == "ready"
    before = state()
    report = hosts.Report(desk.nicbench("doctor", "--experiments", "https", "--try"))

    assert report.column("https") == {"client": "ready", "server": "ready", "broken": "no"}
    assert "nginx did not start: open: No space left on device" in report.about["broken"]
    assert "fix    make room" in report.about["broken"]
    assert (report.status, "Not tried" in report.text) == (1, False)
    assert state() == before
