"""Results held against published figures. All but the authors' numbers are made up."""

from dataclasses import replace

import pytest

from analysis import terminal, verdict_tables
from analysis.assessment import Assessment
from analysis.claims import health, published
from analysis.loading import load_results
from analysis.run import Run
from figures.kit.style import Style
from hosts.config import profile
from nicbench.engine import request
from nicbench.engine.planner import Planner
from paper.sections import health as health_section
from paper.sources import Sources
from store.caveat import Caveat
from store.errors import UserError
from store.limit import Limit
from tests.support import authors
from tests.support.runs import MadeUp, around

RSA = {"algorithm": "rsa2048", "operation": "sign"}
OWN = """\
like: generic
published:
  - by: Acme
    source: Its data sheet
    experiment: speed
    metric: rate
    where: {algorithm: rsa2048, operation: sign}
    value: 2
    unit: kop/s
"""


def card(folder, kind="generic", *, title="", own="", cores=16, openssl="1.1.1f", **options):
    if own:
        (folder / "own.yaml").write_text(own)
        figures = published.stored_form(profile.read(folder / "own.yaml").published)
        options["config"] = {published.STORED: {"card": figures}}
    facts = {"card": {"cores": cores, "versions": {"openssl": openssl}}}
    made = MadeUp(folder / "run", facts=facts, **options)
    manifest = made.folder.manifest()
    device = replace(manifest.devices["card"], profile=kind, title=title)
    made.folder.write_manifest(replace(manifest, devices={**manifest.devices, "card": device}))
    return made


def checked(run, caveats=lambda found: ()):
    found = {name: load_results(run, name) for name in run.experiments}
    return list(health.rows(health.check_all(run, found, caveats(found))))


def measured(made):
    return [row for row in checked(made.run()) if row["verdict"] != "not measured"]


@pytest.mark.parametrize(
    ("values", "openssl", "verdict"),
    [
        (around(88), "1.1.1f", "holds"),
        (around(88), "3.0.2", "holds"),
        (around(36.4), "1.1.1f", "differs"),
        (around(36.4), "3.0.2", "inconclusive"),
        (around(81, 0.2), "1.1.1f", "inconclusive"),
    ],
)
def test_a_shortfall_counts_only_if_nothing_else_explains_it(tmp_path, values, openssl, verdict):
    made = card(tmp_path, "bluefield-1", openssl=openssl)
    made.add("speed", "card", RSA, rate=values)
    made.add("speed", "card", RSA | {"processes": 16}, rate=around(1400))
    made.add("speed", "server", RSA, rate=around(1500))
    (row,) = measured(made)
    assert (row["verdict"], row["published"]) == (verdict, 88.8)
    assert row["ratio"] == pytest.approx(sum(values) / 5 / 88.8)
    said = "The run had openssl 3.0.2, and the figure is for 1.1.1f." in row["sentence"]
    assert said == (openssl == "3.0.2")


@pytest.mark.parametrize(
    ("limit", "verdict", "said"),
    [
        (
            Limit("one core", "It was busy.", False),
            "differs",
            "The limit was one core. It was busy.",
        ),
        (Limit("client", "It was busy.", True), "inconclusive", "The limit was the client."),
    ],
)
def test_the_sentence_names_the_limit(tmp_path, limit, verdict, said):
    made = card(tmp_path, "bluefield-1")
    made.add("speed", "card", RSA, rate=around(40))
    run = made.run()
    found = {"speed": [replace(it, bottleneck=limit) for it in load_results(run, "speed")]}
    (row,) = health.rows([it for it in health.check_all(run, found, ()) if it.result])
    assert (row["verdict"], row["limit"]) == (verdict, limit.limit)
    assert said in row["sentence"]


def test_more_cores_than_the_figure_had_prove_nothing(tmp_path):
    made = card(tmp_path, "bluefield-1")
    made.add("speed", "card", RSA | {"processes": 16}, rate=around(200))
    (row,) = measured(made)
    assert (row["verdict"], row["differences"]) == ("inconclusive", "cores")
    reason, _, share = row["sentence"].partition("The run reached 200\xa0op/s")
    assert "The run used 16 cores, and the figure is for 1." in reason
    assert "225%" in share


def test_only_the_same_work_is_held_against_marvells_figure(tmp_path):
    made = card(tmp_path, "octeon-10")
    same = {"algorithm": "aes-256-gcm", "size": 1504, "burst": 32, "accelerator": "cpt"}
    others = {"algorithm": "aes-128-gcm", "size": 1500, "burst": 1, "accelerator": "none"}
    units = {"operation_rate": "op/s"}
    made.add("cryptodev", "card", same, units=units, operation_rate=around(4.02e6))
    for name, level in others.items():
        made.add("cryptodev", "card", same | {name: level}, units=units, operation_rate=around(9e6))
    (row,) = measured(made)
    assert row["verdict"] == "differs"
    assert "is 41% of the 9,798,000\xa0op/s published by Marvell." in row["sentence"]


@pytest.mark.parametrize(
    ("kind", "options", "count"),
    [
        ("mine", {"title": "NVIDIA BlueField-1, Arm side"}, 1),
        ("bluefield-2", {"title": "NVIDIA BlueField-2, Arm side"}, 0),
        ("bluefield-1", {"emulated": True}, 0),
        ("bluefield-1", {"imported": {"study": "smartnic-crypto"}}, 0),
    ],
)
def test_whose_figures_they_are(tmp_path, kind, options, count):
    made = card(tmp_path, kind, **options)
    made.add("speed", "card", RSA, rate=around(88))
    assert len(measured(made)) == count


@pytest.mark.parametrize(("cores", "verdict"), [(4, "differs"), (16, "inconclusive")])
def test_a_users_figure_is_for_the_device_at_its_best(tmp_path, cores, verdict):
    made = card(tmp_path, own=OWN, cores=cores)
    made.add("speed", "card", RSA, rate=around(250))
    made.add("speed", "card", RSA | {"processes": 4}, rate=around(1000))
    (row,) = measured(made)
    assert (row["verdict"], row["ratio"]) == (verdict, pytest.approx(0.5))
    assert ("used 4 of the device's 16 cores" in row["sentence"]) == (cores == 16)


def test_bytes_meet_bits_and_a_figure_must_name_its_work(tmp_path):
    own = OWN.replace("rsa2048, operation: sign", "sha256, operation: hash")
    own = own.replace("metric: rate", "metric: throughput").replace("kop/s", "Gbit/s")
    point = {"algorithm": "sha256", "operation": "hash", "size": 1024}
    rows = []
    for name, text in (("vague", own), ("exact", own.replace("hash", "hash, size: 1024"))):
        (tmp_path / name).mkdir()
        made = card(tmp_path / name, own=text)
        made.add("speed", "card", point, throughput=around(250e6))
        rows += checked(made.run())
    assert [row["verdict"] for row in rows] == ["not measured", "holds"]
    assert "Give the figure a level of size" in rows[0]["sentence"]
    assert rows[1]["ratio"] == pytest.approx(1)


@pytest.mark.parametrize(
    ("rate", "bias", "verdict"),
    [(40, -1, "inconclusive"), (40, 1, "differs"), (88, 1, "inconclusive"), (88, -1, "holds")],
)
def test_a_caveat_withholds_the_verdict_that_it_could_explain(tmp_path, rate, bias, verdict):
    made = card(tmp_path, "bluefield-1")
    made.add("speed", "card", RSA, rate=around(rate))
    rows = checked(
        made.run(), lambda found: [Caveat("x", "", results=tuple(found["speed"]), bias=bias)]
    )
    assert [row["verdict"] for row in rows if row["flags"]] == [verdict]


@pytest.mark.parametrize(
    ("old", "new", "line", "said"),
    [
        ("speed", "sped", 5, "Did you mean 'speed'"),
        ("algorithm", "algoritm", 7, "Did you mean 'algorithm'"),
        ("rsa2048", "[rsa2048, rsa4096]", 7, "a figure is for one level"),
        ("value: 2", "value: 0", 8, "greater than 0"),
        ("value: 2", "value: 2,500", 8, "valid number"),
        ("kop/s", "ms", 9, "a figure is a rate"),
        ("kop/s", "op/s\n    conditions: {cores: many}", 10, "give a number or `all`"),
    ],
)
def test_a_mistake_in_a_figure_is_told_with_its_line(tmp_path, old, new, line, said):
    with pytest.raises(UserError, match=rf"own\.yaml, line {line}: .*{said}"):
        card(tmp_path, own=OWN.replace(old, new))


def test_the_summary_leads_with_the_worst(tmp_path):
    made = card(tmp_path, "bluefield-1")
    made.add("speed", "card", RSA, rate=around(88))
    made.add("speed", "card", RSA | {"algorithm": "rsa4096"}, rate=around(6))
    verdict_tables.write(made.run())
    lines = [" ".join(each.split()) for each in terminal.answer_lines(made.path / "tables")]
    count, worst, missing = lines[-3:]
    assert "published results for card: 1 not reached, 1 reached" in count
    assert worst.startswith("Not reached: Cryptographic primitives, RSA 4096 signing: 6.00 op/s")
    assert missing.startswith("Not measured: ") and "this run has no valid result" in missing


def test_our_figures_are_the_means_in_the_authors_logs(shared, tmp_path_factory):
    run = Run(authors.imported(shared, tmp_path_factory))
    found = Assessment(run).results
    assert {it.figure.by for it in health.check_all(run, found, ())} == {"Kim et al."}
    run.manifest = replace(run.manifest, imported=None)
    own = [it for it in health.check_all(run, found, ()) if it.figure.study]
    assert [it.share.value for it in own] == pytest.approx([1] * 26, rel=5e-4)
    assert {it.verdict for it in own} == {"holds"}


def test_a_profiles_figures_reach_the_report_through_the_manifest(tmp_path, monkeypatch):
    (tmp_path / "profiles").mkdir()
    (tmp_path / "profiles" / "mine.yaml").write_text(OWN)
    (tmp_path / "inventory.yaml").write_text(
        "server: {ssh: server.invalid}\nnics:\n  card: {ssh: card.invalid, profile: mine}\n"
    )
    monkeypatch.chdir(tmp_path)
    manifest = Planner(request.parse({"results": "run"}), ["speed"]).manifest([])
    made = MadeUp(tmp_path / "run")
    made.folder.write_manifest(manifest)
    made.add("speed", "card", RSA, rate=around(820))
    *_, table = health_section.section(Sources(made.run(), Style())).blocks
    (row,) = table.rows
    assert row.note.endswith("820\xa0op/s is 41% of the 2,000\xa0op/s published by Acme.")
    assert (row.cells[-1].text, len(row.trials)) == ("not reached", 5)


def test_a_figure_without_a_result_is_named_as_one_with_a_result_is(tmp_path):
    hashing = "{operation: hash, algorithm: sha256, size: 1024}"
    made = card(tmp_path, own=OWN.replace("{algorithm: rsa2048, operation: sign}", hashing))
    made.add("speed", "card", RSA, rate=around(88))
    (check,) = health.check_all(made.run(), {}, ())
    assert " ".join(check.work.split()) == "SHA-256 hashing at 1 KiB"
