"""Paths as real sites have them: with firewalls, other MTUs, and ports that offload IPsec or not."""

import pytest
import yaml

from experiments import registry
from experiments.tools.findings import bears_on
from experiments.tools.strongswan import inspection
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


def nftables(hook, *rules):
    lines = "\n".join(rules)
    chain = f"chain own {{\ntype filter hook {hook} priority 0\n{lines}\n}}"
    return f"nft -f - <<'END'\ntable inet {hook}s {{\n{chain}\n}}\nEND\n"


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
# As Docker leaves a host.
DOCKER = """iptables -P FORWARD DROP; iptables -N DOCKER-USER; iptables -A DOCKER-USER -j RETURN
iptables -A FORWARD -j DOCKER-USER; iptables -A FORWARD -i docker0 ! -o docker0 -j ACCEPT
iptables -A FORWARD -m conntrack --ctstate RELATED,ESTABLISHED -j ACCEPT
"""
LET_THROUGH = "iptables -I DOCKER-USER -s 198.19.240.0/20 -m comment --comment 'a b' -j ACCEPT"
DOCA = "/opt/mellanox/dpdk/bin/dpdk-test-crypto-perf"
ONLY_DOCAS_DPDK = f"""for each in $(which -a dpdk-test-crypto-perf); do mount --bind /dev/null $each; done
mount -t tmpfs none /opt && install -D /bin/true {DOCA}
"""
PREPARE = {
    # The first by name, so the server lies behind it.
    "a-router": "ip link set host0 mtu 1400\n"
    + nftables("forward", "policy drop", 'iifname { "data0", "host0" } counter accept'),
    "narrow": f"ip link set data0 mtu 1300\n{DOCKER}{ONLY_DOCAS_DPDK}",
    "behind-a-narrow-switch": DOCKER + LET_THROUGH,
    "no-esp": nftables("input", "meta l4proto esp drop")
    + nftables("forward", "ct state established accept", "reject with icmpx admin-prohibited"),
    "dropping": firewall("DROP"),
    "rejecting": firewall("REJECT --reject-with icmp-port-unreachable"),
    "half-open": firewall(
        "REJECT --reject-with icmp-host-prohibited", "-p tcp --dport 15201", "-p tcp --dport 18443"
    ),
    "switching": stand_in("ethtool", MLX5) + stand_in("ovs-vsctl", "echo '\"true\"'"),
}
SERVER = nftables("input", "ip saddr 198.18.1.1 tcp dport 18080 drop")


@pytest.fixture(scope="module")
def examine(tmp_path_factory):
    """`examine(experiment, device)` gives what a run would find there."""
    hosts.require("iptables", "nft", "ethtool")
    folder = tmp_path_factory.mktemp("paths")
    with (
        lab.machines(folder, PREPARE, PREPARE | {"server": SERVER}) as (machines, entries),
        pytest.MonkeyPatch.context() as patch,
    ):
        # Whatever this kernel has, the packets are real ones.
        patch.setattr(inspection, "_esp_probe", lambda ipv6: "echo loaded")
        port = f"d{machines.nodes['behind-a-narrow-switch'].number}"
        machines.run(f"ip link set {port} mtu 1200")
        for name in ("narrow", "switching"):
            entries["nics"][name]["profile"] = "bluefield-3"
        (folder / "inventory.yaml").write_text(yaml.safe_dump(entries))
        with Testbed(inventory.load(str(folder)), Holder.visitor()) as testbed:

            def readiness(experiment, device):
                sites = site_checks.sites(testbed.inventory, registry.load(experiment))
                chosen = [each for each in sites if each.device == device]
                return site_checks.check_sites(testbed, experiment, chosen)[chosen[0]]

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


def test_a_firewall_that_passes_every_port_but_not_esp(examine):
    found = examine("vpn", "no-esp")
    (finding,) = about(found, "do not reach")
    assert "ESP packets" in finding.problem and finding.partial
    assert "ufw allow from 198.19.240.0/20" in finding.fix
    assert about(examine("vpn", "narrow"), "ESP packets") == []
    assert about(examine("radius", "no-esp"), "ESP packets") == []


@pytest.mark.parametrize(
    ("device", "chains"),
    [
        ("narrow", ["FORWARD of iptables"]),
        ("no-esp", ["inet forwards own of nftables"]),
        ("behind-a-narrow-switch", []),
        ("a-router", []),
    ],
)
def test_a_firewall_that_does_not_forward(examine, device, chains):
    findings = about(examine("vpn", device), "does not forward")
    assert [finding.problem.partition("the chain ")[2] for finding in findings] == chains
    for finding in findings:
        assert bears_on(finding, [{"placement": "split"}])
        assert not bears_on(finding, [{"placement": "nic"}])


def test_a_server_that_lets_no_card_reach_its_backend(examine):
    (finding,) = about(examine("handshake", "a-router"), "do not reach 18080/tcp on the server")
    assert finding.partial and "on server with sudo ufw allow from 198.18.1.1" in finding.fix


def test_docas_dpdk_is_found_though_it_is_not_on_the_path(examine):
    programs = examine("cryptodev", "narrow").facts["narrow"]["programs"]
    assert programs["dpdk-test-crypto-perf"] == DOCA


def test_an_interface_that_cannot_offload_ipsec(examine):
    (finding,) = about(examine("vpn", "narrow"), "data0 has esp-hw-offload off")
    assert finding.partial


def test_a_switch_whose_offload_keeps_out_that_of_ipsec(examine):
    found = examine("vpn", "switching")
    (finding,) = about(found, "while Open vSwitch offloads")
    assert "hw-offload=false" in finding.fix
    assert about(found, "esp-hw-offload") + about(found, "gives no number") == []
    assert about(examine("https", "switching"), "while Open vSwitch offloads") == []
