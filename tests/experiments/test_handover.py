"""The placement `handover` through the trial loop: its evidence, its safety, and what it refuses."""

import json
import subprocess
import sys
import time
from pathlib import Path

import pytest
import yaml

from analysis import verdict_tables
from analysis.run import Run
from experiments.handshake import read as handshake
from experiments.tools.findings import bears_on
from experiments.tools.handover import programs, read, run
from experiments.trial import Unsupported
from nicbench.engine import sweep
from nicbench.readiness import site_checks
from store.errors import UserError
from store.secrets import secret
from tests.support import handover, lab
from tests.support.ktls import program
from tests.support.records import judged_with

BRIEF = {"duration_s": 1, "connections_per_worker": 2, "bulk_connections": 1, "bulk_size": "64k"}
RATE = BRIEF | {"workload": "rate", "high_threshold": 1, "low_threshold": 0}


def on_lab(test):
    return pytest.mark.lab(pytest.mark.slow(test))


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    return handover.build(tmp_path_factory.mktemp("c"), "-O0")


@pytest.fixture(scope="module")
def study(tmp_path_factory, built):
    """The server builds its own program. The card has an engine that counts its signatures."""
    folder = tmp_path_factory.mktemp("handover")
    source = Path(lab.__file__).with_name("toy_accelerator.c")
    engine = ["cc", "-shared", "-fPIC", "-DAS_ENGINE", "-o", folder / "toy.so", source, "-lcrypto"]
    subprocess.run(engine, check=True)
    (folder / "device").touch()
    toy = {
        "engine": "toy",
        "algorithms": ["rsa2048"],
        "environment": {"OPENSSL_ENGINES": str(folder), "TOY_DEVICE": str(folder / "device")},
        "evidence": {"counter": f"wc -c <{folder / 'device'}"},
    }
    (folder / "profiles").mkdir()
    profile = {"title": "Toy", "run_on_hardware": False, "accelerators": {"toy": toy}}
    (folder / "profiles/toy.yaml").write_text(yaml.safe_dump(profile))
    hosts = {"lab": True, "nics": {"nic": {"profile": "toy", "programs": built}}}
    blocks = [
        RATE | {"placements": ["host", "handover"], "accelerator": "none"},
        BRIEF | {"workload": "mixed", "connections": 1, "policy": "always", "accelerator": "toy"},
        RATE | {"policy": "always", "cipher": "chacha20-poly1305", "accelerator": "none"},
    ]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(handshake, "MIN_REQUESTS_PER_CONNECTION", 2)
        found = lab.measure(folder, "handshake", blocks, hosts)
        names = ("workload", "policy", "cipher")
        yield folder, {tuple(map(each.record.factors.get, names)): each for each in found}


def result_of(study, policy, workload="rate", cipher="aes-256-gcm"):
    return study[1][workload, policy, cipher]


@on_lab
def test_each_policy_shares_the_handshakes_as_it_says(study):
    found = {policy: result_of(study, policy) for policy in (*read.POLICIES, None)}
    assert {(each.status, each.reason) for each in found.values()} == {("ok", "")}
    sides = {
        policy: (each.record.placement, each.labels["software"].removesuffix("-ktls"))
        for policy, each in found.items()
    }
    assert sides == {
        "always": ("handover", "handover"),
        "opportunistic": ("handover", "handover"),
        "never": ("host", "handover"),
        None: ("host", "nginx"),
    }
    did_some = {
        policy: [
            found[policy].values.get(f"handshakes_{side}", 0) > 0 for side in ("nic", "server")
        ]
        for policy in read.POLICIES
    }
    assert did_some == {"always": [1, 0], "opportunistic": [1, 1], "never": [0, 1]}
    evidence = {"retransmits", "early_segments", "program_time_nic", "cpu_per_request_server"}
    assert evidence <= found["always"].values.keys()


@on_lab
def test_the_card_signs_with_its_accelerator(study):
    result = result_of(study, "always", "mixed")
    assert (result.status, result.reason) == ("ok", "")
    assert (study[0] / "device").stat().st_size >= result.values["handshakes_nic"] > 0
    assert result.values["throughput"] > 0


@on_lab
def test_the_card_is_held_against_the_same_program_without_it(study):
    advice = verdict_tables.table(Run(study[0] / "run"), "advice").query(
        "metric == 'handshake_rate'"
    )
    never = result_of(study, "never").values["handshake_rate"]
    assert list(advice["placement"]) == ["handover", "handover"]
    assert list(advice["host_mean"]) == pytest.approx([never, never], rel=1e-3)


@on_lab
@pytest.mark.parametrize(
    ("step", "count", "value", "reason"),
    [
        (read.CARD_STEP, "handshakes", 0, "the card did 0 handshakes and the server 0, but"),
        (read.CARD_STEP, "handshakes", 10**6, "but the clients account for"),
        (read.HOST_STEP, "handshakes", 1, "which were all to be the card's"),
        (read.HOST_STEP, "with_keys", 3, "and 3 came"),
        (read.HOST_STEP, "lost", 2, "2 connections were lost"),
        (read.CARD_STEP, "refused", 2, "2 handshakes failed"),
        (read.HOST_STEP, "bad_input", 2, "a record or a request that was refused"),
        (read.HOST_STEP, "1", 0, "but the server sent 0"),
        (read.HOST_STEP, "cpu_s", "", "did not print its counts"),
    ],
)
def test_counts_that_disagree_make_it_invalid(study, step, count, value, reason):
    record = result_of(study, "always").record
    judged = judged_with(record, step, rf'"{count}": [\d.]+', f'"{count}": {value}')
    assert judged.status == "invalid"
    assert reason in judged.reason


@on_lab
def test_no_secret_reaches_the_run_folder(study):
    texts = [path.read_text() for path in (study[0] / "run").rglob("*.json")]
    assert any(read.CARD_STEP in text for text in texts)
    for sign in (secret(run.SECRET), "<handover_channel>", "PRIVATE KEY", "TRAFFIC_SECRET"):
        assert not any(sign in text for text in texts)


@on_lab
def test_a_cipher_that_the_programs_lack_is_unsupported(study):
    result = result_of(study, "always", cipher="chacha20-poly1305")
    assert result.status == "unsupported"
    assert "AES-GCM only" in result.reason


@on_lab
def test_a_step_of_a_search_is_counted_against_all_clients(tmp_path, built):
    step = {"workload": "handshake", "key": "ecdsap256", "rate": 300, "size": "20k", "workers": 1}
    step |= {"duration_s": 1, "timeout_s": 20, "policy": "opportunistic"}
    hosts = handover.hosts_with(built) | {"clients": {"one": {}, "two": {}}}
    (result,) = lab.measure(tmp_path, "capacity", step, hosts)
    assert (result.record.placement, result.status, result.reason) == ("handover", "ok", "")
    # Each client opens one connection before the load.
    assert result.values["handshakes_nic"] + result.values["handshakes_server"] == 302
    assert result.values["loss"] == 0


@on_lab
def test_a_card_whose_kernel_lacks_tproxy_is_unsupported(tmp_path, built):
    refusal = "echo 'rules.nft:4: Error: Could not process rule: No such file' >&2; exit 1"
    hosts = handover.hosts_with(built, nics=("old",))
    hosts["nics"]["old"]["programs"] = built | {"nft": program(tmp_path / "nft", refusal)}
    (result,) = lab.measure(tmp_path, "handshake", RATE | {"policy": "always"}, hosts)
    assert result.status == "unsupported"
    assert "refused the rules (Could not process rule: No such file)" in result.reason


@on_lab
def test_what_a_host_lacks_is_said_and_stops_no_other_placement(tmp_path, built):
    with handover.rig(tmp_path, handover.hosts_with(built)) as rig:
        card, client = rig.testbed.host("nic"), rig.testbed.host("client")
        assert programs.inspect(card, rig.facts["nic"]).findings == ()
        bare = rig.facts["nic"] | {"kernel": "4.15.0-20-generic", "programs": {}}
        assert [each.problem for each in programs.inspect(card, bare).findings] == [
            "handover: Linux 4.15.0-20-generic is too old for tproxy in nftables",
            "handover: not installed: nft",
            "handover: there is no C compiler",
        ]
        client.run("echo 0 >/proc/sys/net/ipv4/tcp_timestamps")
        (found,) = site_checks.check_sites(rig.testbed, "handshake", [handover.SITE]).values()
        (finding,) = (each for _, each in found.findings if "timestamps" in each.problem)
        assert found.obstacle is None
        assert not bears_on(finding, [{"placement": "nic"}])
        with pytest.raises(Unsupported, match="client: TCP timestamps are off"), rig.serving():
            pass


@on_lab
def test_rules_and_routes_go_when_the_controller_is_killed(tmp_path, built):
    state = "nft list ruleset; ip rule; ip -4 route show table all; grep -ls handover /proc/[0-9]*/comm; true"
    with lab.machines(tmp_path / "lab") as (machines, hosts):
        for entry in (hosts["server"], hosts["nics"]["nic"]):
            entry["programs"] = built
        before = [lab.on(machines, host, state) for host in ("nic", "server")]
        arguments = json.dumps(["handshake", RATE | {"policy": "always", "duration_s": 60}, hosts])
        script = (
            "import json, pathlib, sys; from tests.support import lab; "
            "lab.measure(pathlib.Path(sys.argv[1]), *json.loads(sys.argv[2]))"
        )
        command = [sys.executable, "-c", script, tmp_path, arguments]
        with subprocess.Popen(command, cwd=lab.ROOT) as controller:
            try:
                eventually(lambda: "/comm" in lab.on(machines, "nic", state))
                assert "tproxy" in lab.on(machines, "nic", state)
            finally:
                controller.kill()
        eventually(lambda: [lab.on(machines, host, state) for host in ("nic", "server")] == before)


def eventually(holds):
    deadline = time.monotonic() + 120
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.3)


def points_of(folder, block):
    (folder / "handshake.yaml").write_text(f"smoke:\n  points:\n    - {block}\n")
    points = sweep.load("handshake", "smoke", folder)
    return [(it.placements, it.settings.policy, it.settings.high_threshold) for it in points]


@pytest.mark.parametrize(
    ("block", "points"),
    [
        ("{workload: rate}", [((), None, None)]),
        ("{workload: rate, policy: opportunistic}", [(("handover",), "opportunistic", 4)]),
        (
            "{workload: rate, placements: [nic, handover], high_threshold: 9}",
            [
                (("nic",), None, None),
                (("handover",), "always", None),
                (("handover",), "opportunistic", 9),
                (("host",), "never", None),
            ],
        ),
    ],
)
def test_a_policy_belongs_to_the_handover_alone(tmp_path, block, points):
    assert points_of(tmp_path, block) == points


@pytest.mark.parametrize(
    ("block", "words"),
    [
        ("{workload: rate, policy: always, placements: [nic]}", "`placements` does not list"),
        ("{workload: rate, policy: all, high_threshold: 2}", r"low_threshold \(2\) must be under"),
    ],
)
def test_an_impossible_point_is_refused_with_its_line(tmp_path, block, words):
    with pytest.raises(UserError, match=f"line 3: .*{words}"):
        points_of(tmp_path, block)
