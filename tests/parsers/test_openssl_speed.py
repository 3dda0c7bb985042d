import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from parsers import ParseError
from parsers.openssl_speed import parse, problems
from tests.support.logs import LOGS, by_metric, log, outcome

STDERR = re.compile(r"(?m)^(?:\+[DR]|Doing|You have).*\n")
MEASURED = [
    path.stem
    for path in LOGS
    if path.name.startswith("openssl") and outcome(parse, path.read_text())
]


def stdout(name):
    return STDERR.sub("", log(name))


def stderr(name):
    return "".join(STDERR.findall(log(name)))


def algorithms(text):
    return {value.labels["algorithm"] for value in parse(text) if value.labels}


@pytest.mark.parametrize("name", [n for n in MEASURED if n.endswith("-mr") and "multi" not in n])
def test_rates_are_the_counts_on_standard_error_over_their_times(name):
    counted = re.findall(r"(?m)^\+R\d*:(\d+):.*:([\d.]+)$", log(name))
    rates = [value.value / value.labels.get("size", 1) for value in parse(log(name))]
    assert sorted(rates) == pytest.approx(sorted(int(n) / float(s) for n, s in counted))


@pytest.mark.parametrize("name", MEASURED)
def test_the_two_streams_may_come_in_either_order(name):
    whole = outcome(parse, log(name))
    assert outcome(parse, stdout(name) + stderr(name)) == whole
    assert outcome(parse, stderr(name) + stdout(name)) == whole
    assert problems(stderr(name)) == []
    if not re.search("pq-mr", name):
        assert outcome(parse, stdout(name)) == whole


@pytest.mark.slow
@pytest.mark.parametrize("name", MEASURED)
def test_standard_output_alone_can_lose_only_whole_rows_unnoticed(name):
    text = stdout(name)
    whole = [value[:2] for value in outcome(parse, text)]
    for end in range(len(text)):
        if found := outcome(parse, text[:end]):
            assert [value[:2] for value in found] == whole[: len(found)]
            assert text[end - 1] == "\n" or text[end] in "\n:"


@pytest.mark.parametrize(
    "name", ["openssl-1.1.1-curves", "openssl-4.0-curves", "openssl-4.0-binary"]
)
def test_numbered_curves_get_the_names_that_the_table_prints(name):
    assert algorithms(stdout(f"{name}-mr")) == algorithms(stdout(name))


def test_post_quantum_rows_without_standard_error_get_no_guessed_name():
    assert algorithms(stdout("openssl-3.5-pq-mr")) == {"kem#13", "signature#10"}
    assert algorithms(stdout("openssl-4.0-pq-mr")) == {"kem#13", "signature#10"}
    with pytest.raises(ParseError, match="keep standard error"):
        parse("+F9:13:100.000000:200.000000:300.000000\n")


def test_each_run_takes_its_names_from_its_own_standard_error():
    values = parse(stdout("openssl-4.0-pq-mr") + log("openssl-4.0-pq-mr"))
    assert {(v.labels["run"], v.labels["algorithm"]) for v in values} == {
        (1, "kem#13"),
        (1, "signature#10"),
        (2, "ml-kem-768"),
        (2, "ml-dsa-65"),
    }


def test_a_small_rate_has_no_k():
    values = parse("type  16 bytes  64 bytes\nslow   9000.00     36.00k\n")
    assert [(v.labels["size"], v.value) for v in values] == [(16, 9000), (64, 36000)]
    assert by_metric(parse("type  16 bytes\nslow   9000.00 \n")) == {"throughput": 9000}


@given(st.dictionaries(st.integers(1, 2**30), st.integers(1001, 10**10), min_size=1, max_size=6))
def test_a_table_and_mr_agree(tens):
    """Rates are in tens of bytes a second, the table's last digit."""
    heading = "type        " + "".join(f"{size:7d} bytes" for size in tens)
    table = "sha256       " + "".join(f" {rate / 100:11.2f}k" for rate in tens.values())
    machine = "+H" + "".join(f":{size}" for size in tens) + "\n+F:6:sha256"
    machine += "".join(f":{rate * 10}.00" for rate in tens.values())
    for text in (f"{heading}\n{table}\n", machine):
        assert {v.labels["size"]: v.value / 10 for v in parse(text)} == tens


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("+H:16\n+F:25:AES-256-GCM:inf\n", "-elapsed"),
        ("type 16 bytes\nsha256   infk\n", "-elapsed"),
        ("rsa 2048 bits 0.000000s 0.000000s      inf      inf\n", "-elapsed"),
        ("type 16 bytes\nmd4   0.00 \n", "not measured"),
        ("+F2:2:2048:0.000835:0.000025\n", "these are times"),
        ("+F:6:sha256:10.00:20.00\n", "2 rates for 0 sizes"),
        ("+F3:2:2048:5.000000:6.000000\npka: +F2:2:2048:5.000000:6.000000\n", "not as openssl"),
        ("RSA sign failure.  No RSA sign will be done.\n", "failed"),
    ],
)
def test_refusals(text, cause):
    with pytest.raises(ParseError, match=cause):
        parse(text)


def test_multi_needs_every_process_and_their_sum():
    text = stdout("openssl-1.1.1-multi-gcm-mr")
    with pytest.raises(ParseError, match="process 1 gave 0 results"):
        parse(re.sub(r"Got: .* from 1\n", "", text))
    with pytest.raises(ParseError, match="not the sum"):
        parse(text.replace("evp:", "evp:1"))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (log("openssl-1.1.1-engine"), "did not load"),
        (log("openssl-3.0-provider"), "did not load"),
        (log("openssl-1.1.1-badalg"), "unknown cipher"),
        ("ECDSA verify failure.  No ECDSA verify will be done.\n", "ECDSA verify"),
        ("Failed to set key and iv\n", "Failed to set key"),
    ],
)
def test_problems_start_with_the_cause(text, cause):
    assert cause in problems(text)[0]


def test_a_loaded_engine_is_no_problem():
    assert problems('Engine "pka" set.\n') == []


def test_a_rate_that_rounds_to_zero_comes_from_the_time():
    heading = "keygen    encaps    decaps keygens/s  encaps/s  decaps/s\n"
    row = "rsa15360 40.000000s 0.001000s 0.200000s       0.0    1000.0       5.0\n"
    assert [value.value for value in parse(heading + row)] == [0.025, 1000, 5]


def test_algorithms_that_the_build_lacks_are_left_out():
    table = "type  16 bytes\nmd2   0.00 \nmd5   36.00k\n"
    assert algorithms(table) == {"md5"}
    with pytest.raises(ParseError, match="2 measurements began, but 1"):
        parse("Doing md2 for 1s on 16 size blocks:\nDoing md5 for 1s on 16 size blocks:\n" + table)


def test_with_mr_an_algorithm_that_the_build_lacks_spoils_no_other():
    error = (
        "4027C2FE9F7F0000:error:0308010C:digital envelope routines:inner_evp_generic_fetch:"
        "unsupported:evp_fetch.c:386:Global default library context, Algorithm (RC4 : 37)\n"
    )
    timed = "+DT:md5:1:16\n+R:100:md5:1.000000\n"
    [value] = parse(f"{timed}{error}+H:16\n+F:3:md5:1600.00\n+F:9:rc4:0.00\n")
    assert (value.labels["algorithm"], value.value, value.caveats) == ("md5", 1600, ())
    with pytest.raises(ParseError, match="has no RC4"):
        parse(f"{error}+H:16\n+F:9:rc4:0.00\n")
