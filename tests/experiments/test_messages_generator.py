"""The generator, built with the sanitizers, against honest and dishonest responders on loopback."""

import itertools
import json
import random
import signal
import subprocess
import threading
import time

import pytest

from experiments.messages import programs
from experiments.registry import evaluate
from tests.support import c_programs, messages
from tests.support import messages_reference as reference
from tests.support.messages import KEY, generate, record, standing_in

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return c_programs.build(programs.GENERATOR, tmp_path_factory.mktemp("c"), *c_programs.SANITIZED)


def honest(request):
    return [reference.reply(request, KEY)]


def with_status(message, status):
    return message[:3] + bytes([status]) + message[4:]


def faults(load):
    return load["wrong"] + load["unprocessed"] + load["forgery_accepted"]


@pytest.mark.parametrize("algorithm", reference.ALGORITHMS)
def test_the_references_replies_are_right(program, algorithm):
    with standing_in(honest) as port:
        for primitive in reference.PRIMITIVES:
            load = generate(program, port, algorithm=algorithm, primitive=primitive, seconds=0.001)
            assert (faults(load), load["right"] >= 14) == (0, True)
            assert (load["rightly_rejected"] >= 2) == ("auth_test" in primitive)


@pytest.mark.parametrize("segment", [0, 1])
def test_batches_arrive_as_single_messages_of_the_size_asked_for(program, segment):
    seen = []
    with standing_in(lambda request: seen.append(request) or honest(request)) as port:
        load = generate(program, port, window=48, size=1464, segment=segment)
    assert (faults(load), load["segmented"]) == (0, segment)
    assert {len(each) for each in seen} == {1464}
    assert len({each[4:8] for each in seen}) == len(seen) >= load["right"] > 48


def flips_a_bit_now_and_then(request):
    (reply,) = honest(request)
    return [reply[:-1] + bytes([reply[-1] ^ (request[7] == 9)])]


def checks_half_the_tag(request):
    _, algorithm, _, _, _, _, nonce, tag = reference.HEADER.unpack_from(request)
    right = reference.seal(algorithm, KEY, nonce, b"", request[40:])[1]
    return [with_status(request, reference.DONE)] if tag[:8] == right[:8] else honest(request)


def keeps_rejections_to_itself(request):
    return [reply for reply in honest(request) if reply[3] != reference.REJECTED]


@pytest.mark.parametrize(
    ("primitive", "answers", "reason"),
    [
        ("enc", lambda request: [request], "came back unprocessed"),
        ("forward", lambda request: [request], "came back unprocessed"),
        ("auth_set", lambda request: [with_status(request, 1)], "came back unprocessed"),
        ("dec", lambda request: [reference.reply(request, bytes(32))], "another key"),
        ("auth_test", lambda request: [reference.reply(request, bytes(32))], "another key"),
        ("auth_set+enc", flips_a_bit_now_and_then, "1 replies were wrong"),
        ("auth_set+enc", lambda request: [honest(request)[0][:-1]], "replies were wrong"),
        ("auth_set+enc", lambda request: [honest(request)[0] + b"\0"], "replies were wrong"),
        ("auth_test", lambda request: [with_status(request, 1)], "accepted 2 forged"),
        ("auth_test", checks_half_the_tag, "accepted 1 forged"),
        ("auth_test+dec", keeps_rejections_to_itself, "rejected no forged message"),
        ("enc", lambda request: honest(request) * 2, "came twice"),
    ],
)
def test_a_dishonest_responder_makes_the_trial_invalid(program, primitive, answers, reason):
    with standing_in(answers) as port:
        load = generate(program, port, primitive=primitive, rate=200)
    result = evaluate(record(load, primitive=primitive))
    assert (result.status, result.rows) == ("invalid", ())
    assert reason in result.reason


def test_malformed_replies_are_wrong_and_harm_nothing(program):
    chance, lengths = random.Random(4), itertools.cycle([*range(70), 8972, 8973, 30_000])

    def answers(request):
        start = request[: chance.choice([0, 3, 8])]
        length = next(lengths)
        return [(start + chance.randbytes(length))[:length], *honest(request)]

    with standing_in(answers) as port:
        load = generate(program, port, rate=1000)
    assert load["wrong"] > 73
    assert evaluate(record(load)).status == "invalid"


def test_a_closed_port_and_a_refusal_end_the_trial_at_once(program):
    with standing_in(lambda request: [with_status(request, reference.UNSUPPORTED)]) as port:
        assert generate(program, port, seconds=3600)["declined"] == 1
    assert "Connection refused" in evaluate(record(generate(program, port, seconds=3600))).reason


def test_losses_are_counted_and_do_not_slow_an_offered_load(program):
    with standing_in(
        lambda request: [] if request[7] % 2 and request[7] > 16 else honest(request)
    ) as port:
        load = generate(program, port, rate=500)
    assert (load["send_delay"]["count"], load["latency"]["count"]) == (100, 50)


def test_latency_and_compute_time_are_what_the_responder_took(program):
    def slow(request):
        time.sleep(0.005)
        (reply,) = honest(request)
        return [reply[:8] + (1_234_567).to_bytes(4, "big") + reply[12:]]

    with standing_in(slow) as port:
        load = generate(program, port, timed=1, seconds=0.5)
    values = {row.metric: row.value for row in evaluate(record(load, duration_s=0.5)).rows}
    assert values["compute_time"] == pytest.approx(1.234567e-3, rel=1e-5)
    assert load["compute"]["p50"] == load["compute"]["p99"] == pytest.approx(1.234567e-3, rel=0.004)
    assert values["other_time"] == pytest.approx(values["latency_mean"] - values["compute_time"])
    # One message at a time: all but the last fit into the trial.
    assert 0.005 < values["latency_mean"] < 1 / (load["latency"]["count"] - 1)


def test_a_generator_that_was_held_up_counts_from_the_due_time_and_takes_the_blame(program):
    under_way = threading.Event()

    def answers(request):
        if request[7] > 20:
            under_way.set()
        return honest(request)

    with standing_in(answers) as port:
        command = messages.generator_command(program, port, rate=200, seconds=1)
        with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
            assert under_way.wait(30)
            process.send_signal(signal.SIGSTOP)
            time.sleep(0.3)
            process.send_signal(signal.SIGCONT)
            load = json.load(process.stdout)
    assert load["latency"]["p99"] >= load["send_delay"]["p99"] > 0.25
    result = evaluate(record(load, duration_s=1, workload="offered", rate=200))
    assert result.status == "invalid"
    assert result.reason.startswith("the generator fell behind")


def test_a_key_file_as_an_editor_saves_it(program, tmp_path):
    (tmp_path / "key").write_bytes(f"{KEY.hex().upper()}\r\n\r\n".encode("utf-8-sig"))
    with standing_in(honest) as port:
        load = generate(program, port, key=tmp_path / "key", seconds=0.001)
    assert (faults(load), load["right"] >= 16) == (0, True)
