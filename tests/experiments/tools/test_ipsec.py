"""Proposals, and who did the kernel's ESP. No card is at hand, so its lines are written here."""

import pytest

from experiments.reading import Reading
from experiments.tools.strongswan import proposals
from experiments.tools.strongswan import read as strongswan
from nicbench.engine import sweep
from store.errors import UserError
from store.records import Record, Row, Step


@pytest.mark.parametrize(
    ("name", "listed"),
    [
        ("aes-256-cbc", "encr-alg=AES_CBC encr-keysize=256 integ-alg=HMAC_SHA1_96"),
        ("chacha20-poly1305", "encr-alg=CHACHA20_POLY1305 encr-keysize=256"),
        ("aes128gcm96-ecp256", "encr-alg=AES_GCM_12 encr-keysize=128"),
        ("aes192ccm8-noesn", "encr-alg=AES_CCM_8 encr-keysize=192"),
        ("aes256gcm-esn", "encr-alg=AES_GCM_16 encr-keysize=256 esn=1"),
        ("aes256gmac", "encr-alg=NULL_AUTH_AES_GMAC encr-keysize=256"),
        ("camellia-sha2_384", "encr-alg=CAMELLIA_CBC encr-keysize=128 integ-alg=HMAC_SHA2_384_192"),
        ("null-md5", "encr-alg=NULL integ-alg=HMAC_MD5_96"),
    ],
)
def test_a_proposal_is_known_by_what_its_sa_lists(name, listed):
    sa = dict(pair.split("=") for pair in listed.split())
    assert proposals.algorithms_asked(name) == proposals.algorithms_used(sa)
    assert proposals.algorithms_asked(name) != proposals.algorithms_used(
        sa | {"encr-alg": "AES_CTR"}
    )


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ("cipher: aes-256-gmc", "Did you mean 'aes-256-gcm'"),
        ("cipher: 'aes128gcm16,aes256gcm16'", "one strongSwan proposal"),
        ("cipher: aes128-aes256-sha1", "leaves a choice"),
        ("ike: plaintext", "one strongSwan proposal"),
        ("rate: 1000000", "needs `protocol: udp`"),
        ("packet_size: 20", "from 88 to 9216"),
    ],
)
def test_a_point_that_could_not_be_labelled_is_refused(tmp_path, setting, cause):
    (tmp_path / "vpn.yaml").write_text(f"quick:\n  {setting}\n")
    with pytest.raises(UserError, match=f"vpn.yaml, line .*{cause}"):
        sweep.load("vpn", "quick", tmp_path)


def judged(offload, said, counts=None, counter=(), sa=None, batching=False):
    state = "src a dst b\n" + "\tcrypto offload parameters: dev p0 dir {}\n" * (offload != "none")
    texts = {"device-xfrm": state.format("in") + state.format("out") + said}
    texts |= dict(zip(("offload-before", "offload-after"), map(str, counter), strict=False))
    steps = {name: Step("nic", "", text) for name, text in texts.items()}
    evidence = {"offload_counts": counts, "esp_batching": batching}
    record = Record("vpn", "nic", "nic", {}, 1, {}, steps=steps, evidence=evidence)
    reading = strongswan.with_grade(
        record, Reading((Row("throughput", 1, "bit/s"),)), offload, sa or {}
    )
    return " ".join(strongswan.kernel_problems(record, offload)), reading.marked_rows[0]


def listing(driver, users):
    return f"name : seqiv(x)\ndriver : {driver}\nmodule : m\npriority : 400\nrefcnt : {users}\n--\n"


@pytest.mark.parametrize(
    ("driver", "problem", "warning"),
    [
        ("seqiv(rfc4106-gcm-aesni)", "", ""),
        ("seqiv(rfc4106(gcm_base(ctr(aes-generic),ghash-generic)))", "", ""),
        ("echainiv(authenc(hmac(sha1-ce),cbc-aes-ce))", "", ""),
        ("echainiv(qat_aes_cbc_hmac_sha1)", "qat_aes_cbc_hmac_sha1. Unload", "may be"),
        ("echainiv(authenc(hmac(sha1-ni),cbc-aes-novel))", "", "with cbc-aes-novel, which may"),
    ],
)
def test_software_must_be_the_cpus(driver, problem, warning):
    unused = listing("seqiv(rfc4106-gcm-aes-caam)", 1)
    found, row = judged("none", unused + listing(driver, 3))
    assert (problem in found, bool(found)) == (True, bool(problem))
    assert (warning in row.warning, bool(row.warning), row.proof) == (True, bool(warning), "")


@pytest.mark.parametrize(
    ("counts", "counter", "proof", "warning"),
    [
        ("bytes", (500, 1_080_500), "counted", ""),
        ("packets", (0, 990), "counted", ""),
        ("bytes", (0, 400_000), "loaded", "The card counted only 40% of the tunnel's traffic."),
        ("bytes", (0, 9_000_000), "loaded", ""),
        (None, (0, 1_000_000), "loaded", ""),
        ("bytes", (), "loaded", ""),
    ],
    ids=["with headers", "packets", "in part", "others' too", "no unit", "no counter"],
)
def test_an_offload_is_graded_by_the_cards_counter(counts, counter, proof, warning):
    sa = {"bytes-in": "980000", "bytes-out": "20000", "packets-in": "700", "packets-out": "300"}
    found, row = judged("crypto", "", counts, counter, sa)
    assert (found, row.proof, row.warning) == ("", proof, warning)


@pytest.mark.parametrize(
    ("offload", "loaded_before", "refused"),
    [("none", False, True), ("none", True, False), ("crypto", False, False)],
)
def test_software_must_not_gain_from_a_module_loaded_in_the_run(offload, loaded_before, refused):
    found, _ = judged(offload, "/sys/module/esp4_offload\n", batching=loaded_before)
    assert ("sudo rmmod esp4_offload" in found) == refused


@pytest.mark.parametrize(("late", "checks"), [(5, []), (900, ["replay-window"])])
def test_packets_that_missed_the_replay_window_are_a_caveat(late, checks):
    state = Step("client", "", f"src a dst b\n\t  replay-window {late} replay 0 failed 0\n")
    record = Record("vpn", "nic", "nic", {}, 1, {}, steps={"client-xfrm": state})
    caveats = strongswan.replay_caveats(record, {"packets-in": "2000", "packets-out": "98000"})
    assert [caveat.check for caveat in caveats] == checks
