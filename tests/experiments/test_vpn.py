"""Real tunnels on the lab, in user-space ESP. tests/kernel has the kernel's."""

import json
import os
import re
import shlex
import stat
import subprocess
import sys
from pathlib import Path

import pytest

from experiments import registry
from experiments.registry import evaluate
from experiments.trial import secret
from hosts.ssh.lease import Holder
from hosts.testbed import Testbed
from nicbench.readiness import site_checks, study_folder
from tests.support import faults, lab, tunnels

pytestmark = pytest.mark.lab
CIPHERS = ["plaintext", "aes-256-cbc", "aes-256-gcm", "chacha20-poly1305"]
GCM = {"cipher": "aes-256-gcm"}
USERSPACE = {"options": {"vpn": {"esp": "userspace"}}}
ONE_TUNNEL = {"lab": True, "client": USERSPACE}


def in_userspace(hosts):
    return hosts | {"client": hosts["client"] | USERSPACE}


def measuring_code(folder, *arguments):
    """`lab.measure`, for a process of its own."""
    imports = "from pathlib import Path\nfrom tests.support import lab"
    return f"{imports}\nlab.measure(Path({str(folder)!r}), *{arguments!r})\n"


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("vpn")
    with lab.machines(folder, (), {"server": tunnels.BYSTANDER}) as (machines, hosts):
        hosts["server"]["profile"] = "emulated"
        before = tunnels.network(machines)
        found = lab.measure(folder, "vpn", {"cipher": CIPHERS}, in_userspace(hosts))
        trials = {each.record.factors["cipher"]: each for each in found}
        return folder, trials, before, tunnels.network(machines)


@pytest.mark.parametrize("cipher", CIPHERS)
def test_each_cipher_is_measured_and_proven(study, cipher):
    trial = study[1][cipher]
    assert (trial.status, trial.reason) == ("ok", "")
    assert trial.labels == {"esp": "none" if cipher == "plaintext" else "userspace"}
    end = json.loads(trial.record.steps["iperf3"].stdout)["end"]
    assert trial.values["throughput"] == end["sum_received"]["bits_per_second"]
    times = re.findall(r"time=([\d.]+) ms", trial.record.steps["ping"].stdout)
    assert trial.values["rtt"] * 1000 == pytest.approx(
        sum(map(float, times)) / len(times), 0.05, 0.002
    )
    assert trial.record.evidence["cpu"]["server"]["window_s"] >= 1


def test_the_mask_reaches_all_of_charons_cryptography(study):
    steps = study[1]["aes-256-gcm"].record.steps
    assert "OPENSSL_ia32cap=~" in steps["device-charon"].command
    loaded = set(re.findall(r"libstrongswan-(.+)\.so", steps["loaded"].stdout))
    computing = loaded - {
        "kdf",
        "nonce",
        "vici",
        "socket-default",
        "kernel-netlink",
        "kernel-libipsec",
    }
    assert computing == {"openssl"}


def test_nothing_is_left_and_the_key_is_in_no_file(study):
    folder, trials, before, after = study
    assert "192.0.2.1" in before["server"]
    assert after == before
    assert 'secret = "<psk>"' in trials["aes-256-gcm"].record.evidence["device swanctl.conf"]
    assert secret("psk") not in repr([each.record for each in trials.values()])
    files = [path for path in (folder / "run").rglob("*") if path.is_file()]
    assert files
    assert not any(secret("psk").encode() in path.read_bytes() for path in files)


POLICY = "src 198.18.0.0/24 dst 198.18.0.3/32\n\tdir in\n\ttmpl src 192.0.2.1 dst 192.0.2.2\n"


@pytest.mark.parametrize(
    ("cipher", "step", "old", "new", "reason"),
    [
        ("aes-256-gcm", "client-sa", r"child-sas .*", "child-sas {}}}", "no child SA is INSTALLED"),
        (
            "aes-256-gcm",
            "device-sa",
            "AES_GCM_16 encr-keysize=256",
            "AES_GCM_16 encr-keysize=128",
            "128",
        ),
        (
            "aes-256-gcm",
            "device-sa",
            "HMAC_SHA1_96",
            "HMAC_MD5_96",
            "IKE used AES_CBC 256 HMAC_MD5",
        ),
        ("aes-256-gcm", "client-sa", r"spi-out=\w+", "spi-out=1", "not all those of one SA"),
        ("aes-256-gcm", "client-sa", r"bytes-out=\d+", "bytes-out=9000", "for the flow"),
        (
            "aes-256-gcm",
            "device-sa",
            r"bytes-in=\d+",
            "bytes-in=9000",
            "the device's SA counted 9,000",
        ),
        ("aes-256-gcm", "loaded", r"\Z", "library /usr/lib/engines-3/pka.so\n", "pka.so loaded"),
        ("plaintext", "ping", r"\d+ received, \d+%", "0 received, 100%", "none of 5 pings"),
        ("plaintext", "ping", "received, ", "received, +2 duplicates, ", "answered twice"),
        ("plaintext", "iperf3", r'"seconds":\s*[\d.]+', '"seconds": 0.4', "lasted 0.4 s"),
        ("plaintext", "device-path-after", r"\Z", POLICY, "the device has an IPsec policy"),
        ("plaintext", "client-path-after", " veth ", " wireguard ", "itself a tunnel (wireguard)"),
        ("plaintext", "client-path-before", "dev data0", "dev tun0", "moved from tun0 to data0"),
        (
            "plaintext",
            "device-path-after",
            r"(RX:.*\n\s*)\d+",
            r"\g<1>1",
            "the device's data0 counted",
        ),
    ],
)
def test_each_check_can_fail(study, cipher, step, old, new, reason):
    judged = evaluate(tunnels.spoilt(study[1][cipher].record, step, old, new))
    assert judged.status == "invalid"
    assert reason in judged.reason


def test_lost_pings_are_reported(study):
    record = study[1]["aes-256-gcm"].record
    judged = evaluate(tunnels.spoilt(record, "ping", r"\d+ received, \d+%", "3 received, 40%"))
    assert judged.status == "ok"
    assert [row.value for row in judged.rows if row.metric == "loss"] == [0.4]


def test_a_tunnel_that_did_not_come_up_gives_no_number(tmp_path):
    """IKE succeeds here, and only the child SA fails."""
    spoil = 'sed -i s/aes256gcm16/aes128gcm16/ "$SWANCTL_DIR/swanctl.conf"'
    hosts = ONE_TUNNEL | {"server": tunnels.wrapper(tmp_path, "swanctl", spoil)}
    (trial,) = lab.measure(tmp_path, "vpn", GCM, hosts)
    assert (trial.status, trial.values) == ("failed", {})
    assert "did not come up: server: no acceptable proposal" in trial.reason


def test_pings_that_pass_beside_the_tunnel_are_caught(tmp_path):
    beside = 'set -- $(echo "$@" | sed s/198.19.255.2/198.18.0.3/)'
    hosts = {"lab": True, "client": USERSPACE | tunnels.wrapper(tmp_path, "ping", beside)}
    (trial,) = lab.measure(tmp_path, "vpn", GCM, hosts)
    assert trial.status == "invalid"
    assert "for the pings, the client's SA counted 0 bytes" in trial.reason


def test_what_the_device_lacks_is_unsupported(tmp_path):
    """OpenSSL has no AES-XCBC, so that stands for ChaCha20 in a build without it."""
    spoil = 'sed -i s/chacha20poly1305/aes256-aesxcbc/ "$SWANCTL_DIR/swanctl.conf"'
    both = tunnels.wrapper(tmp_path, "swanctl", spoil)
    hosts = {"lab": True, "client": USERSPACE | both, "server": both}
    points = {
        "server: chacha20-poly1305 does not load": {"cipher": "chacha20-poly1305"},
        "declares no packet offload": GCM | {"offload": "packet"},
        "does not take the proposal aes256-sha999": {"cipher": "aes256-sha999"},
        "1450 bytes does not fit": GCM | {"protocol": "udp", "packet_size": 1450},
    }
    found = lab.measure(tmp_path, "vpn", list(points.values()), hosts)
    assert [each.status for each in found] == ["unsupported"] * len(points)
    for words, point in points.items():
        (trial,) = [each for each in found if words in each.reason]
        assert point.items() <= trial.record.factors.items()


def test_versions_from_2018_work(tmp_path):
    """No such build is at hand. These take away what those lack, and run today's."""
    (tmp_path / "ipsec").mkdir()
    charon = tmp_path / "ipsec/charon"
    old = '[ "$1" = --version ] && echo Linux strongSwan 5.6.2 && exit'
    charon.write_text(f'#!/bin/sh\n{old}\nexec /usr/lib/ipsec/charon "$@"\n')
    charon.chmod(0o755)
    iperf3 = 'case "$*" in --version) echo iperf 3.1.3; exit ;; *-timeout*) exit 1; esac'
    programs = {
        "charon": str(charon),
        **tunnels.wrapper(tmp_path, "swanctl", "unset SWANCTL_DIR")["programs"],
        **tunnels.wrapper(tmp_path, "iperf3", iperf3)["programs"],
    }
    hosts = {"lab": True, "client": USERSPACE | {"programs": programs}}
    (trial,) = lab.measure(tmp_path, "vpn", GCM, hosts)
    assert (trial.status, trial.reason) == ("ok", "")


def test_ipv6_with_ssh_on_the_data_address_and_a_crash(tmp_path):
    """The server is reached through the client, between the very addresses of the tunnel."""
    addresses = {"client": "2001:db8::2", "server": "2001:db8::3"}
    prepare = {
        name: f"ip address add {each}/64 dev data0 nodad" for name, each in addresses.items()
    }
    prepare["server"] += "; echo ListenAddress 2001:db8::3 >>/run/sshd_config"
    with lab.machines(tmp_path, (), prepare) as (machines, hosts):
        config = tmp_path / "ssh_config"
        by_data = (
            "Host by-data\n  HostName 2001:db8::3\n  HostKeyAlias 198.19.0.3\n  ProxyCommand none\n"
        )
        config.write_text(by_data + Path(hosts["ssh_config"]).read_text())
        hosts["ssh_config"] = str(config)
        hosts["server"] |= {"ssh": "by-data", "via": "client"}
        for name, address in addresses.items():
            hosts[name]["address"] = address
        before = tunnels.network(machines)
        hosts["client"] |= tunnels.crashing_once(tmp_path)
        lab.measure(tmp_path, "vpn", GCM | {"tunnels": 2}, in_userspace(hosts))
        assert tunnels.network(machines) == before
    first, second = sorted(faults.stored(tmp_path, "vpn"), key=lambda record: record.attempt)
    assert "client-charon died" in first.reason
    assert evaluate(second).status == "ok"
    assert "remote-host=2001:db8::3" in second.steps["client-sa"].stdout


def test_a_killed_controller_leaves_nothing(tmp_path):
    with lab.machines(tmp_path, ()) as (machines, hosts):
        before = tunnels.network(machines)
        code = measuring_code(tmp_path, "vpn", GCM | {"duration_s": 60, "tunnels": 3}, hosts)
        with subprocess.Popen([sys.executable, "-c", code], cwd=lab.ROOT) as controller:
            try:
                faults.wait_for(
                    lambda: "sending" in lab.on(machines, "client", "ls /run/work/*; true")
                )
                seen = "cat /run/work/*/vpn/swanctl.conf /proc/[0-9]*/cmdline; ss -Hltn sport 15202"
                said = lab.on(machines, "server", seen)
            finally:
                controller.kill()
        assert "--bind" in said
        assert said.count(re.search(r'secret = "(\w+)"', said)[1]) == 1
        assert re.findall(r"(\S+):15202", said) == ["198.19.255.2"]
        faults.wait_for(lambda: not faults.left_on(machines), 60)
        assert tunnels.network(machines) == before


def test_readiness_names_what_is_in_the_way_and_changes_nothing(tmp_path):
    covering = tunnels.BYSTANDER.replace("src 192.0.2.1", "src 198.18.0.0/16", 1)
    hold = "import socket, time; s = socket.socket(type=2); s.bind(('', 500)); time.sleep(300)"
    plugins = tmp_path / "ipsec/plugins"
    plugins.mkdir(parents=True)
    (plugins / "libstrongswan-vici.so").touch()
    (plugins.parent / "charon").write_text("#!/bin/sh\necho Linux strongSwan 5.9.8\n")
    (plugins.parent / "charon").chmod(0o755)
    prepare = {
        "client": f"{shlex.join([sys.executable, '-c', hold])} &\n"
        "until grep -q :01F4 /proc/net/udp; do sleep 0.02; done; mount -t tmpfs none /dev/net",
        "server": f"{covering}; ip address add 198.19.255.2 dev lo\n"
        "cp /bin/sleep /dev/shm/charon; /dev/shm/charon 300 &",
    }
    with lab.machines(tmp_path, (), prepare) as (machines, hosts):
        hosts["server"]["programs"] = {"charon": str(plugins.parent / "charon")}
        lab.write_study(tmp_path, {}, hosts)
        inventory = study_folder.load_inventory(str(tmp_path / "inventory.yaml"))
        sites = site_checks.sites(inventory, registry.load("vpn"))
        before = tunnels.network(machines)
        with Testbed(inventory, Holder.for_run(tmp_path)) as testbed:
            first, second = (site_checks.check_sites(testbed, "vpn", sites) for _ in range(2))
        assert first == second
        assert tunnels.network(machines) == before
    (ready,) = first.values()
    said = [f"{host}: {each}" for host, each in ready.findings if each.effect != "warning"]
    wanted = (
        "client: something, perhaps an IKE daemon in a container, has udp port 500",
        "server: an IKE daemon is running there (charon",
        "server: an IPsec policy from 198.18.0.0/16",
        "server: 198.19.255.2, which the tunnel needs",
        "server: strongSwan lacks the plugins openssl, nonce",
    )
    for words, start in zip(said, wanted, strict=True):
        assert words.startswith(start)
        assert "Fix: " in words
    assert "chmod 666 /dev/net/tun" in ready.facts["client"]["userspace_esp_lacks"]


@pytest.mark.skipif(os.getuid() != 0, reason="every test here already runs as an ordinary user")
def test_an_ordinary_user_can_run_both_kinds_of_tunnel(tmp_path):
    """In a private mount namespace, with a tun node as distributions make it."""
    script = ["mount -t tmpfs none /dev/net", "mknod -m 666 /dev/net/tun c 10 200"]
    # Python may lie under root's home. The user is shown these folders, and nothing beside them.
    needed = [Path(sys.base_prefix).resolve(), lab.ROOT, tmp_path]
    closed = {
        next((up for up in reversed(path.parents) if not up.stat().st_mode & stat.S_IXOTH), None)
        for path in needed
    }
    script += [f"exec {3 + n}<'{path}'" for n, path in enumerate(needed)]
    script += [f"mount -t tmpfs -o mode=755 none '{folder}'" for folder in closed if folder]
    script += [
        f"mkdir -p '{path}' && mount --no-canonicalize --bind /proc/self/fd/{3 + n} '{path}'"
        for n, path in enumerate(needed)
    ]
    os.chown(tmp_path, 65534, 65534)
    names = ("vpn", "openvpn")
    study = "".join(measuring_code(tmp_path / name, name, GCM, ONE_TUNNEL) for name in names)
    script.append('exec setpriv --reuid 65534 --regid 65534 --clear-groups "$0" -c "$1"')
    command = ["unshare", "--mount", "sh", "-ec", "\n".join(script), sys.executable, study]
    subprocess.run(
        command, cwd=lab.ROOT, env=os.environ | {"HOME": str(tmp_path)}, check=True, timeout=300
    )
    for name in names:
        assert [(each.status, each.reason) for each in lab.results(tmp_path / name, name)] == [
            ("ok", "")
        ]
