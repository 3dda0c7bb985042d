"""Marked values are planted under `environment`, and every byte of every output is searched."""

import base64
import gzip
import re
import zlib
from dataclasses import replace

import pytest
from pypdf import PdfReader

from analysis import bundle
from analysis.run import Run
from analysis.tables.redaction import RecordingFolder, RedactedFolder
from experiments.registry import evaluate
from hosts.config import inventory, profile
from hosts.errors import HostError
from hosts.host import require_success
from nicbench.engine import controller
from store.folder import RunFolder
from store.records import Step
from store.secrets import Secrets
from tests.support import lab
from tests.support.ktls import program

PIN, PHRASE = "qz7741x", "it's wv9313k $x"
PLANTED = {"HSM_PIN": PIN, "PHRASE": PHRASE, "SLOT": "16", "MODE": "sha256", "SHOWN": "kept5521"}
SPEED = {"algorithm": "sha256", "size": [16, 64]}
FAILING = (
    'case "$*" in *"-bytes 64"*) echo "refused $HSM_PIN and $PHRASE" >&2; exit 1;; esac\n'
    'exec openssl "$@"'
)


def hosts(folder):
    programs = {"openssl": program(folder / "openssl", FAILING)}
    zeta = {"environment": PLANTED, "public": ["SHOWN"], "programs": programs}
    return {"lab": True, "nics": {"zeta": zeta}}


def texts(path):
    content = path.read_bytes()
    yield content
    if path.suffix == ".gz":
        yield gzip.decompress(content)
    if path.suffix == ".pdf":
        yield "".join(
            "".join(page.extract_text() for page in PdfReader(path).pages).split()
        ).encode()
    if path.suffix == ".html":
        for packed in re.findall(rb'application/octet-stream"[^>]*>([^<]+)', content):
            yield zlib.decompress(base64.b64decode(packed))


def holding(folder, *words):
    return {
        str(path.relative_to(folder))
        for path in folder.rglob("*")
        if path.is_file() and any(word.encode() in text for text in texts(path) for word in words)
    }


def share(folder):
    bundle.make(folder / "run", folder / "run/plain.tar.gz")
    bundle.make(folder / "run", folder / "run/blind.tar.gz", anonymize=True)


@pytest.mark.lab
def test_a_new_run_holds_none_anywhere(tmp_path):
    lab.write_study(tmp_path, {"speed": SPEED}, hosts(tmp_path))
    done = lab.nicbench(tmp_path, "run", "speed", "--config", "effort=smoke", "results=run")
    assert "Trials: 3 ok, 0 invalid, 1 failed" in done.stdout
    assert "refused <HSM_PIN> and <PHRASE>" in done.stdout
    share(tmp_path)
    assert holding(tmp_path / "run", PIN, "wv9313k") == set()
    assert PIN not in done.stdout
    assert {"raw/manifest.json", "plain.tar.gz"} <= holding(tmp_path / "run", "kept5521")


@pytest.mark.lab
def test_old_records_are_unchanged_still_count_and_reach_no_output(tmp_path, monkeypatch):
    with monkeypatch.context() as released:
        released.setattr(controller, "RecordingFolder", lambda path, _: RunFolder(path))
        lab.measure(tmp_path, "speed", SPEED, hosts(tmp_path))
    run = tmp_path / "run"
    old = {name: (run / name).read_bytes() for name in holding(run, PIN, "wv9313k")}
    assert len(old) > 5

    built = lab.nicbench(tmp_path, "run", "paper", "report", "--config", "results=run")
    assert built.returncode == 0, built.stdout
    share(tmp_path)
    assert holding(run, PIN, "wv9313k") == set(old)
    assert {"report.html", "plain.tar.gz"} <= holding(run, "<HSM_PIN>")
    assert PIN not in built.stdout + lab.nicbench(tmp_path, "status", "run").stdout

    lab.measure(tmp_path, "speed", SPEED, hosts(tmp_path))
    trials = Run(run).trials("speed").query("status == 'ok'")
    assert trials[["launch", "standing"]].to_numpy().tolist() == [[1, "current"]] * 3
    del old["raw/manifest.json"]
    assert {name: (run / name).read_bytes() for name in holding(run, PIN)} == old


def test_a_secret_that_is_a_word_of_the_output_changes_no_result(tmp_path):
    record = next(RunFolder(lab.ROOT / "data/example-run").records("speed"))
    words = re.findall(r"[\w.-]{4,}", " ".join(step.stdout for step in record.steps.values()))
    secrets = Secrets.among({f"V{at}": word for at, word in enumerate(words)} | {"PIN": PIN})
    steps = {**record.steps, "daemon": Step("nic", "daemon", f"using {PIN}")}
    RecordingFolder(tmp_path, secrets).add(replace(record, steps=steps))
    assert evaluate(record).status == "ok"
    assert evaluate(RunFolder(tmp_path).record(record.trial)) == evaluate(record)
    assert holding(tmp_path, PIN) == set()


@pytest.mark.parametrize("padding", range(176, 200))
def test_a_message_that_cuts_a_secret_in_two_keeps_no_telling_part(padding):
    secret = "Zq8Wv3Kx7Jm5Ty2"
    with pytest.raises(HostError) as raised:
        require_success(Step("nic", f"env PIN={secret} {'-' * padding}", "", "", 1))
    assert secret[-3:] not in Secrets.among({"PIN": secret}).redact_message(str(raised.value))


def test_a_variable_that_only_a_command_names_is_cleaned_too(tmp_path):
    record = next(RunFolder(lab.ROOT / "data/example-run").records("speed"))
    step = Step("nic", f"env OPENSSL_CONF=/x 'TOKEN=a {PIN}' openssl", "", f"no a {PIN}")
    RunFolder(tmp_path).add(replace(record, steps={"load": step}))
    read = RedactedFolder(tmp_path).record(record.trial).steps["load"]
    assert (read.command, read.stderr) == (
        "env OPENSSL_CONF=/x 'TOKEN=<TOKEN>' openssl",
        "no <TOKEN>",
    )


def test_no_shipped_profile_has_a_secret(tmp_path):
    for name in profile.known(tmp_path):
        lab.write_study(tmp_path, {}, {"lab": True, "nics": {"nic": {"profile": name}}})
        assert not controller.inventory_secrets(inventory.load(str(tmp_path))), name


@pytest.mark.lab
def test_a_workloads_variables_levels_and_digest_give_no_secret_away(tmp_path):
    meter = {"command": f"test ${{#PIN}} = {len(PIN)} && echo 42", "unit": "W"}
    zeta = {"environment": {"PIN": PIN}, "meter": meter}
    lab.write_study(tmp_path, {}, {"lab": True, "nics": {"zeta": zeta}})
    (tmp_path / "workloads").mkdir()
    (tmp_path / "workloads/pin.yaml").write_text(
        "factors: {url: ['x://me:wv9313k@a', 'x://me:wv9313j@a']}\n"
        "measure: {command: [sh, -c, 'echo $0 ${#PIN}', '{url}']}\n"
        "metrics: {letters: {pattern: '{url} (\\d+)'}}\n"
    )
    settings = ("effort=smoke", "results=run", "only=device=zeta")
    done = lab.nicbench(tmp_path, "run", "pin", "report", "--config", *settings)
    assert done.returncode == 0, done.stdout
    run = tmp_path / "run"
    record, _ = RunFolder(run).records("pin")
    assert record.steps["energy-nic"].stdout.split()[1] == "42"
    assert holding(run, PIN) == set()

    letters = Run(run).summary("pin").query("metric == 'letters'")
    assert letters[["url", "mean"]].to_numpy().tolist() == [
        [f"x://me:<withheld_{number}>@a", len(PIN)] for number in (1, 2)
    ]
    share(tmp_path)
    assert bundle.verify(run / "plain.tar.gz") == []
    assert (run / "report.html").exists()
    private = holding(run, "wv9313", record.parameters["definition"])
    assert {name.partition("/")[0] for name in private} <= {"raw", "logs"}
