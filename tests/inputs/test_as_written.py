"""What a user wrote is used as it was meant, or refused with its line. No host is contacted."""

import random

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from snakemake.cli import parse_config
from typer.testing import CliRunner

from analysis.claims import model
from experiments import registry
from hosts.config import inventory, profile
from nicbench import __version__
from nicbench.commands import main
from nicbench.commands.run import quote_settings
from nicbench.engine import request, sweep
from nicbench.readiness import study_folder
from store.encoding import decode
from store.errors import UserError
from store.selection import only_setting

WORKLOAD = "measure: {command: [echo]}\nmetrics: {rate: {json: a}}\n"
CLAIMS = """\
study: s
citation: c
claims:
  - id: 1
    statement: A statement.
    quantity: card/server
    experiment: https
    metric: throughput
    where: {tls: 1.3, size: "1024"}
    of: {placement: nic}
    against: {placement: host}
    parts:
      - {above: 1}
      - {below: 2}
"""


def read(folder, name, text):
    """Write one file of a study folder, and return what is read from it."""
    path = folder / name
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)
    registry.add_study(folder)
    match name.partition("/")[0].partition(".")[0]:
        case "inventory":
            return inventory.load(str(folder))
        case "profiles":
            return profile.read(path)
        case "style":
            return study_folder.style_settings(folder, {})
        case "claims":
            return model.load([path], skip_absent=True)
    return sweep.load(path.stem, "quick", folder / "sweeps")


@pytest.mark.parametrize(
    ("name", "text", "line", "said"),
    [
        ("inventory.yaml", "lab: true\nnics: {a: {profile:bluefield-2}}", 2, "a space after the"),
        ("inventory.yaml", "lab: true\nserver: {sudo}", 2, "'sudo' has no value"),
        ("inventory.yaml", "lab: true\nserver: {cpus: 2,3}", 2, "in quotes if it has a comma"),
        ("inventory.yaml", "lab: true\nserver: {cpus: 3-2}", 2, "holds no CPU"),
        ("inventory.yaml", "lab: true\nnics:\nbf:", 3, "unknown key 'bf'"),
        ("inventory.yaml", "lab: true\nnics:\n  a:\n    b:", 4, "unknown key 'b'"),
        ("inventory.yaml", "lab: true\nnotify: &mail me", 2, "starts with '&'"),
        ("style.yaml", "labels: {server: &Xeon 6338}", 1, "starts with '&'"),
        ("inventory.yaml", "lab: true\nnotify: ! mail me", 2, "starts with '!'"),
        ("inventory.yaml", "lab: true\nnotify: !mail me", 2, "starts with '!'"),
        ("style.yaml", "figures: {speed: {y: [&2, 5]}}", 1, "starts with '&'"),
        ("profiles/a.yaml", "cryptodevs:\n  a: {driver: a, arguments: [-l, 0,1]}", 2, "0,1 one"),
        ("sweeps/speed.yaml", "quick: {repetitions:5}", 1, "a space after the colon"),
        ("sweeps/speed.yaml", "quick: {size: 1k,2k}", 1, "'2k' has no value"),
        ("sweeps/speed.yaml", "quick:\n  size: 1k, 2k", 2, "one level or several"),
        ("sweeps/speed.yaml", "quick:\n  size: [1,5k, 2k]", 2, "1,5k one number or two"),
        ("style.yaml", "figures: {speed: {log:true}}", 1, "a space after the colon"),
        ("style.yaml", "colors: {a: red}\ncolours: {a: blue}", 2, "keep one"),
        ("claims.yaml", CLAIMS.replace("below", "blow"), 14, "Did you mean 'below'"),
        ("claims.yaml", CLAIMS.replace("{below: 2}", "{take: min}"), 14, "exactly one of"),
        ("claims.yaml", CLAIMS.replace("tls:", "tsl:"), 9, "Did you mean 'tls'"),
        ("claims.yaml", CLAIMS.replace("https", "htps"), 7, "Did you mean 'https'"),
        ("claims.yaml", CLAIMS + "    metric: other\n", 15, "duplicate key"),
        *(
            ("workloads/own.yaml", f"{WORKLOAD}{text}", line, said)
            for text, line, said in [
                ("factors:\n  streams: 1, 16", 4, "one level or several"),
                ("factors:\n  mode: fast, slow", 4, "one level or several"),
                ("factors:\n  streams: 1,16", 4, "one level or several"),
                ("factors: {cpus: [0,1, 2,3]}", 3, "is 0,1 one value or two"),
                ("prepare: [{command: [ps, -o, pid,comm]}]", 3, "is pid,comm one value or two"),
                ("prepare: [{command: [a, --cpus=0,1, b]}]", 3, "is --cpus=0,1 one value or two"),
                ("factors:\n  streams: [1 16]", 4, "one level or several"),
                ("factors:\n  streams:\n  - 1\n   - 16", 5, "Line them up"),
                ("factors: {share: [0,5, 1,5]}", 3, "is 0,5 one value or two"),
                ("prepare: [{command: [taskset, -c, 0,1, a]}]", 3, "is 0,1 one value or two"),
                ("require: [{absent: a, else: slow, or broken}]", 3, "'or broken' has no value"),
                ("files: {a: {from: ~nobody-here/a}}", 3, "no home folder"),
            ]
        ),
    ],
    ids=lambda value: str(value)[-25:],
)
def test_what_could_be_misread_is_refused_with_its_line(tmp_path, name, text, line, said):
    with pytest.raises(UserError, match=rf"{name}, line {line}: .*{said}"):
        read(tmp_path, name, text)


@pytest.mark.parametrize(
    ("written", "levels"),
    [
        ("[1,16]", [1, 16]),
        ("[a,b, c]", ["a", "b", "c"]),
        ("[1,2, 4]", [1, 2, 4]),
        ("[1k,2k, 4k]", ["1k", "2k", "4k"]),
        ("0,1", ["0,1"]),
        ("2-3,8", ["2-3,8"]),
        ("bs=4k,depth=8", ["bs=4k,depth=8"]),
        ("select a, b from t", ["select a, b from t"]),
        ("[64 64, 128 128]", ["64 64", "128 128"]),
        ('"0,1"', ["0,1"]),
        ('["0,1", "2, 3"]', ["0,1", "2, 3"]),
        ("\n  - 0,1\n  - 2,3", ["0,1", "2,3"]),
        ("[1 KiB, 2 KiB]", ["1 KiB", "2 KiB"]),
    ],
)
def test_levels_with_one_reading_are_taken(tmp_path, written, levels):
    points = read(tmp_path, "workloads/own.yaml", f"{WORKLOAD}factors:\n  x: {written}")
    assert [point.factors["x"] for point in points] == levels


def test_loose_writing_with_one_reading_is_taken(tmp_path):
    assert list(read(tmp_path, "inventory.yaml", "lab: true\nnics: {a, b}").hosts)[2:] == ["a", "b"]
    points = read(tmp_path, "sweeps/speed.yaml", "quick: {algorithm: sha256, size: [16,64, 256]}")
    assert {point.factors["size"] for point in points} == {16, 64, 256}
    (study,) = read(tmp_path, "claims.yaml", CLAIMS)
    assert study.claims[0].parts[1].where == {"tls": "1.3", "size": 1024}


@pytest.mark.parametrize(
    ("name", "text", "plain"),
    [
        ("inventory.yaml", "notes:\nlab: true\nnics:\n  a:\n    todo:\n    cpus: 0\nend:", None),
        ("inventory.yaml", "lab: &on true\nnics: {a: {cpus: &unused 0}}", None),
        ("profiles/a.yaml", "like: generic\ntodo:", "like: generic"),
        ("sweeps/speed.yaml", "quick:\n  todo:\n  repetitions: &n 2", "quick: {repetitions: 2}"),
        (
            "workloads/own.yaml",
            f"{WORKLOAD}todo:\ntitle: &a own\nmethod: *a",
            "title: own\nmethod: own",
        ),
        (
            "workloads/own.yaml",
            f"{WORKLOAD}prepare: [{{command: [head, -c,9, -n, 9,file, seq, 1,10]}}]",
            "prepare: [{command: [head, -c, 9, -n, 9, file, seq, 1, 10]}]",
        ),
        ("workloads/own.yaml", f"{WORKLOAD}factors:\n  cpus: 2,3", "factors: {cpus: '2,3'}"),
    ],
)
def test_what_the_first_releases_read_as_it_was_meant_still_is(tmp_path, name, text, plain):
    def meaning(content):
        found = read(tmp_path, name, content)
        if isinstance(found, list):
            return [(each.factors, each.parameters, each.repetitions) for each in found]
        return getattr(found, "file", found)

    plain = plain or "lab: true\nnics: {a: {cpus: 0}}"
    assert meaning(text) == meaning(WORKLOAD + plain if name.startswith("workloads") else plain)


@pytest.mark.parametrize("name", ["inventory.yml", "Inventory.yaml", "INVENTORY.YAML.txt"])
def test_an_inventory_is_found_under_any_spelling(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    (tmp_path / name).write_text("server: {ssh: mine.example}")
    assert list(study_folder.load_inventory(None).hosts) == ["server"]
    (tmp_path / "Inventory.yml").write_text("lab: true")
    with pytest.raises(UserError, match="are both there"):
        study_folder.load_inventory(None)
    (tmp_path / "inventory.yaml").write_text("lab: true")
    assert study_folder.load_inventory(None).file.lab


@pytest.mark.parametrize("name", ["inventroy.yaml", "inventory.yam", "inventory.txt", "inventory"])
def test_the_lab_does_not_stand_in_for_a_misnamed_inventory(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "inventory.schema.json").touch()
    assert study_folder.load_inventory(None).file.lab
    (tmp_path / name).write_text("server: {ssh: mine.example}")
    with pytest.raises(UserError, match=name):
        study_folder.load_inventory(None)


def test_no_profile_or_sweep_is_passed_over_for_its_name(tmp_path):
    read(tmp_path, "profiles/BlueField-2.yml", "{title: Mine, run_on_hardware: false}")
    hosts = read(tmp_path, "inventory.yaml", "lab: true\nserver: {profile: bluefield-2}").hosts
    assert hosts["server"].profile.title == "Mine"
    read(tmp_path, "profiles/bluefield-2.yaml", "{title: Newer, run_on_hardware: false}")
    (tmp_path / "profiles/bluefield-2.yml").touch()
    (tmp_path / "profiles/request.saml").touch()
    assert inventory.load(str(tmp_path)).hosts["server"].profile.title == "Newer"
    with pytest.raises(UserError, match=r"rename it to speed\.yaml"):
        read(tmp_path, "sweeps/speed.ymal", "quick: {repetitions: 2}")


def test_valid_utf_8_is_read_as_that():
    generator = random.Random(0)
    for _ in range(200):
        text = f"token: {''.join(generator.choices('äöüßÄÖÜéñabcXYZ019', k=12))}\n"
        assert decode(text.encode()) == decode(text.encode(), appended=True) == text
    assert decode("# coding: latin-1\nÃ¼ ü".encode()).endswith("Ã¼ ü")
    assert decode("lab: true\n".encode("utf-16-le")) == "lab: true\n"


def requested(*settings):
    return request.parse(parse_config(list(quote_settings(["--config", *settings]))[1:]))


@given(st.text(",=\"\\ a1'#", min_size=1, max_size=8))
@example("0,1")
@example("bs=4k,depth=8")
def test_only_can_name_any_level(level):
    only = requested(only_setting([("cpus", level), ("size", 16), ("last", level)])).only
    assert only == {"cpus": [level], "size": ["16"], "last": [level]}


def test_only_needs_no_quotes_for_a_list_of_cpus():
    assert only_setting([("cpus", "0,1"), ("size", 16)]) == "only=cpus=0,1,size=16"
    assert requested("only=cpus=0,1, size=1k,").selects({"cpus": "0,1", "size": 1024})


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        (["results=~nobody-here/x"], "no home folder ~nobody-here"),
        (["testbed=~nobody-here/x"], "no home folder ~nobody-here"),
        (["only=size=1k", "only=device=nic"], "only= twice"),
        (["only=size"], "write it like"),
    ],
)
def test_a_setting_that_cannot_be_used_is_refused(settings, said):
    with pytest.raises(UserError, match=said):
        requested(*settings)


def test_the_version_is_ours():
    assert (
        CliRunner().invoke(main.build(), ["run", "--version"]).output == f"nicbench {__version__}\n"
    )
