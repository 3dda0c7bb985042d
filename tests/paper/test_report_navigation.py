"""The ways between the report's answer, its comparisons and its warnings, in Chromium."""

import re

import pytest
from playwright.sync_api import expect

from figures.kit.build import OVERVIEW
from figures.kit.style import Style
from paper import report
from store.limit import ONE_CORE, Limit
from tests.support.browser import browser as browser
from tests.support.browser import close_dialog
from tests.support.browser import visit as visit
from tests.support.documents import prepared
from tests.support.runs import MadeUp, around

pytestmark = pytest.mark.slow

PHONE = {"viewport": {"width": 360, "height": 700}, "is_mobile": True, "has_touch": True}
BUSY = Limit(ONE_CORE, "One core was 99% busy.")
PLAIN = {"accelerator": "none", "processes": 1}


@pytest.fixture(scope="module")
def usual_report(tmp_path_factory):
    """A report without figures, in which one warning withholds a verdict and another does not."""
    made = MadeUp(tmp_path_factory.mktemp("ways") / "run")
    for size, ratio in ((16384, 0.25), (64, 3), (1024, 0.5)):
        point = {"algorithm": "sha256", "operation": "hash", "size": size, **PLAIN}
        made.add("speed", "server", point, limit=BUSY, throughput=around(1e9, n=8))
        odd = 2 if size == 64 else 1
        made.add("speed", "card", point, throughput=[*around(ratio * 1e9, n=7), odd * ratio * 1e9])
    for algorithm in ("rsa4096", "rsa512"):
        point = {"algorithm": algorithm, "operation": "sign", **PLAIN}
        made.add("speed", "server", point, rate=around(1000))
        made.add("speed", "card", point, rate=around(250))
        made.add("speed", "card", point | {"accelerator": "pka"}, rate=around(2000))
    for workers in (1, 4, 10):
        point = {"tls": "1.3", "size": 1024, "workers": workers}
        made.add("https", "server", point, request_rate=around(254 + workers))
        made.add("https", "card", point, request_rate=around(100 * workers))
    made.add(
        "https", "card", point | {"size": 64}, {"outcome": "failed", "reason": "run `nginx -t`"}
    )
    run = prepared(made.path, figures=False)
    (run.path / "figures").mkdir()
    for name in (OVERVIEW, *run.experiments):
        (run.path / "figures" / f"{name}.json").write_text('{"items": []}')
    return report.build(run, Style())


def entry(page, workload):
    return page.locator(".entry", has=page.locator("h3", has_text=workload))


def test_an_accelerator_is_explained_first_and_its_entry_leads_to_what_holds_without_it(visit):
    page = visit()
    first = re.search(r"[^.]*pka[^.]*", page.text_content("body"), re.IGNORECASE)[0]
    assert first.startswith(" On card, “PKA” is the BlueField’s public-key accelerator")
    expect(entry(page, "RSA")).to_contain_text("offload it")
    entry(page, "RSA").locator("summary").first.click()
    entry(page, "RSA").get_by_role("link", name="comparisons at every setting").click()
    in_software = page.locator("#item-points-speed tr", has_text="RSA 4096", has_not_text="PKA")
    expect(in_software).to_be_visible()
    expect(in_software).to_contain_text("keep on host")


def test_a_warning_and_the_advice_lead_to_each_other_and_agree(visit):
    page = visit()
    for workload, reason, effect in (
        (
            "HTTPS",
            "255 req/s with 1; 264 req/s with 10",
            "leaves 1 comparison without a verdict",
        ),
        ("SHA-256", "", "touches 1 verdict, which it cannot reverse"),
    ):
        advice = entry(page, workload)
        advice.locator("summary").first.click()
        advice.get_by_role("link", name="Warning").first.click()
        warning = page.locator("#warnings tr:target")
        expect(warning).to_be_in_viewport()
        assert reason in warning.inner_text() and effect in warning.inner_text()
        warning.get_by_role("link", name=workload).click()
        expect(advice.locator("h3")).to_be_in_viewport()
    expect(entry(page, "HTTPS").locator("h3")).to_contain_text("no verdict")
    expect(entry(page, "HTTPS").locator("pre")).to_contain_text("run https")
    expect(page.locator("#warnings > p")).to_contain_text("That happened in 1 comparison.")
    links = " ".join(page.locator("a").all_text_contents())
    assert page.text_content("main").count("has a warning") == links.count("has a warning")


def test_on_a_phone_each_mark_of_the_picture_leads_to_its_comparison(visit):
    page = visit(**PHONE)
    lines = page.locator("#item-ratios .line")
    names = " ".join(lines.all_inner_texts()).replace("\u00a0", " ")
    assert re.search("RSA 512.*RSA 4096.*64 B.*1 KiB.*16 KiB", names, re.DOTALL | re.IGNORECASE)
    marks = lines.filter(has_text="SHA-256").locator(".ratio").all()
    middle = marks[0].locator(".track").evaluate("it => it.offsetLeft + it.offsetWidth / 2")
    places = [mark.locator("b").bounding_box() for mark in marks]
    assert places[0]["x"] > middle > places[1]["x"] > places[2]["x"]
    assert places[1]["y"] - places[0]["y"] >= 24
    for mark, value in zip(marks[1:], ("500", "250"), strict=True):
        mark.tap()
        expect(page.locator("tr:target")).to_be_in_viewport()
        expect(page.locator("tr:target")).to_contain_text(f"{value} MB/s")
        expect(page.locator("tr:target")).to_contain_text("does the work of")
    page.locator("tr:target summary", has_text="Limited by a single busy core").tap()
    expect(page.locator("tr:target details[open]")).to_contain_text(BUSY.limit_evidence)
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_back_and_reload_keep_the_readers_place(visit):
    page = visit()

    def stays(element, *steps):
        element.evaluate("it => it.scrollIntoView({block: 'center'})")
        before = element.bounding_box()["y"]
        for step in steps:
            step()
        page.evaluate("new Promise(done => setTimeout(done, 50))")
        assert element.bounding_box()["y"] == pytest.approx(before, abs=2)

    # The link opens a table above the picture, which would push the picture down.
    mark = page.locator(".ratio").first
    stays(mark, mark.click, page.go_back)
    page.locator("#item-points-speed > summary").click()
    button = page.locator("#item-points-speed td button").last
    stays(button, page.reload)
    stays(button, lambda: page.goto("about:blank"), page.go_back)
    stays(button, button.click, page.go_back)
    expect(page.locator("dialog")).to_be_hidden()
    stays(button, button.click, page.reload, lambda: expect(page.locator("dialog")).to_be_visible())
    stays(button, lambda: close_dialog(page))


def test_no_raw_label_or_backtick_shows(visit):
    page = visit()
    expect(page.locator("#item-failed-https code")).to_have_text("nginx -t")
    shown = page.locator("main").evaluate(
        """main => {
          main.querySelectorAll("script, pre, code").forEach(each => each.remove());
          return main.textContent;
        }"""
    )
    assert not re.findall(r".{0,30}(?:`|\bTls\b|\w=\w|sha256|rsa4096|request_rate).{0,30}", shown)
