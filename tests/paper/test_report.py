"""The report in Chromium, offline."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from analysis.run import Run
from figures.kit.style import Style
from paper import evidence, report
from tests.support.documents import HTML, JINJA, LATEX, TYPST, command

pytestmark = pytest.mark.slow

QUIET = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
]
PATIENCE_MS = 60_000
THROUGHPUT = "#item-fig4c-vpn-throughput"


@pytest.fixture(scope="module")
def browser():
    found = next(
        filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
    )
    if not found:
        pytest.skip("Chromium is not on the PATH")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=found, args=QUIET)


@pytest.fixture(scope="module")
def alone(hostile, tmp_path_factory):
    """The file by itself, with its records in many parts as at paper effort."""
    folder = tmp_path_factory.mktemp("report")
    run = Run(shutil.copytree(hostile.path, folder / "run"), stored=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(evidence, "_PART", 2000)
        path = report.build(run, Style()).rename(folder / "mailed.html")
    shutil.rmtree(run.path)
    return path


@pytest.fixture
def visit(browser, alone):
    """Opens the page, and fails the test on any error or request that the page makes."""
    contexts, trouble = [], []

    def opened(**options):
        contexts.append(browser.new_context(offline=True, **options))
        page = contexts[-1].new_page()
        page.set_default_timeout(PATIENCE_MS)
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("console", lambda message: trouble.append(message.text))
        page.on("request", lambda each: each.url == alone.as_uri() or trouble.append(each.url))
        page.goto(alone.as_uri())
        return page

    yield opened
    for context in contexts:
        context.close()
    assert not trouble


def centre(spot):
    spot.evaluate("spot => spot.scrollIntoView({block: 'center'})")
    box = spot.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def spot(page, device, cipher):
    return page.locator(f'{THROUGHPUT} .spot[title^="{device}, cipher {cipher}"]')


def test_the_answer_comes_first(visit):
    page = visit()
    titles = page.locator("main h2").all_inner_texts()
    assert titles[:4] == ["Offload or not", "VPN tunnel", "Published claims", "Testbed"]
    expect(page.locator("#item-advice [data-tone]").first).to_be_in_viewport()
    assert page.locator("#item-advice [data-tone]").all_inner_texts()[:2] == [
        "offload",
        "keep on host",
    ]
    expect(page.locator("header .notice")).to_contain_text("Emulated")
    claim = page.locator("#item-claims tr", has_text="round trip through the VPN").inner_text()
    assert "about 52%" in claim and "50.0%" in claim and "holds" in claim
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")


def test_a_click_on_each_bar_leads_to_its_own_command_and_output(visit):
    page = visit()
    for device, value in (("server", "2.00"), ("card", "500"), ("spare", "2.00")):
        for cipher in ("aes-256-gcm", "aes-256-cbc"):
            x, y = centre(spot(page, device, cipher))
            page.mouse.click(x, y + 20)
            expect(page.locator("pre.command")).to_have_text(command(device, cipher, 1))
            expect(page.locator("#title")).to_contain_text(f": {value}")
            page.keyboard.press("Escape")
    page.mouse.click(*centre(spot(page, "card", "aes-256-gcm")))
    page.locator("#trial").select_option(label="2 of 4: 505\u00a0Mbit/s")
    expect(page.locator("pre.command")).to_have_text(command("card", "aes-256-gcm", 2))
    expect(page.locator("pre.stdout")).to_contain_text("505000000 bit/s")
    expect(page.locator("pre.values")).to_contain_text("throughput 505\u00a0Mbit/s")
    page.locator("#trial").select_option(label="4 of 4: invalid")
    expect(page.locator("#record")).to_contain_text(f"invalid: {HTML}")
    page.locator("#point").select_option(label=spot(page, "spare", "chacha").get_attribute("title"))
    expect(page.locator("#record")).to_contain_text("unsupported: no such cipher")


def test_a_point_lies_on_its_bar(visit):
    page = visit()
    colours = spot(page, "server", "aes-256-gcm").evaluate(
        """spot => {
          const image = spot.parentNode.querySelector("img");
          const [box, frame] = [spot, image].map(each => each.getBoundingClientRect());
          const options = {willReadFrequently: true};
          const context = new OffscreenCanvas(frame.width, frame.height).getContext("2d", options);
          context.drawImage(image, 0, 0, frame.width, frame.height);
          const [x, y] = [box.x + box.width / 2 - frame.x, box.y + box.height / 2 - frame.y];
          return [-5, 8].map(down => [...context.getImageData(x + 4, y + down, 1, 1).data]);
        }"""
    )
    assert [blue - red > 80 for red, _, blue, _ in colours] == [False, True]


def test_the_keyboard_alone_gets_there_and_back(visit):
    page = visit()
    for _ in range(40):
        page.keyboard.press("Tab")
        if page.locator(f"{THROUGHPUT} .spot:focus").count():
            break
    page.keyboard.press("ArrowRight")
    second = page.locator(f"{THROUGHPUT} .spot").nth(1)
    expect(second).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.locator("#title")).to_have_text(second.get_attribute("title"))
    expect(page.locator("pre.command")).to_contain_text("-1")
    for key in ("Tab", "Tab", "ArrowDown"):
        page.keyboard.press(key)
    expect(page.locator("pre.command")).to_contain_text("-2")
    page.keyboard.press("Escape")
    expect(second).to_be_focused()
    page.keyboard.press("Tab")
    assert not page.locator(f"{THROUGHPUT} .spot:focus").count()


def test_every_trial_left_out_is_listed_with_its_output(visit):
    page = visit()
    assert page.locator("#trials summary").all_inner_texts() == [
        f"VPN tunnel: 1 {status} trial" for status in ("invalid", "failed", "unsupported")
    ]
    page.locator("#item-failed-vpn summary").click()
    expect(page.locator("#item-failed-vpn")).to_contain_text(LATEX)
    page.locator("#item-failed-vpn button").click()
    expect(page.locator("pre.stderr")).to_have_text("unable to connect")
    expect(page.locator("#record")).to_contain_text("exit status 1")


def test_hostile_text_stays_text_even_without_the_security_policy(visit):
    page = visit(bypass_csp=True)
    for text in (HTML, TYPST, LATEX, JINJA):
        expect(page.locator("#item-testbed")).to_contain_text(text)
    page.mouse.click(*centre(spot(page, "card", "aes-256-cbc")))
    expect(page.locator("pre.stdout")).to_contain_text(HTML + r"\u{1b}[2J\u{202e}")
    assert page.title() != "owned" and not page.locator("[onerror]").count()


def test_it_reads_on_a_phone(visit):
    page = visit(viewport={"width": 360, "height": 700}, is_mobile=True, has_touch=True)
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    scrolled = "all => all.filter(e => e.scrollWidth > e.clientWidth).map(e => e.parentNode.id)"
    assert all(
        name.startswith("item-table") for name in page.locator(".scroll").evaluate_all(scrolled)
    )
    page.touchscreen.tap(*centre(spot(page, "card", "aes-256-gcm")))
    expect(page.locator("pre.command")).to_have_text(command("card", "aes-256-gcm", 1))
    assert page.locator("dialog").evaluate(
        "e => e.scrollWidth <= e.clientWidth && e.clientWidth <= 360"
    )
    page.locator("#close").tap()
    expect(page.locator("dialog")).to_be_hidden()


def test_a_long_output_keeps_its_ends_and_says_what_is_cut():
    kept = evidence.kept("first" + "x" * evidence.LONGEST_OUTPUT + "last")
    assert (
        kept.startswith("first") and kept.endswith("last") and "[9 characters are only in" in kept
    )
