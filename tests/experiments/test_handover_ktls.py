"""The hand-over on a kernel that has kTLS, over both versions of IP, which the lab has not.

The guest runs a script and no controller, which would take it minutes.
"""

import shlex

import pytest

from experiments.tools.handover import path, read
from experiments.tools.openssl.tls import Tls, self_signed
from tests.support import handover, qemu

SIZE, PORT, CHANNEL_PORT = 300_000, 18443, 18080
#: For each case: its connection, and the client's, the card's two and the server's addresses.
CASES = {
    "4": (Tls("1.3", "ecdsap256"), "198.18.0.2 198.18.0.1 198.18.1.1 198.18.1.3"),
    "6": (
        Tls("1.2", "ecdsap256", cipher="aes-128-gcm"),
        "2001:2::2 2001:2::1 2001:2:0:1::1 2001:2:0:1::3",
    ),
}
_WIRING = """set -e
modprobe tls
for name in client card server; do
    ip netns add $name
    ip netns exec $name sh -c 'echo 0 >/proc/sys/net/ipv6/conf/default/accept_dad'
    ip -n $name link set lo up
done
ip netns exec card sh -c 'cd /proc/sys/net; echo 1 >ipv4/ip_forward; echo 1 >ipv6/conf/all/forwarding'
for end in client server; do
    ip -n card link add $end up type veth peer name data netns $end
    ip -n $end link set data up
done
# Arguments: the host, the version of IP, the prefix's length, its address, and the card's.
attach() {
    ip -n $1 address add $4/$3 dev data
    ip -n card address add $5/$3 dev $1
    ip -n $1 -$2 route add default via $5
}
await() { until grep -qs ^ready $1; do kill -0 $!; sleep 0.1; done; }
"""


def _case(folder, built, version):
    tls, addresses = CASES[version]
    client, card_front, card_back, server = addresses.split()
    bits, host = (24, server) if version == "4" else (64, f"[{server}]")
    (folder / f"rules{version}").write_text(path.firewall_rules(server, PORT, PORT))
    routes = "\n".join(
        f"ip -n card -{version} {kind} add {rest}" for kind, rest in path.local_delivery(server)
    )
    shared = (
        f"--address {server} --port {PORT} --channel-address {server} --channel-port {CHANNEL_PORT} "
        f"--card-address {card_back} --secret secret --certificate crt --private-key key "
        f"--tls {tls.version} --suite {tls.suite}"
    )
    card_program, host_program = map(shlex.quote, built.values())
    url = f"https://{host}:{PORT}/{SIZE}"
    return f"""
attach client {version} {bits} {client} {card_front}
attach server {version} {bits} {server} {card_back}
{routes}
ip netns exec card nft -f rules{version}
ip netns exec server {host_program} {shared} --page page >host{version} 2>&1 & host=$!
await host{version}
ip netns exec card {card_program} {shared} --card-port {PORT} --mute-mark {path.MUTE_MARK} \\
    >card{version} 2>&1 & card=$!
await card{version}
ip netns exec client curl -gksS --noproxy '*' -m 60 {url} {url} -H 'Connection: close' >got{version}
kill $card $host; wait $card $host
"""


@pytest.mark.slow
def test_the_kernel_encrypts_what_the_host_sends(tmp_path):
    qemu.require()
    built, page = handover.build(tmp_path, "-O0"), bytes(range(250)) * (SIZE // 250)
    (tmp_path / "page").write_bytes(page)
    for name, text in zip(
        ("crt", "key", "secret"), (*self_signed("ecdsap256"), "s" * 32), strict=True
    ):
        (tmp_path / name).write_text(text)
    cases = "".join(_case(tmp_path, built, version) for version in CASES)
    statistics = "ip netns exec server cat /proc/net/tls_stat >tls_stat"
    (tmp_path / "script").write_text(_WIRING + cases + statistics)
    qemu.run(["sh", "script"], tmp_path, cwd=tmp_path, timeout_s=600)

    for version in CASES:
        assert (tmp_path / f"got{version}").read_bytes() == 2 * page
        host = read.parse((tmp_path / f"host{version}").read_text())
        assert (host.with_keys, host.kernel_tls, host.handshakes) == (2, 2, 0)
    assert ["TlsTxSw", "4"] in map(str.split, (tmp_path / "tls_stat").read_text().splitlines())
