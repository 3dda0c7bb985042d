"""A real OpenSSL engine and provider, under `openssl speed` and under NGINX."""

import shutil
import subprocess

import pytest
import yaml

from experiments.registry import evaluate
from tests.support import hosts, lab

pytestmark = pytest.mark.lab

SOURCE = lab.ROOT / "tests/support/toy_accelerator.c"
SYSTEM_CONFIG = """openssl_conf = start
[start]
engines = engines
[engines]
toy = toy
[toy]
dynamic_path = {folder}/toy.so
default_algorithms = ALL
"""
USED = "wc -c </run/toy"
POINTS = {
    "speed": {"algorithm": "rsa2048"},
    "https": {"tls": "1.3", "handshake": "full", "size": "1k", "connections": 2},
}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    hosts.require("gcc")
    folder = tmp_path_factory.mktemp("toy")
    for name, options in {"libtoyengine.so.1": ["-DAS_ENGINE"], "toyprovider.so": []}.items():
        build = ["gcc", "-shared", "-fPIC", *options, SOURCE, "-o", folder / name, "-lcrypto"]
        subprocess.run(build, check=True)
    # As on a BlueField, where pka.so is a link to a library of another name.
    (folder / "toy.so").symlink_to("libtoyengine.so.1")
    (folder / "system.cnf").write_text(SYSTEM_CONFIG.format(folder=folder))
    for name in ("openssl", "nginx"):
        real = shutil.which(name, path="/usr/bin:/usr/sbin")
        (folder / name).write_text(f'#!/bin/sh\nunset OPENSSL_CONF\nexec {real} "$@"\n')
        (folder / name).chmod(0o755)
    return folder


@pytest.fixture(scope="module")
def machines(built, tmp_path_factory):
    """The server's own openssl.cnf loads the engine into every program."""
    # sshd reads that file too, and its sandbox would not let the engine work.
    prepare = f"""touch /run/toy
mount --bind {built}/system.cnf "$(openssl version -d | cut -d'"' -f2)/openssl.cnf"
export OPENSSL_CONF=/dev/null
"""
    with lab.machines(tmp_path_factory.mktemp("lab"), [], {"server": prepare}) as made:
        yield made


def accelerator(built, kind, mode="works", **evidence):
    loaded = {"engine": "toy", "library": "libtoyengine.so"}
    return (loaded if kind == "engine" else {"provider": "toyprovider"}) | {
        # In a handshake, the provider's part is the hash that RSA signs.
        "algorithms": ["rsa*", "sha256"],
        "environment": {
            "OPENSSL_ENGINES": str(built),
            "OPENSSL_MODULES": str(built),
            "NICBENCH_TOY": mode,
        },
        "evidence": evidence or {"open_files": ["/run/toy"], "counter": USED},
    }


def with_profile(folder, inventory, accelerators, **server):
    (folder / "profiles").mkdir()
    profile = {"title": "Toy", "run_on_hardware": False, "accelerators": accelerators}
    (folder / "profiles/toy.yaml").write_text(yaml.safe_dump(profile))
    return inventory | {"server": inventory["server"] | {"profile": "toy"} | server}


def by_accelerator(results):
    assert all(result.record.attempt == 1 for result in results), "nothing here is worth a retry"
    return {result.record.factors["accelerator"]: result for result in results}


@pytest.mark.parametrize("experiment", POINTS)
@pytest.mark.parametrize("kind", ["engine", "provider"])
def test_only_an_accelerator_that_did_the_work_counts(built, machines, tmp_path, experiment, kind):
    offered = {mode: accelerator(built, kind, mode) for mode in ("works", "broken", "idle")}
    point = POINTS[experiment] | {"accelerator": list(offered)}
    if (experiment, kind) == ("speed", "provider"):
        point |= {"algorithm": "sha256", "size": "16k"}

    found = by_accelerator(
        lab.measure(tmp_path, experiment, point, with_profile(tmp_path, machines[1], offered))
    )

    assert (found["works"].status, found["works"].reason) == ("ok", "")
    # In handshakes the provider counts many hashes for each signature, which proves none of them.
    proof = "loaded" if (experiment, kind) == ("https", "provider") else "counted"
    assert evaluate(found["works"].record).rows[0].proof == proof
    assert found["broken"].status == found["idle"].status == "invalid"
    assert "the accelerator broken did not load" in found["broken"].reason
    assert "shows no use: /run/toy was not open" in found["idle"].reason
    assert "shows no use: its counter went from" in found["idle"].reason


@pytest.fixture(scope="module")
def graded(built, machines, tmp_path_factory):
    folder, opened = tmp_path_factory.mktemp("graded"), {"open_files": ["/run/toy"]}
    offered = {
        "counted": accelerator(built, "engine"),
        "partly": accelerator(built, "engine", "half"),
        "inferred": accelerator(built, "engine", "asleep", **opened),
        "loaded": accelerator(built, "engine", **opened),
        "declined": accelerator(built, "engine") | {"left_in_software": ["rsa4096"]},
    }
    hosts = with_profile(folder, machines[1], offered)
    return folder, by_accelerator(lab.measure(folder, "speed", {"algorithm": "rsa4096"}, hosts))


def test_each_operation_has_the_grade_of_its_proof(graded):
    """The engine signs, and leaves verifying to OpenSSL."""
    rows = {name: evaluate(result.record).rows for name, result in graded[1].items()}
    assert {name: [row.proof for row in found] for name, found in rows.items()} == {
        "none": ["", ""],
        "counted": ["counted", "loaded"],
        "partly": ["loaded", "loaded"],
        "inferred": ["inferred", "loaded"],
        "loaded": ["loaded", "loaded"],
        "declined": [],
    }
    assert [row.check for row in rows["counted"]] == ["", "accelerator-share"]
    assert "only part of this work" in rows["partly"][0].warning


def test_what_an_engine_leaves_in_software_is_unsupported(graded):
    declined = graded[1]["declined"]
    assert declined.status == "unsupported"
    assert declined.reason == "the accelerator declined leaves rsa4096 in software"


@pytest.mark.parametrize("experiment", POINTS)
def test_software_is_kept_from_the_systems_engine_or_is_invalid(
    machines, built, tmp_path, experiment
):
    testbed, inventory = machines
    point = POINTS[experiment] | {"accelerator": "none"}
    counts = [int(lab.on(testbed, "server", USED))]
    lab.on(
        testbed, "server", "openssl genrsa 1024 >/run/k && openssl dgst -sign /run/k /run/k >/run/s"
    )
    counts.append(int(lab.on(testbed, "server", USED)))
    assert counts[1] > counts[0], "a bystander's OpenSSL should get the engine unasked"

    [software] = lab.measure(tmp_path / "own", experiment, point, inventory)
    assert (software.status, software.reason) == ("ok", "")
    assert int(lab.on(testbed, "server", USED)) == counts[1]

    # A vendor's wrapper insists on the system's configuration.
    programs = {name: str(built / name) for name in ("openssl", "nginx")}
    (tmp_path / "forced").mkdir()
    offered = {"toy": accelerator(built, "engine")}
    wrapped = with_profile(tmp_path / "forced", inventory, offered, programs=programs)
    [forced] = lab.measure(tmp_path / "forced", experiment, point, wrapped)
    assert forced.status == "invalid"
    assert f"a software trial had {built}/libtoyengine.so.1" in forced.reason


def test_doctor_says_which_accelerators_load(built, machines, tmp_path):
    offered = {
        f"{kind}-{mode}": accelerator(built, kind, mode)
        for kind in ("engine", "provider")
        for mode in ("works", "broken")
    }
    offered["uncounted"] = accelerator(built, "engine", counter="cat /run/no-such-counter")
    offered["spare"] = accelerator(built, "engine", "broken") | {"by_default": False}
    lab.write_study(tmp_path, {}, with_profile(tmp_path, machines[1], offered))

    report = hosts.Report(lab.nicbench(tmp_path, "doctor", "--experiments", "speed,radius"))

    assert (report.status, report.states["server"]) == (1, {"speed": "partly", "radius": "ready"})
    problems = [line.split()[3] for line in report.text.splitlines() if "  PROBLEM" in line]
    assert problems == ["engine-broken", "provider-broken", "uncounted"], report.text
    for words in ("engine-works loads", "provider-works loads", "spare is unusable"):
        assert words in report.about["server"]
