"""What the sections say of a run. These need no figures."""

import re

import pytest

from analysis.run import Run
from experiments.registry import describe, descriptions
from figures.kit.style import Style
from paper import files, macros
from paper.document import Paragraph
from paper.sections import answer, claims, findings, front, method, testbed, threats
from paper.sources import Sources
from store.records import Launch
from tests.support import authors
from tests.support.documents import CBC, GCM, prepared
from tests.support.runs import MadeUp, around

pytestmark = pytest.mark.slow


def said(blocks):
    pieces = []
    for block in blocks:
        if isinstance(block, Paragraph):
            pieces += [block.lead, str(block.text)]
        else:
            cells = [cell for row in block.rows for cell in row.cells]
            pieces += [*(f"{cell.text} {cell.detail}" for cell in cells), *map(str, block.notes)]
    return " ".join(" ".join(pieces).split())


class Told:
    def __init__(self, made, style=None):
        self.sources = sources = Sources(prepared(made.path, figures=False), style or Style())
        facts = testbed.gather(sources)
        self.front = front.front(sources)
        self.abstract = str(self.front.abstract)
        self.advice = said(answer.section(sources).blocks)
        self.method = said(method.section(sources).blocks)
        self.claims = said(claims.section(sources).blocks)
        self.testbed = said(testbed.section(sources, facts).blocks)
        self.threats = said(threats.section(sources, facts).blocks)

    def detail(self, experiment):
        self.sources.figure_index = lambda name: []
        return said(findings.section(self.sources, experiment).blocks)


def tunnel(path, server, card, **manifest):
    made = MadeUp(path, **manifest)
    made.add("vpn", "server", GCM, rtt=server)
    made.add("vpn", "card", GCM, rtt=card)
    return made


@pytest.mark.parametrize(
    ("card", "expected"),
    [
        (4e-4, "AES-256-GCM: offload it. Core for core, the card has 50% less latency."),
        (16e-4, "keep it on the host. Core for core, the host has 50% less latency."),
        (8e-4, "either will do. Neither is clearly ahead in latency, and any gap is under 25%."),
    ],
)
def test_the_words_follow_the_data(tmp_path, card, expected):
    told = Told(tunnel(tmp_path, around(8e-4), around(card)))
    assert expected in told.detail("vpn") and expected.partition(". ")[2] in told.abstract
    assert "only once" not in told.abstract + told.detail("vpn")
    assert "real hardware" in told.abstract
    assert "mulat" not in told.abstract + told.threats and not told.front.notices


def test_a_single_run_is_called_one_everywhere(tmp_path):
    told = Told(tunnel(tmp_path, 8e-4, 1e-4))
    for text in (told.abstract, told.advice, told.detail("vpn")):
        assert "measured only once" in text and "offload it" not in text and "0.125 [" not in text
    assert "only one valid trial at 2 of 2 points" in told.threats
    assert "Holm" not in told.method and "interval" not in told.method
    assert (
        "low" not in dict(macros.entries(told.sources, ""))["ratio/vpn/card/cipher=aes-256-gcm/rtt"]
    )


def test_a_point_that_the_card_failed_is_not_hidden_behind_those_that_it_won(tmp_path):
    made = MadeUp(tmp_path)
    for device, point, share in (("server", GCM, 1), ("server", CBC, 1), ("card", GCM, 2)):
        made.add("vpn", device, point, rtt=around(1 / share), throughput=around(share))
    made.add("vpn", "card", CBC, {"outcome": "failed", "reason": "charon died"})
    told = Told(made)
    assert "2 comparisons could not be made" in told.advice
    assert "card has no valid trial (failed: charon died)" in told.detail("vpn")


def test_a_hosts_own_modes_are_judged_apart(tmp_path):
    made = MadeUp(tmp_path, nics=())
    for mode, rtt in (("none", 8e-4), ("crypto", 4e-4), ("packet", 16e-4)):
        made.add("vpn", "server", {**GCM, "offload": mode}, rtt=around(rtt))
    told = Told(made)
    assert told.front.title == "Software or accelerator? A study of VPN tunnels"
    assert "the accelerator has 50% less latency" in told.abstract
    assert re.search("packet.*software has 50% less latency", told.detail("vpn"))


def test_the_method_leaves_out_what_did_not_run(tmp_path):
    made = MadeUp(tmp_path)
    for device in ("server", "card"):
        point = {"workload": "radius"}
        found = {"capacity": around(1e3), "capacity_at_least": 0}
        made.add("capacity", device, point, units={"capacity": "req/s"}, **found)
    text = Told(made).method
    assert "FreeRADIUS" in text and "MLRsearch" in text
    assert not re.search("TLS|IPsec|NGINX|counters", text)


@pytest.mark.parametrize("experiment", descriptions())
def test_each_condition_of_a_method_fits_its_table(tmp_path, experiment):
    summary = MadeUp(tmp_path).run().summary(experiment)
    assert all(summary.query(where).empty for where in describe(experiment).method_where)


def test_an_import_credits_its_authors_and_claims_none_of_our_checks(tmp_path):
    cited = {"study": "another", "citation": "A. Writer, Cards", "source": "logs.zip"}
    told = Told(tunnel(tmp_path, around(8e-4), around(4e-4), imported=cited))
    assert "A. Writer, Cards [1]. This is not their paper" in str(told.front.notices[0])
    assert told.sources.references["another"] == "A. Writer, Cards. Logs: logs.zip"
    assert "claims of [2]" in told.claims
    assert describe("vpn").method[:30] not in told.method and "seeded" not in told.method
    assert "Imported logs." in told.threats


def test_the_method_is_the_resolved_sweep(tmp_path):
    made = tunnel(tmp_path, around(8e-4), around(4e-4))
    sweep = [{**GCM, "offload": "all", "duration_s": 17, "repetitions": 99}]
    config = {
        "effort": "adaptive",
        "seed": 41,
        "precision": 0.025,
        "budget_s": 1800,
        "sweep": sweep,
    }
    made.folder.add_launch(Launch("vpn", 1, 1, False, "", config, {}, 1e9))
    text = Told(made).method
    for words in (
        "duration 17 s",
        "seed 41",
        "±2.5% of the mean",
        "30 min",
        "5 at each of 2 points",
    ):
        assert words in text
    assert "repetitions 99" not in text and "offload all" not in text


def test_the_method_lists_the_placements_that_a_sweep_names(tmp_path):
    made = tunnel(tmp_path, 8e-4, 4e-4)
    sweep = [
        GCM | {"placements": own, "repetitions": 3} for own in (["host", "nic"], ["host", "split"])
    ]
    made.folder.add_launch(Launch("vpn", 1, 1, False, "", {"sweep": sweep}, {}, 1e9))
    assert "placements host, nic, split" in Told(made).method


def test_a_fact_that_changed_between_experiments_is_given_for_each(tmp_path):
    made = tunnel(tmp_path, 8e-4, 4e-4, facts={"server": {"kernel": "6.1"}})
    later = {"facts": {"server": made.folder.add_facts({"kernel": "6.12"})}}
    made.add("radius", "server", {"workload": "batch", "threading": "single"}, later, batch_time=1)
    assert "6.1 (vpn); 6.12 (radius)" in Told(made).testbed


def test_labels_and_order_are_settings(tmp_path):
    made = tunnel(tmp_path, around(8e-4), around(4e-4), nics=("card", "spare", "idle"))
    made.add("vpn", "spare", GCM, rtt=around(9e-4))
    told = Told(made, Style(labels={"card": "Blue 2"}, device_order=("spare",)))
    assert (
        "for the card “Blue 2”: offload it" in told.detail("vpn")
        and "NICs (spare, Blue 2, idle)" in told.testbed
    )
    assert "On Blue 2," in told.claims
    assert "No workload has valid trials on both the host and idle." in told.advice


def test_the_authors_logs(shared, tmp_path, tmp_path_factory):
    (tmp_path / "raw").symlink_to(authors.imported(shared, tmp_path_factory) / "raw")
    told = Told(Run(tmp_path))
    speed = told.detail("speed")
    assert "SHA-256 hashing: it depends." in speed and "24% to 25% more throughput" in speed
    assert "is better than the card’s own software" in speed
    assert "18 hold and 2 differ" in told.claims
    assert "Slow replies were cut off" in told.threats and "40 trials on mellanox" in told.threats
    assert "counters" not in told.method + speed
    assert not set("{}†*") & set(told.abstract + told.advice + speed + told.claims)
    keys = [key for key, _ in macros.entries(told.sources, "")]
    assert len(keys) == len(set(keys))


def test_no_code_or_template_names_an_experiment():
    names = "|".join(descriptions())
    for path in files.TEMPLATES.parent.rglob("*.*"):
        if path.suffix != ".pyc":
            assert not re.findall(rf"""["']({names})["']""", path.read_text("utf-8")), path
