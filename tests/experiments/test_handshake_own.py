"""The handshake study on servers of the user's own."""

import shlex
import sys
from pathlib import Path

import pytest

from experiments.handshake import custom_server, read
from nicbench.readiness import study_folder
from store.errors import UserError
from tests.support import lab, slow_tls
from tests.support.records import judged_with

SLOW = f"exec {shlex.join([sys.executable, '-I', slow_tls.__file__])}"
LATENCY = {"workload": "latency", "connections": 1, "duration_s": 1}


def external(address, port, **options):
    return {
        "external": True,
        "address": address,
        "ports": {"https": port},
        "options": {
            "handshake": {"workers": 1, "exchange": "X25519", "page": "/files/{size}"} | options
        },
    }


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    """By device. Each external NIC is a further address of the lab's server."""
    folder = tmp_path_factory.mktemp("own")
    with lab.machines(folder, nics=()) as (machines, hosts), pytest.MonkeyPatch.context() as patch:
        patch.setattr(read, "MIN_REQUESTS", 10)
        patch.setattr(custom_server, "_LINGER_S", 0.2)
        subnet = hosts["server"]["address"].rpartition(".")[0]
        spare = [f"{subnet}.{number}" for number in range(201, 208)]
        lab.on(machines, "server", "; ".join(f"/sbin/ip addr add {a}/24 dev data0" for a in spare))
        # A server that runs before the study does, with a P-256 key.
        bystander = folder / "bystander"
        bystander.mkdir()
        (bystander / "1").write_text("x")
        lab.on(
            machines,
            "server",
            f"cd {bystander} && openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes "
            "-subj /CN=test -keyout key -out crt && setsid -f timeout 120 openssl s_server -quiet "
            "-WWW -4 -accept 19000 -key key -cert crt </dev/null >/dev/null 2>&1",
        )
        pid = folder / "pid"
        start, stop = f"({SLOW}) & echo $! >{pid}", f"kill $(cat {pid}) && rm {pid}"
        hosts["server"]["options"] = external("", 0, start=SLOW)["options"]
        hosts["nics"] = {
            "stopped": external(spare[0], 19001, start=start, stop=stop),
            "running": external(spare[1], 19000, page="/{size}"),
            "stale": external(spare[2], 19000, start=SLOW),
            "dying": external(spare[3], 19002, start="echo no huge pages; exit 1"),
            "absent": external(spare[4], 19003),
            "other": external(spare[5], 19004, workers=4),
            "refusing": external(spare[6], 19000, exchange="rsa"),
        }
        blocks = [LATENCY, LATENCY | {"tls": "1.2", "exchange": "rsa"}]
        found = lab.measure(folder, "handshake", blocks, hosts)
        yield (
            folder,
            {(each.record.device, each.record.factors["exchange"]): each for each in found},
        )


@pytest.mark.lab
@pytest.mark.slow
class TestOnTheLab:
    @pytest.mark.parametrize(("device", "placement"), [("server", "host"), ("stopped", "nic")])
    def test_latency_includes_the_handshake(self, results, device, placement):
        result = results[1][device, "X25519"]
        assert (result.status, result.reason, result.labels) == ("ok", "", {"software": "own"})
        assert result.record.placement == placement
        assert result.values["latency_p50"] >= slow_tls.WAIT_S
        assert result.values["handshake_rate"] <= 1 / slow_tls.WAIT_S

    def test_stop_is_run(self, results):
        assert results[1]["stopped", "X25519"].status == "ok"
        assert not Path(results[0], "pid").exists()

    @pytest.mark.parametrize(
        ("device", "exchange", "status", "reason"),
        [
            ("running", "X25519", "invalid", "256 bits, so it is not rsa2048"),
            ("running", "rsa", "unsupported", "do not list exchange rsa"),
            ("stale", "X25519", "invalid", "before `start`"),
            ("dying", "X25519", "failed", "no huge pages"),
            ("absent", "X25519", "failed", "nothing answers"),
            ("other", "X25519", "unsupported", "do not list workers 1"),
            ("refusing", "rsa", "invalid", "the server refused TLS 1.2"),
        ],
    )
    def test_a_server_that_is_not_as_named_gives_no_result(
        self, results, device, exchange, status, reason
    ):
        result = results[1][device, exchange]
        assert result.status == status
        assert reason in result.reason

    @pytest.mark.parametrize(
        ("pattern", "replacement", "reason"),
        [
            ("TLSv1.3", "TLSv1.2", "spoke TLSv1.2"),
            ("AES_256", "AES_128", "not AES-256-GCM"),
            ("Signature type: .*", "Signature type: ECDSA", "signs with ECDSA"),
            ("X25519", "X25519MLKEM768", "key exchange was X25519MLKEM768"),
        ],
    )
    def test_the_probe_must_agree(self, results, pattern, replacement, reason):
        record = results[1]["server", "X25519"].record
        assert reason in judged_with(record, "probe", pattern, replacement, "stderr").reason


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("{start: ./server}", "add `workers`"),
        ("{workers: 1, stop: ./halt}", "need `start`"),
        ("{workers: [1, 2]}", "only one number"),
        ("{workers: 1, page: /index.html}", "with {size}"),
    ],
)
def test_options_that_would_mislabel_a_result_are_refused(tmp_path, options, words):
    path = tmp_path / "inventory.yaml"
    path.write_text(f"lab: true\nserver:\n  options:\n    handshake: {options}\n")
    with pytest.raises(UserError, match=f"line 4: .*{words}"):
        study_folder.load_inventory(str(path))
