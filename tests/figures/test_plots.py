"""What a plot shows and says, on made-up runs. Nothing is saved, which keeps these quick."""

import importlib
import io
import math
from dataclasses import replace
from itertools import combinations

import pytest
from matplotlib.colors import to_rgb
from matplotlib.text import Text
from PIL import Image

from analysis.words import number
from figures.kit import series, theme
from figures.kit.build import items_of
from figures.kit.items import Panel, Plot, Published, X, Y
from figures.kit.plot import render_plot
from figures.kit.style import Style
from tests.support.runs import MadeUp, around

pytestmark = pytest.mark.slow
GCM = {"algorithm": "aes-256-gcm", "operation": "encrypt"}
RSA = {"algorithm": "rsa2048", "operation": "sign"}
TUNNEL = {"cipher": "aes-256-gcm"}
PAGE = {"tls": "1.3", "handshake": "resumed"}
FAILED = {"outcome": "failed", "reason": "link lost"}


@pytest.fixture
def made(tmp_path):
    return MadeUp(tmp_path)


def declared(run, experiment, name):
    items = importlib.import_module(f"figures.{experiment}").items(run, Style())
    return next(item for item in items if item.name.startswith(name))


def draw(made, experiment, item, **style):
    run, style = made.run(), Style(**style)
    item = declared(run, experiment, item) if isinstance(item, str) else item
    with theme.context(style):
        drawn = render_plot(run, experiment, item, style)
        if drawn:
            drawn.page.figure.savefig(png := io.BytesIO(), format="png")
            drawn.page.image = Image.open(png).convert("RGB")
    return drawn


def words(drawn):
    return [each.get_text() for each in drawn.page.figure.findobj(Text) if each.get_text()]


def said(drawn):
    return " ".join(drawn.page.notes)


def marks(drawn):
    """The values that are drawn as markers with no line between them."""
    lines = [line for axes in drawn.page.figure.axes for line in axes.lines]
    unjoined = [line for line in lines if line.get_linestyle() == "None"]
    return [y for line in unjoined if isinstance(line.get_marker(), str) for y in line.get_ydata()]


def overlaps(drawn):
    """The pairs of texts within the axes, titles among them, that are printed over each other."""
    texts = [text for axes in drawn.page.figure.axes for text in (*axes.texts, axes.title)]
    boxes = [(it.get_text(), it.get_window_extent().padded(-2)) for it in texts if it.get_text()]
    return [(a, b) for (a, one), (b, other) in combinations(boxes, 2) if one.overlaps(other)]


def colour_at(drawn, row, down=0):
    image = drawn.page.image
    pixel = image.getpixel((row.x_fraction * image.width, row.y_fraction * image.height + down))
    return pytest.approx([part / 255 for part in pixel], abs=0.01)


def test_a_row_gives_the_summary_its_trials_and_the_place_of_its_marker(made):
    records = made.add("speed", "server", GCM | {"size": 16}, throughput=[1e9, 1.1e9, 1.2e9])
    made.add("speed", "server", GCM | {"size": 1024}, throughput=around(3e9))
    made.add("speed", "card", GCM | {"size": 64}, throughput=around(2e8))
    drawn = draw(made, "speed", "fig2a")
    first = drawn.data.iloc[0]
    assert (first["mean"], first["low"]) == pytest.approx((1.1e9, 1.1e9 - 4.30265e8 / 3**0.5), 1e-5)
    assert first["trials"].split() == [record.trial for record in records]
    assert list(drawn.page.figure.axes[0].lines[0].get_ydata()) == pytest.approx([1.1, 3])
    assert len(drawn.data) == 3
    palette = theme.Palette(made.run(), Style())
    for row in drawn.data.itertuples():
        assert colour_at(drawn, row) == to_rgb(palette.look(row.device == "card").colour)


def test_a_row_gives_the_top_of_its_bar_also_on_folded_axes(tmp_path):
    made = MadeUp(tmp_path, nics=("a", "b", "c", "d"))
    for level, algorithm in enumerate(("dsa2048", "rsa2048", "rsa4096", "ecdsap256")):
        for place, device in enumerate(("server", "a", "b", "c", "d")):
            for accelerator in ("none", "pka")[: 1 + (place > 0)]:
                point = RSA | {"algorithm": algorithm, "accelerator": accelerator}
                made.add("speed", device, point, rate=10**level * (place + 2))
    panel = Panel("bars", X("algorithm"), Y("rate", "Rate"))
    drawn = draw(made, "speed", Plot("p", "", [panel]))
    figure = drawn.page.figure
    assert len(figure.axes) == 2
    assert figure.axes[0].get_ylim() == figure.axes[1].get_ylim()
    bars = [bar for axes in figure.axes for bar in axes.patches]
    assert len({(bar.get_facecolor(), bar.get_hatch()) for bar in bars}) == 9
    for bar, row in zip(bars, drawn.data.itertuples(), strict=True):
        top = bar.axes.transData.transform((bar.get_center()[0], bar.get_y() + bar.get_height()))
        place = figure.transFigure.inverted().transform(top)
        assert bar.get_height() == pytest.approx(row.mean)
        assert place == pytest.approx((row.x_fraction, 1 - row.y_fraction), abs=1e-3)


def test_a_line_breaks_at_a_failed_point_which_is_marked_far_from_zero(made):
    for size in (16, 256):
        made.add("speed", "card", GCM | {"size": size}, throughput=1e9)
    (lost,) = made.add("speed", "card", GCM | {"size": 64}, FAILED)
    drawn = draw(made, "speed", "fig2a")
    (line,) = drawn.page.figure.axes[0].lines
    assert list(line.get_ydata()) == pytest.approx([1, math.nan, 1], nan_ok=True)
    row = drawn.data.set_index("size").loc[64]
    assert (row["status"], row["left_out"], row["trials"]) == ("failed", lost.trial, "")
    assert row["y_fraction"] == drawn.data["y_fraction"].min()
    assert drawn.data["mean"].isna().sum() == 1
    assert "×" in words(drawn)
    assert "No value for card at 64 B: failed (link lost)." in said(drawn)
    assert "One run each, so no interval." in said(drawn)


def test_an_invalid_trial_is_counted_and_is_in_no_mean(made):
    made.add("vpn", "card", TUNNEL, {"evidence": {"esp": "userspace"}}, rtt=[1e-3, 3e-3])
    made.add("vpn", "card", TUNNEL, {"outcome": "invalid", "evidence": {"esp": "userspace"}}, rtt=9)
    made.add("vpn", "card", TUNNEL, FAILED)
    drawn = draw(made, "vpn", "fig4b")
    assert drawn.data["mean"].tolist() == pytest.approx([2e-3])
    assert "Left out: 1 failed trial, 1 invalid trial." in said(drawn)
    assert "user-space ESP" in said(drawn)


def test_an_unsupported_signature_shows_among_the_verifications(made):
    made.add("speed", "server", RSA | {"operation": "verify"}, rate=100)
    made.add("speed", "card", RSA, {"outcome": "unsupported", "reason": "no RSA"})
    drawn = draw(made, "speed", "speed-verification")
    assert drawn.data["status"].tolist() == ["ok", "unsupported"]
    assert "unsupported" in words(drawn)
    assert marks(drawn) == [100]


def test_labels_variants_and_placements_are_never_pooled(made):
    made.add("vpn", "card", TUNNEL, {"evidence": {"esp": "kernel"}}, rtt=1e-3)
    made.add("vpn", "card", TUNNEL, {"evidence": {"esp": "userspace"}}, rtt=2e-3)
    made.add("vpn", "card", TUNNEL, {"evidence": {"esp": "kernel"}, "placement": "split"}, rtt=3e-3)
    made.add("vpn", "card", TUNNEL | {"variant": "side"}, {"evidence": {"esp": "kernel"}}, rtt=9)
    panel = Panel("bars", X("cipher"), Y("rtt", "Round trip"))
    data = draw(made, "vpn", Plot("all", "", [panel])).data
    assert dict(zip(data["legend"], data["mean"], strict=True)) == {
        "card, kernel ESP": 1e-3,
        "card, user-space ESP": 2e-3,
        "card, split, kernel ESP": 3e-3,
    }


def test_a_lone_accelerator_is_named(made):
    made.add("speed", "card", RSA | {"accelerator": "pka"}, rate=100)
    assert "card + PKA" in words(drawn := draw(made, "speed", "fig3"))
    assert "PKA is the BlueField's public-key accelerator." in said(drawn)


def test_a_log_axis_survives_an_interval_below_zero_and_a_zero(made):
    made.add("https", "card", PAGE | {"size": 1024}, request_rate=[100, 300])
    made.add("https", "card", PAGE | {"size": 10240}, request_rate=50)
    made.add("https", "card", PAGE | {"size": 102400}, request_rate=[0, 0])
    drawn = draw(made, "https", "fig6c")
    assert drawn.data["low"].min() <= 0 < drawn.page.figure.axes[0].get_ylim()[0]
    assert drawn.data["y_fraction"].between(0, 1).all()
    assert "too wide to draw" in said(drawn)
    assert "† One run, so no interval." in drawn.page.notes
    assert "Off the axis: card, TLS 1.3 at 100 KiB, 0" in said(drawn)


def test_a_log_axis_has_a_tick_below_its_values(made):
    made.add("https", "card", PAGE | {"size": 1024}, request_rate=1300)
    assert min(draw(made, "https", "fig6c").page.figure.axes[0].get_yticks()) == 1000


def test_a_narrow_log_axis_has_ticks_and_shows_its_value(made):
    made.add("speed", "card", RSA, rate=115)
    y = Y("rate", "Rate", log=True, limits=(110, 120))
    drawn = draw(made, "speed", Plot("p", "", [Panel("bars", X("algorithm"), y)]))
    (axes,) = drawn.page.figure.axes
    assert len(axes.get_yticks()) > 1
    assert marks(drawn) == [115]


def test_an_interval_that_leaves_the_axis_stops_there_in_an_arrowhead(made):
    made.add("speed", "card", RSA, rate=[90, 100, 110])
    y = Y("rate", "Rate", limits=(0, 110))
    drawn = draw(made, "speed", Plot("p", "", [Panel("bars", X("algorithm"), y)]))
    whole, cut_off, cap, arrowhead = drawn.page.figure.axes[0].lines
    low = drawn.data["low"].item()
    assert [whole.get_ydata()[1], cut_off.get_ydata()[1]] == pytest.approx([low, 110])
    assert (whole.get_linestyle(), cut_off.get_linestyle()) == ("-", ":")
    assert [*cap.get_ydata(), *arrowhead.get_ydata()] == pytest.approx([low, 110])
    assert not cap.get_marker().vertices[:, 1].any()
    assert arrowhead.get_marker().vertices[:, 1].min() < 0


@pytest.mark.parametrize("axis", [{"log": True}, {"limits": (50, None)}])
def test_bars_become_marks_on_an_axis_without_zero(made, axis):
    made.add("speed", "server", RSA, rate=1000)
    made.add("speed", "card", RSA, rate=100)
    panel = Panel("bars", X("algorithm"), Y("rate", "Rate", **axis))
    drawn = draw(made, "speed", Plot("p", "", [panel]))
    assert not drawn.page.figure.axes[0].patches
    assert marks(drawn) == [1000, 100]
    assert ("logarithmic" in said(drawn)) == ("log" in axis)


def test_one_point_is_a_bar_and_no_line_and_its_size_is_spelt_as_in_a_sentence(made):
    made.add("speed", "card", GCM | {"size": 16384}, throughput=2e9)
    (axes,) = draw(made, "speed", "fig2a").page.figure.axes
    assert [bar.get_height() for bar in axes.patches] == [2]
    assert not axes.lines
    assert [label.get_text() for label in axes.get_xticklabels()] == ["16 KiB"]


@pytest.mark.parametrize("log", [False, True])
def test_a_whisker_to_the_floor_is_cut_off_with_an_arrowhead(made, log):
    made.add("speed", "card", GCM | {"size": 16}, throughput=around(1e7))
    made.add("speed", "card", GCM | {"size": 64}, throughput=[1e9, 3e9])
    panel = Panel("lines", X("size"), Y("throughput", "Rate", "GB/s", log=log))
    drawn = draw(made, "speed", Plot("p", "", [panel]))
    (axes,) = drawn.page.figure.axes
    *_, arrow_down, _ = axes.lines
    (tip,) = arrow_down.get_ydata()
    assert arrow_down.get_marker().vertices[:, 1].max() > 0
    assert 0.5 < tip < 2
    assert drawn.data["low"].iloc[1] == 0
    assert "too wide to draw" in said(drawn)


def test_values_beyond_the_limits_are_listed_and_not_printed_over_each_other(made):
    for device, size in [(device, size) for device in ("server", "card") for size in (16, 64)]:
        made.add("speed", device, GCM | {"size": size}, throughput=size * 1e8)
    panel = Panel("lines", X("size"), Y("throughput", "Rate", "GB/s", limits=(0, 2)))
    drawn = draw(made, "speed", Plot("p", "", [panel]))
    assert words(drawn).count("↑") == 2
    assert said(drawn).count("at 64 B, 6.40") == 2
    assert "6.40" not in words(drawn)


def test_long_values_in_small_panels_stay_clear_of_the_titles(made):
    for primitive in ("enc", "dec", "auth_set", "auth_test"):
        for device, rates in (("server", [120_000]), ("card", [110_000, 130_000, 150_000])):
            levels = {"workload": "saturation", "primitive": primitive, "size": 64}
            made.add("messages", device, levels, saturation_rate=rates)
    panels = [
        Panel("bars", X("size"), Y("saturation_rate", "Rate"), {"primitive": name}, "A long title")
        for name in ("enc", "dec", "auth_set", "auth_test")
    ]
    assert (
        overlaps(draw(made, "messages", Plot("p", "", panels), width_in=1.8, font_size_pt=4)) == []
    )


@pytest.mark.parametrize(("limit", "is_marked"), [("client", True), ("offered load", False)])
def test_a_lower_bound_is_marked_unless_the_load_was_set(made, limit, is_marked):
    made.add("speed", "card", RSA, rate=100)
    run = made.run()
    summary = run.summary("speed").assign(limit=limit, at_least=True)
    run.summary = lambda _: summary
    with theme.context(Style()):
        drawn = render_plot(run, "speed", declared(run, "speed", "fig3"), Style())
    assert ("≥100" in words(drawn), "≥ A lower bound" in said(drawn)) == (is_marked, is_marked)
    assert drawn.data["at_least"].tolist() == [is_marked]


@pytest.mark.parametrize(
    ("experiment", "levels", "metric", "further"),
    [
        ("speed", RSA | {"processes": 8}, "rate", "speed-whole-device-sign"),
        ("vpn", TUNNEL | {"tunnels": 8, "protocol": "tcp"}, "throughput", "vpn-tunnels"),
        (
            "radius",
            {"workload": "saturating", "threading": "single"},
            "served_rate",
            "radius-full-load",
        ),
        ("https", PAGE | {"size": 1024, "workers": 8}, "request_rate", "https-workers"),
    ],
)
def test_a_whole_device_is_in_a_further_figure_and_in_none_of_the_main_study(
    made, experiment, levels, metric, further
):
    made.add(experiment, "card", levels, **{metric: 100})
    run = made.run()
    plots = [item for item in items_of(run, experiment, Style()) if isinstance(item, Plot)]
    points = {plot.name: series.gather(run, experiment, plot, Style()).points for plot in plots}
    assert [name for name, own in points.items() if any(it.has_value for it in own)] == [further]


def test_a_mean_cut_short_by_the_time_out_is_marked(made):
    for size, longest in ((1024, 0.1), (10240, 2.0)):
        point = PAGE | {"size": size}
        made.add("https", "card", point, latency_mean=0.05, latency_max=longest, timeout_limit=2)
    drawn = draw(made, "https", "fig6b")
    assert [bool(caveat) for caveat in drawn.data["caveat"]] == [False, True]
    assert words(drawn).count("†") == 1


def test_only_the_papers_figures_are_drawn_without_data(made):
    made.add("radius", "card", {"workload": "batch", "threading": "single"}, batch_time=0.5)
    assert draw(made, "radius", "radius-batch-latency") is None
    drawn = draw(made, "radius", "fig5b")
    assert drawn.empty
    assert "Not measured in this run" in words(drawn)


def test_published_values_stand_beside_ours_with_their_source(made):
    made.add("speed", "card", GCM | {"size": 16}, throughput=1e9)
    theirs = Published("FPGA", "A poster", {16: 2e9, 64: 4e9})
    panel = Panel("lines", X("size"), Y("throughput", "Rate", "GB/s"), GCM, published=[theirs])
    drawn = draw(made, "speed", Plot("p", "", [panel]))
    assert drawn.data["status"].tolist() == ["ok", "published", "published"]
    assert "FPGA (published)" in words(drawn)
    assert "A poster" in said(drawn)
    with pytest.raises(ValueError, match="B/s, not Gbit/s"):
        draw(made, "speed", Plot("p", "", [replace(panel, y=Y("throughput", "Rate", "Gbit/s"))]))


def test_a_device_keeps_its_colour_in_any_order_or_subset(tmp_path):
    made = MadeUp(tmp_path, nics=("a", "b"))
    made.add("vpn", "b", TUNNEL, rtt=1e-3)
    for device in ("server", "a", "b"):
        made.add("speed", device, RSA, rate=10)
    run, style = made.run(), Style(device_order=("b", "a"))
    (alone,) = series.gather(run, "vpn", declared(run, "vpn", "fig4b"), Style()).panels[0].series
    together = series.gather(run, "speed", declared(run, "speed", "fig3"), style).panels[0].series
    assert [each.label for each in together] == ["b", "a", "server"]
    assert together[0].look == alone.look
    for trait in ("colour", "marker", "hatch"):
        assert len({getattr(each.look, trait) for each in together}) == 3


@pytest.mark.parametrize(("width", "size"), [(1.8, 7), (3.4, 12), (7, 9)])
def test_markup_stays_text_and_all_text_stays_on_the_page(made, width, size):
    label = r"_$\nope{x}$ <b>&amp; a rather long name"
    made.add("speed", "server", GCM | {"size": 16}, throughput=around(1e9))
    made.add("speed", "card", GCM | {"size": 16384}, FAILED | {"reason": "$\\bad$\x00" + "x" * 500})
    drawn = draw(made, "speed", "fig2a", width_in=width, font_size_pt=size, labels={"card": label})
    figure = drawn.page.figure
    assert label in [each.get_text().replace("\n", " ") for each in figure.legends[0].texts]
    assert figure.get_figwidth() == pytest.approx(width, abs=0.005)
    assert figure.axes[0].xaxis.label.get_size() == size
    image = drawn.page.image
    rim = [(0, 0, 1, image.height), (image.width - 1, 0, image.width, image.height)]
    rim += [(0, 0, image.width, 1), (0, image.height - 1, image.width, image.height)]
    assert all(image.crop(edge).convert("L").getextrema() == (255, 255) for edge in rim)


@pytest.mark.parametrize(
    ("value", "shown"),
    [(0, "0"), (0.04567, "0.0457"), (0.9999, "1.00"), (88.84, "88.8"), (32165.4, "32,165")],
)
def test_numbers_keep_three_digits(value, shown):
    assert number(value) == shown
