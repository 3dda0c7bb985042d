"""The shipped profiles, with their commands run on outputs written after the drivers' sources."""

import re
import subprocess
from contextlib import nullcontext

import pytest

from analysis.cards import catalogue
from experiments.tools.openssl.accelerators import require_usable
from experiments.trial import Unsupported
from hosts.config import profile
from nicbench.readiness import study_folder
from store.errors import UserError

SHIPPED = {path.stem: profile.read(path) for path in profile.FOLDER.glob("*.yaml")}


def output(folder, script, tool, printed):
    """What a profile's command gives if `tool` prints that."""
    (folder / "printed").write_text(printed)
    stand_in = f"{tool}() {{ /bin/cat {folder}/printed; }}\n"
    return subprocess.check_output(["sh", "-c", stand_in + script], text=True).strip()


def test_every_card_of_the_catalogue_has_a_profile_that_says_it_is_untried():
    assert {each.catalogue for each in SHIPPED.values()} - {None} == set(catalogue().cards)
    assert [name for name, each in SHIPPED.items() if each.run_on_hardware] == []
    cards = [each for name, each in SHIPPED.items() if name != "generic" and not each.emulated]
    assert all(each.notes.startswith("Not run on the") for each in cards)


@pytest.mark.parametrize(
    ("name", "accelerator", "printed", "number"),
    [
        (
            "intel-qat",
            "qat",
            "AE  Requests Responses\n 0:  7  5\n10: 9000000001 9000000000\n",
            "9000000005",
        ),
        (
            "intel-qat",
            "qat-provider",
            "| Firmware Requests [AE  0]:  7 |\n| Firmware Responses[AE  0]:  5 |\n"
            "| Firmware Responses[AE 10]:  6 |\n",
            "11",
        ),
        ("intel-qat", "qat", "", ""),
        ("chelsio-t6", "chcr", "Cipher Ops:         12 \nDigest Ops:          3 \n", "12"),
        ("chelsio-t6", "chcr", "", ""),
    ],
)
def test_counters(tmp_path, name, accelerator, printed, number):
    counter = SHIPPED[name].accelerators[accelerator].evidence.counter
    assert output(tmp_path, counter, "cat", printed) == number


def test_ipsec_counters(tmp_path):
    printed = "     ipsec_rx_bytes: 5\n     ipsec_rx_drop_bytes: 90\n     ipsec_tx_bytes: 7\n"
    counter = SHIPPED["bluefield-3"].ipsec_offload["crypto"].counter
    assert output(tmp_path, counter, "ethtool", printed) == "12"
    ofed = "  ipsec_full_rx_bytes: 5\n  ipsec_full_rx_bytes_drop: 90\n  ipsec_full_tx_bytes: 7\n"
    assert output(tmp_path, counter, "ethtool", ofed) == "12"
    assert output(tmp_path, counter, "ethtool", "     rx_bytes: 5\n") == ""
    counter = SHIPPED["chelsio-t6"].ipsec_offload["crypto"].counter
    assert output(tmp_path, counter, "cat", "Fallback:  1 \nIPSec PDU:         4\n") == "4"


def test_only_a_bluefield_3_offloads_whole_packets_in_tunnel_mode():
    newer, older = (SHIPPED[name].ipsec_offload for name in ("bluefield-3", "bluefield-2"))
    assert list(older) == ["crypto"]
    assert newer == {"crypto": older["crypto"], "packet": older["crypto"]}


@pytest.mark.parametrize(
    ("model", "engine", "mode"),
    [
        ("EMBEDDED_CPU(1)", "ENABLED(0)", "DPU"),
        ("EMBEDDED_CPU(1)", "DISABLED(1)", "NIC"),
        ("SEPARATED_HOST(0)", "ENABLED(0)", "separated host"),
        (None, None, "unknown"),
    ],
)
def test_a_bluefields_mode_is_the_current_one(tmp_path, model, engine, mode):
    printed = (
        "Configurations:  Default  Current  Next Boot\n"
        f"*  INTERNAL_CPU_MODEL  EMBEDDED_CPU(1)  {model}  SEPARATED_HOST(0)\n"
        f"   INTERNAL_CPU_OFFLOAD_ENGINE  ENABLED(0)  {engine}  DISABLED(1)\n"
    )
    command = SHIPPED["bluefield-2"].checks["mode"].command
    assert output(tmp_path, command, "mstconfig", printed if model else "") == mode


@pytest.mark.parametrize(
    ("printed", "passes"),
    [
        ("Features : fp asimd evtstrm aes pmull sha1 sha2 crc32 cpuid", True),
        ("Features : fp asimd evtstrm crc32 cpuid", False),
    ],
)
def test_a_bluefield_without_crypto_is_noticed(tmp_path, printed, passes):
    check = SHIPPED["bluefield-2"].checks["crypto"]
    assert bool(re.search(check.expect, output(tmp_path, check.command, "grep", printed))) == passes


@pytest.mark.parametrize(
    ("bridges", "offload", "passes"),
    [
        ("", "", True),
        ("ovsbr1", '"true"', True),
        ("ovsbr1", '"false"', False),
        ("ovsbr1", "", False),
    ],
)
def test_a_switch_in_the_arm_cores_is_noticed(tmp_path, bridges, offload, passes):
    stand_in = tmp_path / "ovs-vsctl"
    stand_in.write_text(f"#!/bin/sh\n[ $2 = list-br ] && echo {bridges} || echo '{offload}'\n")
    stand_in.chmod(0o755)
    check = SHIPPED["bluefield-2"].checks["switch"]
    said = subprocess.check_output(
        ["/bin/sh", "-c", check.command], env={"PATH": tmp_path}, text=True
    )
    assert bool(re.search(check.expect, said)) == passes


@pytest.mark.parametrize(
    ("name", "accelerator", "algorithm", "use", "words"),
    [
        ("bluefield-2", "pka", "rsa2048", "servers", ""),
        ("bluefield-2", "pka", "x25519", "speed", ""),
        ("bluefield-2", "pka", "ecdhp521", "speed", "leaves ecdhp521 in software"),
        ("bluefield-2", "pka-provider", "ecdsap256", "speed", "leaves `openssl speed` in software"),
        ("intel-qat", "qat", "ecdhp256", "speed", ""),
        ("intel-qat", "qat", "ecdsap256", "servers", "leaves ecdsap256 in software"),
        ("intel-qat", "qat-provider", "rsa1024", "speed", "leaves rsa1024 in software"),
        ("octeon-10", "cpt", "rsa2048", "speed", ""),
        ("octeon-10", "cpt", "rsa2048", "servers", "a server that forks"),
    ],
)
def test_what_an_engine_cannot_do_is_unsupported(name, accelerator, algorithm, use, words):
    offered = SHIPPED[name].accelerators[accelerator]
    with pytest.raises(Unsupported, match=words) if words else nullcontext():
        require_usable(accelerator, offered, algorithm, use, {"versions": {"openssl": "3.0.2"}})


def test_like_adds_to_a_shipped_profile_even_of_the_same_name(tmp_path):
    (tmp_path / "profiles").mkdir()
    (tmp_path / "profiles/bluefield-2.yaml").write_text("like: bluefield-2\nfacts: {own: date}\n")
    mine, shipped = profile.read(profile.known(tmp_path)["bluefield-2"]), SHIPPED["bluefield-2"]
    assert mine.facts == shipped.facts | {"own": "date"}
    assert mine.accelerators == shipped.accelerators


@pytest.mark.parametrize(
    ("second_line", "words"),
    [
        ("acelerators: {}", "Did you mean 'accelerators'?"),
        ("accelerators: {a: {engine: e, algorithms: [rsa*], works_in: [sped]}}", "'speed'?"),
        ("accelerators: {a: {algorithms: [x], evidence: {counter: c}}}", "`engine` or `provider`"),
        ("accelerators: {all: {engine: e, algorithms: [x], evidence: {counter: c}}}", "reserved"),
        (
            "accelerators: {a: {engine: e;f, algorithms: [x], evidence: {counter: c}}}",
            "not allowed",
        ),
        (
            "accelerators: {a: {engine: e, algorithms: rsa*, evidence: {counter: c}}}",
            "expected a list",
        ),
        ("checks: {a: {command: c, expect: (, problem: p, fix: f}}", "not a regular expression"),
        ("ipsec_offload: {packets: {ciphers: []}}", "Did you mean 'packet'?"),
    ],
)
def test_a_mistake_is_refused_with_its_line(tmp_path, second_line, words):
    (tmp_path / "profiles").mkdir()
    (tmp_path / "profiles/mine.yaml").write_text(f"like: generic\n{second_line}\n")
    (tmp_path / "inventory.yaml").write_text("{lab: true, server: {profile: mine}}")
    with pytest.raises(UserError, match=r"mine\.yaml, line 2: ") as refusal:
        study_folder.load_inventory(str(tmp_path))
    assert words in str(refusal.value)
