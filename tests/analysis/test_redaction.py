"""What users write into their commands reaches nothing that is made for sharing."""

import shlex
import textwrap
from dataclasses import replace

import pytest
from typer.testing import CliRunner

from analysis import bundle
from analysis.run import Run
from experiments import registry
from hosts.errors import HostError
from hosts.host import require_success
from hosts.variables import fill_variables
from nicbench.commands import main
from store.errors import UserError
from store.folder import RunFolder
from store.records import Launch, Record, Step
from store.user_commands import secret_levels
from tests.analysis.test_bundle import contents, found_in, unpacked
from tests.support.runs import MadeUp

WORD = "qz7741x"
READ = """
from experiments.reading import Description, Reading
from store.records import Row
from pathlib import Path

Path(MARK).touch()
DESCRIPTION = Description(title="Own", method="Runs a tool.", factors={"mode": str}, goals=())


def read(record):
    text = record.steps["measure"].stdout
    return Reading((Row("rate", float(text.split("per token: ")[1].split()[0]), "op/s"),))
"""
MEASURE = f'PASSWORD = "wv9313k"\nARGUMENTS = ["-P", "{WORD}"]  # See wiki.moorland.example\n'


@pytest.fixture
def study(tmp_path, monkeypatch):
    folder = tmp_path / "study/experiments/own"
    folder.mkdir(parents=True)
    monkeypatch.setenv("MARK", str(tmp_path / "ran"))
    (folder / "read.py").write_text("import os\nMARK = os.environ['MARK']" + READ)
    (folder / "measure.py").write_text(MEASURE)
    (folder / "client.key").write_text("wv9313k")
    registry.add_study(tmp_path / "study")
    yield tmp_path / "study"
    registry.add_study(None)


def own_run(path, arguments, output=""):
    line = f"cd /tmp/nicbench-work.ab12/own.1 && exec {shlex.join(['/bin/tool', *arguments])}"
    step = Step("card", line, f"{output}\nper token: 12.5\n")
    record = Record("own", "nic", "card", {"mode": "swift"}, 1, steps={"measure": step})
    with pytest.raises(HostError) as failure:
        require_success(replace(step, exit_status=1))
    served = Step("card", shlex.join(["sh", "-c", line]), "")
    folder = MadeUp(path).folder
    folder.add(record)
    failed = {"outcome": "failed", "reason": str(failure.value), "steps": {"serve-1": served}}
    folder.add(replace(record, repetition=2, **failed))
    return Run(path)


@pytest.mark.parametrize(
    "arguments",
    [
        ["-P", WORD],
        [f"-p{WORD}"],
        [WORD],
        [f"--login={WORD}"],
        ["-u", f"me:{WORD}"],
        ["-H", f"X-Auth: {WORD}"],
        ["-H", f"Authorization: Bearer {WORD}"],
        [f"https://me:{WORD}@192.0.2.1/"],
        [f"https://192.0.2.1/hook/{WORD}"],
        [f"https://192.0.2.1/?sig={WORD}&a=b"],
        ["-c", f"""tool -a 'it is {WORD}' | grep "x y" """],
        ["-P", WORD, "-" * 191],
    ],
    ids=str,
)
def test_an_argument_is_withheld_also_where_it_is_printed(study, tmp_path, arguments):
    run = own_run(tmp_path / "run", arguments, output=f"logged in with {WORD}.")
    assert WORD[-4:] not in str(list(run.folder.records("own")))
    assert run.tidy("own")["value"].dropna().tolist() == [12.5]


def test_what_is_plainly_harmless_stays(study, tmp_path):
    arguments = ["--no-tls", "-n", "100000", "swift", "http://192.0.2.1:8080/", "--pin", "482913"]
    record = next(own_run(tmp_path / "run", arguments).folder.records("own"))
    assert record.steps["measure"].command.partition("exec ")[2] == (
        "/bin/tool --no-tls -n 100000 swift http://192.0.2.1:8080/ --pin <withheld>"
    )


def test_a_short_argument_is_withheld_as_a_whole_word(study, tmp_path):
    run = own_run(tmp_path / "run", ["-P", "q7x", "-n", "4"], "no login q7x. See /q7x/q7xy")
    step = next(run.folder.records("own")).steps["measure"]
    assert step.command.endswith("-P <withheld> -n 4")
    assert step.stdout.startswith("no login <withheld>. See /q7x/q7xy")


@pytest.mark.parametrize(
    ("factor", "levels", "secrets"),
    [
        ("url", ["https://me:pw@192.0.2.1/", "https://192.0.2.1/"], {"pw"}),
        ("password", ["admin"], {"admin"}),
        ("db_password", [WORD, "wv9313k"], {WORD, "wv9313k"}),
        ("token", ["short", WORD * 3], {WORD * 3}),
        ("password", ["short", "long"], set()),
        ("psk", ["on"], set()),
        ("private_key", ["rsa2048"], set()),
        ("max_tokens", [128], set()),
    ],
)
def test_which_levels_are_secret(factor, levels, secrets):
    found = secret_levels([{factor: level} for level in levels])
    assert {value for _, value in found.pairs} == secrets


@pytest.mark.parametrize("anonymize", [False, True])
@pytest.mark.parametrize("place", ["meter", "options", "start", "profile", "old profile"])
def test_a_command_of_the_inventory_is_in_no_bundle(tmp_path, place, anonymize):
    command = f"ipmitool -U admin -P {WORD} dcmi power reading | awk '/Inst/ {{print $4}}'"
    meter = {"meter": {"command": command, "unit": "W"}}
    config = {
        "meter": {"inventory": {"server": meter}},
        "options": {"inventory": {"server": {"options": {"ktls": meter}}}},
        "start": {"inventory": {"server": {"options": {"handshake": {"start": command}}}}},
        "profile": {"profile_command": [command]},
        "old profile": {},
    }[place]
    line = f"cat log; v=$(eval {shlex.quote(command)})"
    cuts = [line[line.index(WORD) + 1 :], textwrap.shorten(line, 60, placeholder=" ...")]
    record = {
        "steps": {"sample": Step("server", line, f"1.0 wrong login {WORD}")},
        "evidence": {"faults": [f"no answer from `{cut}`" for cut in cuts]},
    }
    if place == "old profile":
        record["steps"]["card-before"] = Step("server", f"export INTERFACE=p0\n{command}", "5")
        active = f"(eval {shlex.quote(f'query -k {WORD}9')}) >/dev/null && echo on"
        record["steps"]["kernel-before"] = Step("server", active, "")
    made = MadeUp(tmp_path / "run")
    made.add("vpn", "server", {"cipher": "plaintext"}, record, rtt=1e-3)
    made.folder.add_launch(Launch("vpn", 1, 1, False, "", {**config, "sweep": []}, {}, 1e9))
    assert WORD[1:] not in str(list(made.run().folder.records("vpn")))
    packed = bundle.make(made.path, tmp_path / "b.tar.gz", anonymize=anonymize).path
    assert found_in(unpacked(packed, tmp_path / "b"), [WORD[1:]]) == []


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("/opt/bracken/bin/openssl", r"/folder1/bin/openssl"),
        ("/srv/bracken lab/fern/openssl", r"/folder1/openssl"),
        ("/home/quill/bracken/openssl", r"/folder1/openssl"),
        ("/usr/lib/bracken/openssl", r"/folder1/openssl"),
        ("/usr/local/bin/openssl-bracken", r"/path1"),
        ("/usr/bin/openssl", r"/usr/bin/openssl"),
    ],
)
def test_a_blind_bundle_replaces_the_path_of_a_program(tmp_path, path, expected):
    facts = {"programs": {"openssl": path}, "environment": {"LD_LIBRARY_PATH": "/nfs/fern/lib"}}
    made = MadeUp(tmp_path / "run", facts={"server": facts})
    step = Step("server", f"{path} speed", "loaded /nfs/fern/lib/libcrypto.so.3 and /dev/pka/0")
    made.add("vpn", "server", {"cipher": "plaintext"}, {"steps": {"load": step}}, rtt=1e-3)
    packed = bundle.make(made.path, tmp_path / "b.tar.gz", anonymize=True).path
    root = unpacked(packed, tmp_path / "b")
    assert found_in(root, ["bracken", "fern", "quill"]) == []
    copy = next(RunFolder(root).records("vpn")).steps["load"]
    assert copy.command == f"{expected} speed"
    assert copy.stdout.endswith("/lib/libcrypto.so.3 and /dev/pka/0")


def test_own_code_travels_without_secrets_and_runs_only_when_asked(study, tmp_path, monkeypatch):
    run = own_run(tmp_path / "run", ["-P", WORD])
    packed = bundle.make(run.path, tmp_path / "b.tar.gz", anonymize=True).path
    root = unpacked(packed, tmp_path / "b")
    assert set(contents(root / "study/experiments")) == {"own/read.py", "own/measure.py"}
    assert found_in(root, [WORD, "wv9313k", "moorland"]) == []

    monkeypatch.chdir(root)
    (tmp_path / "ran").unlink()
    checked = CliRunner().invoke(main.build(), ["bundle", "--verify", "."])
    assert checked.exit_code == 0
    assert "tables were not checked" in checked.output and "add --run-code" in checked.output
    assert not (tmp_path / "ran").exists()
    checked = CliRunner().invoke(main.build(), ["bundle", "--verify", "--run-code", "."])
    assert "its tables follow from its records" in checked.output
    assert (tmp_path / "ran").exists()

    (root / "study/.snakemake").mkdir()  # Building from that folder leaves this.
    (root / "study/.snakemake/log").touch()
    (root / "study/experiments/own/extra.py").touch()
    assert bundle.verify(root) == ["study/experiments/own/extra.py is not part of the bundle"]
    with pytest.raises(UserError, match="in the study folder that defines it"):
        bundle.make(run.path, tmp_path / "c.tar.gz")


def test_a_variable_is_filled_in_unless_a_shell_will_do_that():
    words = ["tool", "-c", "a ${PIN} ${HOME}", "/bin/sh", "-c", "echo ${PIN}"]
    assert fill_variables(words, {"PIN": "$(x)"}) == [*words[:2], "a $(x) ${HOME}", *words[3:]]
