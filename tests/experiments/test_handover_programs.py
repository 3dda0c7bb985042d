"""The hand-over's two C programs on the lab, under the address and undefined-behaviour sanitizers."""

import re
import subprocess
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import pytest

from experiments.tools import compiler
from experiments.tools.handover import programs, read, run
from experiments.tools.openssl.tls import Tls, key_files
from hosts import daemons
from hosts.errors import HostError
from store.secrets import secret
from tests.support import c_programs, conda, handover
from tests.support.handover import CURL

pytestmark = [pytest.mark.lab, pytest.mark.slow]
#: With these, the card passes on every connection that comes while it has a handshake on each core.
SHARED = {"policy": "opportunistic", "high_threshold": 1, "low_threshold": 0}
TLS12 = Tls("1.2", "rsa2048", cipher="aes-128-gcm")


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    folder = tmp_path_factory.mktemp("handover")
    built = handover.build(folder, *c_programs.SANITIZED, "-O0")
    # A stack trace for each of OpenSSL's allocations would double the time.
    hosts = handover.hosts_with(built, environment={"ASAN_OPTIONS": "malloc_context_size=2"})
    with handover.rig(folder, hosts) as made:
        yield made


def leftovers(host):
    routes = "ip route show table all | grep 'table [0-9]'"
    return host.ask(f"nft list ruleset; ip rule | grep fwmark; {routes}")


@contextmanager
def dropping(host, *rules):
    """Have the client's firewall drop packets. Yield a function that says how many it has."""
    chains = "".join(
        f"chain {hook} {{ type filter hook {hook} priority 0; {rule} counter drop; }}\n"
        for hook, rule in zip(("input", "output"), rules, strict=False)
    )
    with host.undoing("nft delete table ip loss"):
        host.run(f"nft -f {host.write('loss.nft', f'table ip loss {{ {chains} }}')}")
        yield lambda: sum(map(int, re.findall(r"packets (\d+)", host.ask("nft list ruleset"))))


def test_ten_thousand_connections_all_get_their_page(rig):
    with rig.serving(**SHARED) as it:
        it.play("many", 10_000)
    assert it.card.handshakes + it.host.handshakes == 10_000
    assert it.host.handshakes == it.card.without_keys > 0
    assert it.card.handshakes == it.card.with_keys > 0
    assert it.host.pages == {"1": 5000, "3000": 5000}
    assert leftovers(it.trial.device) == ""


@pytest.mark.parametrize(
    ("tls", "size"),
    [
        (Tls("1.3", "rsa2048"), 100 * 1024**2),
        (Tls("1.3", "ecdsap256", cipher="aes-128-gcm"), 16384),
        (Tls("1.2", "ecdsap256"), 100_000),
        (Tls("1.2", "rsa2048", "rsa", cipher="aes-128-gcm"), 100_000),
    ],
)
def test_curl_downloads_a_page_byte_for_byte(rig, tls, size):
    with rig.serving(tls, sizes=[size]) as it:
        said = it.trial.client.run(f"{CURL} -v -o {it.folder}/page {it.server.url(size)}").stderr
    assert f"TLSv{tls.version} / {tls.suite}" in said
    assert it.is_page("page", size)
    assert (it.card.with_keys, it.host.handshakes) == (1, 0)


@pytest.mark.parametrize("tls", [handover.ECDSA, TLS12])
def test_no_byte_is_lost_or_doubled_whenever_it_comes(rig, tls):
    with rig.serving(tls) as it:
        it.play("with_finished", 20)
        it.play("half_closed", 5)
        it.play("same_port", 3)
        it.play("streaming", 12)
    assert it.card.with_keys == 40
    assert sum(it.host.pages.values()) == 28 + 12 * 151


def test_a_client_that_waits_for_its_answer_has_no_segment_dropped(rig):
    with rig.serving(TLS12) as it:
        it.play("one_by_one", 100)
    before, after = (it.trial.steps[f"tcp-{when}-server"].stdout for when in ("before", "after"))
    drops = [re.search(r"TCPMinTTLDrop \d+", text)[0] for text in (before, after)]
    assert drops[0] == drops[1]


def test_the_host_sends_again_what_the_card_sent_and_the_client_missed(rig):
    """The card's Finished is lost, after a request that did not wait for it."""
    first_change_cipher_spec = "tcp sport 18443 @th,256,8 0x14 numgen inc mod 100 == 0"
    with rig.serving(TLS12) as it, dropping(it.trial.client, first_change_cipher_spec) as dropped:
        it.play("false_start")
        assert dropped() == 1
    assert it.host.pages["3000"] == 1


def test_packets_are_lost_all_through_the_handover(rig):
    every = "tcp {} 18443 tcp flags & syn == 0 numgen inc mod {} == 0"
    rules = every.format("sport", 7), every.format("dport", 11)
    with rig.serving(**SHARED) as it, dropping(it.trial.client, *rules) as dropped:
        it.play("many", 64)
        assert dropped() > 40
    assert it.host.pages == {"1": 32, "3000": 32}


def test_clients_that_vanish_leave_the_card_free(rig):
    with rig.serving(timeout_s=1) as it:
        for scenario in ("leaving", "falling_silent", "damaged"):
            it.play(scenario)
        it.play("one_by_one", 3)
    # Of each six, five have no whole request. The sixth may be reset before it is handed over.
    assert it.card.abandoned in (15, 16)
    assert (it.card.refused, it.host.bad_input, it.host.pages["1"]) == (1, 1, 3)


def test_clients_are_led_through_a_card_that_is_not_their_router(rig):
    """The client's own route names an address that it cannot tell to be the card's."""
    hosts = client, card, server = [rig.testbed.host(name) for name in handover.SITE.hosts]
    other, route = "198.18.0.99/24 dev data0", f"{server.address} via 198.18.0.99"
    with card.undoing(f"ip address delete {other}"), client.undoing(f"ip route delete {route}"):
        card.run(f"ip address add {other}")
        client.run(f"ip route add {route}")
        state = "ip rule; ip -4 route show table all"
        before = [host.ask(state) for host in hosts]
        with rig.serving() as it:
            it.play("one_by_one", 3)
        assert [host.ask(state) for host in hosts] == before
    assert (it.server.endpoint, it.host.with_keys) == ("198.19.255.3:18443", 3)


def test_only_the_card_with_the_secret_gets_the_channel(rig):
    with rig.serving() as it:
        card, client = it.trial.device, it.trial.client
        command = it.trial.steps[read.CARD_STEP].command
        other_secret = f"--secret {card.write('other', 'x' * 32)}"
        certificate, key = key_files(client, handover.ECDSA.key)
        other_address = f"--card-address {client.address} --certificate {certificate} "
        other_address += f"--private-key {key} --secret {client.write('s', secret(run.SECRET))}"
        attempts = [
            card.run(f"{command} {other_secret}", check=False),
            client.run(f"{command} {other_address}", check=False),
        ]
        it.play("one_by_one")
    assert all("the host refused the channel" in each.stderr for each in attempts)
    assert (it.host.strangers, it.host.with_keys) == (2, 1)


def kill(trial, host, step):
    """End the program of this step, which the test has started."""
    pattern = f"^{trial.facts[host.name]['programs'][step]}"
    script = f"for p in /proc/[0-9]*; do grep -qas {pattern} $p/cmdline && echo ${{p#/proc/}}; done"
    (pid,) = host.ask(script).split()
    host.run(f"kill -KILL {pid}")


def test_a_download_outlives_the_cards_program_but_the_trial_fails(rig):
    size = 100 * 1024**2
    with (
        pytest.raises(HostError, match="handover-card died"),
        rig.serving(sizes=[size]) as it,
        it.stalled_download(size),
    ):
        kill(it.trial, it.trial.device, read.CARD_STEP)
    assert it.is_page("page", size)
    assert leftovers(it.trial.device) == ""


def test_the_card_stops_when_the_hosts_program_is_killed(rig):
    with pytest.raises(HostError, match="handover-host died"), rig.serving() as it:
        kill(it.trial, it.trial.server, read.HOST_STEP)
        # A write to a closed connection fails only after the first, on each of the channels.
        curl = f"{CURL} -m 0.1 {it.server.url(1)}"
        gone = f"! nb_running {it.server.daemon.handle}"
        for _ in range(100):
            it.trial.client.run(curl, check=False)
            if it.trial.device.ask(f"{gone} && echo gone"):
                break
        said = daemons.output(it.server.daemon)
    assert "the host's program has gone" in said
    assert leftovers(it.trial.device) == ""


def test_the_parsers_survive_fuzzing(tmp_path):
    harness = str(Path(c_programs.__file__).with_name("handover_fuzz.c"))
    sources = (harness, "buffer.c", "message.c", "record.c", "request.c")
    program = replace(programs.HOST, name="fuzz", sources=sources)
    built = c_programs.build(program, tmp_path, *c_programs.SANITIZED, "-I.")
    said = subprocess.run([built, "20000"], capture_output=True, text=True)
    assert (said.returncode, said.stderr) == (0, "")
    # Each of the four kinds of input was both accepted and refused, many times.
    counts = list(map(int, said.stdout.split()))
    assert len(counts) == 8
    assert min(counts) > 1000


def test_the_sources_suit_openssl_1_1_1_on_arm():
    headers = Path(conda.openssl("1.1.1")).parents[1] / "include"
    command = ["aarch64-linux-gnu-gcc", *compiler.FLAGS, "-Werror", f"-I{headers}", "-fsyntax-only"]
    said = subprocess.run([*command, *programs.FOLDER.glob("*.c")], capture_output=True, text=True)
    assert (said.returncode, said.stderr) == (0, "")
