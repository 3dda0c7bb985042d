import hmac
import json
import os
import signal
import socket
import subprocess
import sys
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from experiments.tools.freeradius import generator
from experiments.tools.load_generator import pacing
from tests.support import conda
from tests.support.radius import command, free_port, freeradius, generate, reply, scripted

#: Where every request is answered, only a stalled machine ever waits this long.
PATIENT = ("--timeout", 10)


def outcome(result):
    return {name: result[name] for name in ("accepted", "rejected", "lost") if result[name]}


@pytest.fixture(scope="module")
def real(tmp_path_factory):
    with freeradius(tmp_path_factory.mktemp("raddb")) as port:
        yield port


@pytest.mark.lab
@pytest.mark.parametrize("load", [(), ("--rate", 1000), ("--rate", 1000, "--processes", 3)])
def test_freeradius_accepts_every_request(real, tmp_path, load):
    result = generate(tmp_path, real, "--count", 200, *load, *PATIENT)
    assert outcome(result) == {"accepted": 200}
    assert (result["unverified"], result["stale"], result["drops"]) == (0, 0, 0)
    assert result["last_reply_s"] >= (0.199 if load else result["latency_s"]["max"])


@pytest.mark.lab
def test_freeradius_rejects_a_wrong_password(real, tmp_path):
    result = generate(tmp_path, real, "--count", 20, *PATIENT, password="another")
    assert outcome(result) == {"rejected": 20}
    assert result["latency_s"] is None


@pytest.mark.lab
def test_freeradius_ignores_a_wrong_secret(real, tmp_path):
    result = generate(tmp_path, real, "--count", 20, "--timeout", 0.1, secret="another")
    assert outcome(result) == {"lost": 20}


@pytest.mark.lab
def test_ipv6(tmp_path):
    try:
        free_port("::1")
    except OSError:
        pytest.skip("this machine's loopback has no IPv6")
    with freeradius(tmp_path, "::1") as port:
        result = generate(tmp_path, port, "--count", 20, *PATIENT, host="::1")
    assert outcome(result) == {"accepted": 20}


@pytest.mark.lab
def test_python_3_6(real, tmp_path):
    python = conda.program("python", "3.6")
    result = generate(tmp_path, real, "--count", 20, "--processes", 2, *PATIENT, python=python)
    assert outcome(result) == {"accepted": 20}


@pytest.mark.slow
def test_requests_are_fresh_signed_and_from_several_ports(tmp_path):
    with scripted(lambda request, _: [reply(request, signed_with="shared")]) as (port, seen):
        result = generate(tmp_path, port, "--count", 2500, *PATIENT)
    assert outcome(result) == {"accepted": 2500}
    assert len({request[4:20] for request, _ in seen}) == len(seen) == 2500
    assert len({peer for _, peer in seen}) == generator.MIN_PORTS
    for request, _ in seen:
        blanked = request[:22] + bytes(16) + request[38:]
        assert request[20:38] == b"\x50\x12" + hmac.digest(b"shared", blanked, "md5")


FORGERIES = {
    "another secret": lambda request: reply(request, secret="another"),
    "a bad Message-Authenticator": lambda request: reply(request, signed_with="another"),
    "a reject turned into an accept": lambda request: b"\x02" + reply(request, code=3)[1:],
    "the reply to another request": lambda request: reply(request[:4] + bytes(16)),
    "an echo": lambda request: request,
    "an accounting reply": lambda request: reply(request, code=5),
    "cut short": lambda request: reply(request, attributes=b"\x12\x04hi")[:-1],
    "an attribute of no length": lambda request: reply(request, attributes=b"\x12\x00"),
    "empty": lambda request: b"",
}


def test_no_forged_reply_is_taken_for_an_answer_or_displaces_one(tmp_path):
    def answer(request, _):
        return [*(forge(request) for forge in FORGERIES.values()), reply(request, code=3)]

    with scripted(answer) as (port, _):
        result = generate(tmp_path, port, "--count", 10, *PATIENT)
    assert outcome(result) == {"rejected": 10}
    assert result["unverified"] == 10 * len(FORGERIES)


def test_padding_is_ignored_and_a_repeated_reply_counts_once(tmp_path):
    with scripted(lambda request, _: [reply(request) + bytes(3)] * 2) as (port, _):
        result = generate(tmp_path, port, "--count", 10, "--window", 1, *PATIENT)
    assert outcome(result) == {"accepted": 10}
    assert result["stale"] >= 9


@pytest.mark.slow
def test_loss_is_counted_and_does_not_slow_the_sender(tmp_path):
    with scripted(lambda request, n: [reply(request)] * (n % 4 > 0)) as (port, _):
        result = generate(tmp_path, port, "--count", 200, "--rate", 2000)
    assert outcome(result) == {"accepted": 150, "lost": 50}
    assert result["last_send_s"] < result["timeout_s"]


@pytest.mark.slow
def test_a_reply_after_the_timeout_is_lost_but_no_forgery(tmp_path):
    held = []

    def answer(request, number):
        held.append(reply(request))
        return held[:1] if number == generator.MIN_PORTS else []  # The first port's next turn.

    with scripted(answer) as (port, _):
        result = generate(tmp_path, port, "--count", 9, "--rate", 10, "--timeout", 0.4)
    assert outcome(result) == {"lost": 9}
    assert (result["stale"], result["unverified"]) == (1, 0)


def test_a_batch_keeps_to_its_window_and_gives_up_on_silence(tmp_path):
    with scripted(lambda *_: []) as (port, _):
        result = generate(tmp_path, port, "--count", 1000, "--window", 16, "--timeout", 0.1)
    assert outcome(result) == {"lost": 16}
    assert result["sent"] == result["awaited"] == 16


def test_a_closed_port_is_reported(tmp_path):
    result = generate(tmp_path, free_port(), "--count", 20, "--rate", 1000, "--timeout", 0.05)
    assert outcome(result) == {"lost": 20}
    assert result["errors"]["ECONNREFUSED"] > 0


@pytest.mark.slow
def test_a_stalled_generator_says_so_and_times_from_when_each_request_was_due(tmp_path):
    with scripted(lambda request, _: [reply(request)]) as (port, seen):
        words = command(tmp_path, port, "--count", 300, "--rate", 500, *PATIENT)
        with subprocess.Popen(words, stdout=subprocess.PIPE) as process:
            while not seen and process.poll() is None:
                time.sleep(0.001)
            process.send_signal(signal.SIGSTOP)
            time.sleep(0.8)
            process.send_signal(signal.SIGCONT)
            result = json.load(process.stdout)
    assert outcome(result) == {"accepted": 300}
    assert result["latency_s"]["p50"] >= result["send_delay_s"]["p50"] > 0.15
    assert result["bunched"] > 150


def test_drops_at_our_own_socket_are_counted():
    with socket.socket(type=socket.SOCK_DGRAM) as ours:
        ours.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1)
        ours.bind(("127.0.0.1", 0))
        assert generator._drops(ours) == 0
        for _ in range(50):
            ours.sendto(b"x", ours.getsockname())
        assert 40 <= generator._drops(ours) < 50


def test_percentiles_pool_the_processes_by_nearest_rank():
    found = pacing.distribution([range(200, 100, -1), range(1, 101)], (50, 95, 99))
    assert found == {"mean": 100.5, "p50": 100, "p95": 190, "p99": 198, "max": 200}


@given(st.binary(min_size=1, max_size=200), st.binary(max_size=200))
def test_the_signature_is_hmac_md5(secret, message):
    assert generator.Codec(secret, b"u", b"p").sign(message) == hmac.digest(secret, message, "md5")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--count 0", "requests must be from 1 "),
        ("--count 1 --rate nan", "rate must be from"),
        ("--count 1 --rate 0", "rate must be from"),
        ("--count 1 --processes 2", "requests must be from 2"),
        ("--count 5000000 --rate 1000000", "add processes"),
    ],
)
def test_bad_options_are_refused(options, cause, capsys):
    with pytest.raises(SystemExit):
        generator.parse(["127.0.0.1", "1", "--credentials", os.devnull, *options.split()])
    assert cause in capsys.readouterr().err


@pytest.mark.parametrize(
    "text", ["hunter2", '["hunter2"]', '{"secret": "hunter2", "user": "u", "password": ""}']
)
def test_bad_credentials_are_refused_without_being_shown(tmp_path, text):
    (tmp_path / "bad").write_text(text)
    words = [generator.__file__, "127.0.0.1", "1", "--count=1", f"--credentials={tmp_path}/bad"]
    done = subprocess.run([sys.executable, "-IS", *words], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (1, "")
    assert "must" in done.stderr
    assert "hunter2" not in done.stderr
    assert "Traceback" not in done.stderr


def test_credentials_may_be_saved_by_a_windows_editor(tmp_path):
    text = '{\r\n"secret": "é", "user": "u", "password": "p"}\r\n'
    for encoding in ("utf-8-sig", "utf-16"):
        (tmp_path / "saved").write_bytes(text.encode(encoding))
        assert generator.read_credentials(tmp_path / "saved").secret == "é".encode()
