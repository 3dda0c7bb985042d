"""Paths as real sites have them: with firewalls, other MTUs, and ports that offload IPsec or not."""

import pytest
import yaml

from experiments import registry
from hosts.config import inventory
from hosts.ssh.lease import Holder
from hosts.testbed import Testbed
from nicbench.readiness import site_checks
from tests.support import hosts, lab

pytestmark = [pytest.mark.lab, hosts.needs_root]


def firewall(verdict, *opened):
    """Like a distribution's default, it lets in replies and pings, and refuses the rest."""
    rules = ["-m conntrack --ctstate ESTABLISHED", "-p icmp", *opened]
    accepted = "".join(f"iptables -A INPUT -i data0 {rule} -j ACCEPT\n" for rule in rules)
    return f"{accepted}iptables -A INPUT -i data0 -j {verdict}"


def stand_in(program, script):
    """A host's own /usr/local/sbin, which is on the PATH, with this program in it."""
    return f"""mountpoint -q /usr/local/sbin || mount -t tmpfs none /usr/local/sbin
cat >/usr/local/sbin/{program} <<'END'
#!/bin/sh
{script}
END
chmod 755 /usr/local/sbin/{program}
"""


MLX5 = """case $1 in
-k) echo 'esp-hw-offload: on';; -i) echo 'driver: mlx5_core.sf';; -S) echo ' ipsec_rx_bytes: 0';;
esac"""
PREPARE = {
    # The first by name, so the server lies behind it.
    "a-router": "ip link set host0 mtu 1400",
    "narrow": "ip link set data0 mtu 1300",
    "behind-a-narrow-switch": "",
    "dropping": firewall("DROP"),
    "rejecting": firewall("REJECT --reject-with icmp-port-unreachable"),
    "half-open": firewall(
        "REJECT --reject-with icmp-host-prohibited", "-p tcp --dport 15201", "-p tcp --dport 18443"
    ),
    "switching": stand_in("ethtool", MLX5) + stand_in("ovs-vsctl", "echo '\"true\"'"),
}


@pytest.fixture(scope="module")
def examine(tmp_path_factory):
    """`examine(experiment, device)` gives what a run would find there."""
    hosts.require("iptables", "ethtool")
    folder = tmp_path_factory.mktemp("paths")
    with lab.machines(folder, PREPARE, PREPARE) as (machines, entries):
        port = f"d{machines.nodes['behind-a-narrow-switch'].number}"
        machines.run(f"ip link set {port} mtu 1200")
        for name in ("narrow", "switching"):
            entries["nics"][name]["profile"] = "bluefield-3"
        (folder / "inventory.yaml").write_text(yaml.safe_dump(entries))
        with Testbed(inventory.load(str(folder)), Holder.visitor()) as testbed:

            def readiness(experiment, device):
                sites = site_checks.sites(testbed.inventory, registry.load(experiment))
                site = next(each for each in sites if each.device == device)
                return site_checks.check_sites(testbed, experiment, [site])[site]

            yield readiness


def about(readiness, words):
    return [finding for _, finding in readiness.findings if words in finding.problem]


@pytest.mark.parametrize(
    ("device", "mtu"), [("a-router", 1500), ("narrow", 1300), ("server", 1400)]
)
def test_a_devices_mtu_is_that_of_the_whole_path(examine, device, mtu):
    found = examine("https", device)
    assert (found.facts["client"]["mtu"], found.facts[device]["mtu"]) == (1500, mtu)
    assert about(found, "ping") + about(found, "do not reach") == []


def test_a_switch_that_silently_drops_full_packets(examine):
    (finding,) = about(examine("https", "behind-a-narrow-switch"), "not those of 1500 bytes")
    assert finding.partial


@pytest.mark.parametrize(
    ("experiment", "device", "ports"),
    [
        ("https", "dropping", "18443/tcp"),
        ("https", "rejecting", "18443/tcp"),
        ("radius", "dropping", "18120/udp"),
        ("radius", "half-open", "18120/udp"),
    ],
)
def test_a_firewall_that_passes_pings_stops_the_experiment(examine, experiment, device, ports):
    _, finding = examine(experiment, device).obstacle
    assert finding.effect == "failed"
    assert f"do not reach {ports} on" in finding.problem
    assert "ufw allow from 198.18.0.2" in finding.fix


def test_an_experiment_runs_as_far_as_its_ports_are_open(examine):
    assert examine("radius", "a-router").obstacle is None
    assert about(examine("handshake", "half-open"), "do not reach") == []
    found = examine("vpn", "half-open")
    (finding,) = about(found, "do not reach 14500/udp, 15201/udp on")
    assert (found.obstacle, finding.partial) == (None, True)


def test_an_interface_that_cannot_offload_ipsec(examine):
    (finding,) = about(examine("vpn", "narrow"), "data0 has esp-hw-offload off")
    assert finding.partial


def test_a_switch_whose_offload_may_keep_out_that_of_ipsec(examine):
    found = examine("vpn", "switching")
    (finding,) = about(found, "refuse to offload IPsec")
    assert "hw-offload=false" in finding.fix
    assert about(found, "esp-hw-offload") + about(found, "gives no number") == []
    assert about(examine("https", "switching"), "refuse to offload IPsec") == []
