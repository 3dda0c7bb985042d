"""The report in Chromium, offline."""

import csv
import io
import shutil

import pytest
from playwright.sync_api import expect

from analysis.run import Run
from figures.kit.style import Style
from nicbench.commands import size
from paper import evidence, report
from tests.support.browser import browser as browser
from tests.support.browser import close_dialog
from tests.support.browser import visit as visit
from tests.support.documents import HTML, JINJA, LATEX, TYPST, command, prepared
from tests.support.runs import MadeUp, around

pytestmark = pytest.mark.slow

_POWER = {"power_server": around(100, n=10), "power_nic": around(22, n=10)}
_LIGHT = {"light_load": around(2000), "cpu_load_server_light": around(0.4)}
THROUGHPUT = "#item-fig4c-vpn-throughput"


@pytest.fixture(scope="module")
def usual_report(hostile, tmp_path_factory):
    """The file by itself, with its records in many parts as at paper effort."""
    folder = tmp_path_factory.mktemp("report")
    run = Run(shutil.copytree(hostile.path, folder / "run"), stored=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(evidence, "_PART_LENGTH", 2000)
        path = report.build(run, Style()).rename(folder / "mailed.html")
    shutil.rmtree(run.path)
    return path


@pytest.fixture(scope="module")
def sized(tmp_path_factory):
    """The report of made-up capacities. The spare has one search, which is only a lower bound."""
    made = MadeUp(tmp_path_factory.mktemp("sized") / "run", ("card", "spare"))
    for workload, unit, device, capacity, cores, watts in (
        ("radius", "req/s", "server", around(8000), 0.9, {"power_server": around(140), **_LIGHT}),
        ("radius", "req/s", "card", [*around(1700, n=9), 2400], 0.01, _POWER),
        ("radius", "req/s", "spare", [9000], 0.02, {}),
        ("vpn", "bit/s", "server", around(2e9, 0.1), 1.5, {}),
        ("vpn", "bit/s", "card", around(5e8, 0.2), 0.25, {}),
    ):
        units = {"capacity": unit, "latency_bound": "s", **dict.fromkeys(_POWER, "W")}
        bounds = {
            "loss_bound": 0.01,
            "latency_bound": 0.02,
            "capacity_at_least": int(device == "spare"),
        }
        values = {"capacity": capacity, "cpu_load_server": cores, **bounds, **watts}
        made.add("capacity", device, {"workload": workload}, units=units, **values)
    # The card is a gateway that leaves the host too little to measure. The spare often fails.
    for device, placement, cores in (
        ("server", "host", 1),
        ("card", "split", 0),
        ("card", "nic", 0),
        ("spare", "nic", 0),
    ):
        point, record = {"workload": "handshake"}, {"placement": placement}
        values = {"capacity": around(900 if cores else 150), "cpu_load_server": cores, **bounds}
        made.add("capacity", device, point, record, units | {"capacity": "op/s"}, **values)
    for _ in range(3):
        made.add("capacity", "spare", point, {"outcome": "invalid", "reason": "no load was found"})
    return report.build(prepared(made.path), Style())


def centre(spot):
    spot.evaluate("spot => spot.scrollIntoView({block: 'center'})")
    box = spot.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def spot(page, device, cipher):
    return page.locator(f'{THROUGHPUT} .spot[title^="{device}, {cipher}" i]')


def test_the_answer_comes_first(visit):
    page = visit(viewport={"width": 1280, "height": 800})
    titles = page.locator("main h2").all_text_contents()
    assert titles[:4] == ["Offload or not", "VPN tunnels", "Published claims", "Warnings"]
    opening = page.locator("#advice > p").first
    for said in ("card", "spare", "emulated", "is incomplete"):
        expect(opening).to_contain_text(said)
    for said in (opening, page.locator(".entry").first):
        expect(said).to_be_in_viewport(ratio=1)
    expect(page.locator('.entry[data-advice="keep on host"]').first).to_contain_text(
        "the throughput"
    )
    # The card has less latency, but only in the three of its four trials that were valid.
    assert not page.locator('.entry[data-advice="offload"]').count()
    expect(page.locator("#advice")).to_contain_text("1 of 4 trials on the card “card” were not")
    assert page.text_content("main").count(opening.text_content()) == 1
    expect(page.locator("header .notice")).to_contain_text(["This run is incomplete", "Emulated"])
    assert not page.locator("#sizing").count()
    claim = page.locator("#item-claims tr", has_text="round trip through the VPN").text_content()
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
            close_dialog(page)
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
    page.locator("nav a", has_text="VPN tunnels").press("Enter")
    for _ in range(60):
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
    close_dialog(page)
    expect(second).to_be_focused()
    page.keyboard.press("Tab")
    assert not page.locator(f"{THROUGHPUT} .spot:focus").count()


def test_every_trial_left_out_is_listed_with_its_output(visit):
    page = visit()
    assert page.locator("#trials summary").all_text_contents() == [
        f"VPN tunnels: 1 {status} trial" for status in ("invalid", "failed", "unsupported")
    ]
    page.locator("#item-failed-vpn summary").click()
    expect(page.locator("#item-failed-vpn")).to_contain_text(LATEX)
    page.locator("#item-failed-vpn td button").click()
    expect(page.locator("pre.stderr")).to_have_text("unable to connect")
    expect(page.locator("#record")).to_contain_text("exit status 1")


def test_the_mark_of_a_trial_left_out_leads_to_its_reason(visit):
    page = visit()
    x, y = centre(spot(page, "spare", "chacha"))
    page.mouse.click(x, y - 25)
    expect(page.locator("#reasons")).to_contain_text("One trial, unsupported: no such cipher")
    close_dialog(page)
    page.mouse.click(*centre(spot(page, "card", "aes-256-cbc")))
    expect(page.locator("#reasons")).to_contain_text(f"failed: {LATEX}")
    page.locator("#reasons button").click()
    expect(page.locator("pre.stderr")).to_have_text("unable to connect")


def test_every_link_leads_to_one_place(visit, sized):
    for page in (visit(), visit(sized)):
        names = page.locator("[id]").evaluate_all("all => all.map(each => '#' + each.id)")
        links = page.locator("a").evaluate_all("all => all.map(each => each.getAttribute('href'))")
        assert len(names) == len(set(names))
        assert links and set(links) <= set(names)


def saved(page, item, called):
    with page.expect_download() as download:
        page.locator(f"{item} .downloads button", has_text=called).press("Enter")
    return download.value.suggested_filename, download.value.path().read_bytes()


def test_the_page_alone_gives_each_figure_and_table(visit, hostile):
    page = visit()
    for end in ("pdf", "svg", "csv"):
        name, content = saved(page, THROUGHPUT, end.upper())
        assert name == f"fig4c-vpn-throughput.{end}"
        assert content == (hostile.path / "figures" / name).read_bytes()
    assert saved(page, "#item-ratios", "PDF")[1].startswith(b"%PDF")
    page.locator("#item-failed-vpn summary").click()
    (row,) = csv.DictReader(io.StringIO(saved(page, "#item-failed-vpn", "CSV")[1].decode()))
    assert (row["Device"], row["Reason"]) == ("card", LATEX)
    assert "Emulated" in row["Origin"]
    name, content = saved(page, "#item-failed-vpn", "LaTeX")
    assert name == "failed-vpn.tex" and rb"\toprule" in content and rb"\input{" not in content
    offered = page.locator("figure, .folded").evaluate_all(
        """all => all.map(each => [each.querySelector("table") ? "TABLE" : "IMG",
          ...[...each.querySelectorAll("[data-file]")].map(it => it.textContent)].join())"""
    )
    assert set(offered) == {"IMG,PDF,SVG,CSV", "TABLE,CSV,LaTeX"}


#: The calculator's fields, by the option of `size` that each stands for.
FIELDS = {
    "headroom": ["#headroom"],
    "core_price": ["#core-price"],
    "energy_price": ["#energy-price"],
    "years": ["#years"],
    "core_watts": ["#core-watts"],
    "card_price": ["#card-price-0", "#card-price-1"],
    "card_watts": ["#card-watts-0", "#card-watts-1"],
}
PRICES = {"card_price": "125", "core_price": "2.5k", "energy_price": "0.25"}
WATTS = {"card_watts": "12.5", "core_watts": "7"}
ASKED = [
    ({"radius": "7"}, PRICES),
    ({"radius": "5k"}, {}),
    ({"radius": "3500/s"}, PRICES | WATTS | {"years": "2"}),
    ({"radius": "16 kreq/s"}, PRICES | WATTS | {"headroom": "12.5%", "card_price": "250"}),
    ({"radius": "2e4"}, PRICES | {"card_price": "1M", "years": "1", "energy_price": "0"}),
    ({"radius": "9k"}, {"core_price": "0"}),
    ({"vpn": "500M"}, PRICES | {"headroom": "0"}),
    ({"vpn": "2.5Gbit/s"}, PRICES | WATTS | {"card_price": "10"}),
    ({"radius": "10M", "vpn": "40Gbps"}, PRICES | WATTS | {"headroom": "0.35"}),
    ({"handshake": "2000"}, PRICES | WATTS),
    ({"handshake": "20", "radius": "100"}, {"card_price": "125", "core_price": "2.5k"}),
]


def test_the_calculator_says_what_the_command_says(visit, sized, capsys):
    page, verdicts = visit(sized), set()
    for loads, options in ASKED:
        for name in ("handshake", "radius", "vpn"):
            page.get_by_label(f"Load of {name}").fill(loads.get(name, ""))
        for option, fields in FIELDS.items():
            for field in fields:
                page.fill(field, ({"headroom": "20%"} | options).get(option, ""))
        given = {name: [it] if name.startswith("card") else it for name, it in options.items()}
        size.command(sized.parent, [f"{name}={load}" for name, load in loads.items()], **given)
        # The page explains the brackets elsewhere, and has no options to name.
        printed = capsys.readouterr().out.splitlines()
        printed = [it for it in printed if not it.startswith(("Brackets hold", "To see whether"))]
        said = [line.removeprefix("- ").replace("`", "") for line in printed if line.strip("-")]
        shown = page.locator("#sizes :is(h3, p, li)").all_text_contents()
        assert sorted(" ".join(each.split()) for each in shown) == sorted(said)
        verdicts |= {line.split(".")[0] for line in said}
    assert {"It pays", "It does not pay", "It is not clear whether it pays"} <= verdicts


def test_the_calculator_refuses_what_it_cannot_use(visit, sized):
    page = visit(sized)
    for label, typed, said in (
        ("Load of handshake", "", "Type a load"),
        ("Headroom", "20", "below 100%"),
        ("Load of radius", "-5", "Load of radius: cannot read"),
        ("Load of radius", "2,5", "cannot read “2,5”"),
        ("Load of radius", "0", "must be above 0"),
        ("Load of radius", "2Gbit/s", "measured in req/s"),
        ("Price of one card", "1,500", "no comma"),
        ("Service life", "0", "must be above 0"),
    ):
        field = page.get_by_label(label)
        usual = field.input_value()
        field.fill(typed)
        expect(page.locator("#sizes")).to_contain_text(said)
        assert not page.locator(".sized").count()
        field.fill(usual)
        assert page.locator(".sized").count()


def test_after_back_and_reload_the_calculator_has_the_same_inputs_and_answer(visit, sized):
    page = visit(sized)
    at_first = page.text_content("#sizes")
    page.get_by_label("Load of handshake").fill("77k")
    answer = page.text_content("#sizes")
    assert answer != at_first
    page.goto("about:blank")
    for come_back in (page.go_back, page.reload):
        come_back()
        expect(page.get_by_label("Load of handshake")).to_have_value("77k")
        assert page.text_content("#sizes") == answer


def test_hostile_text_stays_text_even_without_the_security_policy(visit):
    page = visit(bypass_csp=True)
    for text in (HTML, TYPST, LATEX, JINJA):
        expect(page.locator("#item-testbed")).to_contain_text(text)
    page.mouse.click(*centre(spot(page, "card", "aes-256-cbc")))
    expect(page.locator("pre.stdout")).to_contain_text(HTML + r"\u{1b}[2J\u{202e}")
    assert page.title() != "owned" and not page.locator("[onerror]").count()


def test_it_reads_on_a_phone(visit):
    page = visit(viewport={"width": 360, "height": 700}, is_mobile=True, has_touch=True)
    page.locator("nav a", has_text="Trials left out").tap()
    expect(page.locator("#trials h2")).to_be_in_viewport()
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
    kept = evidence.shortened("first" + "x" * evidence.LONGEST_OUTPUT + "last")
    assert (
        kept.startswith("first") and kept.endswith("last") and "[9 characters are only in" in kept
    )
