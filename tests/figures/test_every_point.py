"""No measured point is missing from the figures, and a style may choose among them."""

import itertools
import json

import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread
from pypdf import PdfReader

from analysis.run import Run
from experiments import registry
from figures.kit.build import build, items_of
from figures.kit.items import Plot
from figures.kit.series import gather
from figures.kit.style import Style
from nicbench.engine import sweep
from nicbench.readiness import scaffold, study_folder
from store.errors import UserError
from tests.support.runs import MadeUp, around

pytestmark = pytest.mark.slow
WORKLOAD = """\
factors: {size: [16, 256, 4096], cipher: [aes, chacha]}
measure: {command: [echo]}
metrics: {throughput: {json: a, unit: MB/s, better: higher}}
"""


def is_closed(experiment, factor):
    field = registry.load(experiment).settings.model_fields[factor]
    return "Literal" in str(field.annotation)


def shown(run, experiment):
    """The trial and the metric of each row that a plot or a table holds."""
    items = items_of(run, experiment, Style())
    plots = [item for item in items if isinstance(item, Plot)]
    points = [p for plot in plots for p in gather(run, experiment, plot, Style()).points]
    found = {(trial, point.levels["metric"]) for point in points for trial in point.trials}
    tabled = {trial for item in items for row in getattr(item, "trials", ()) for trial in row}
    return found, tabled


@pytest.mark.parametrize("experiment", registry.descriptions())
def test_no_ok_row_of_a_goal_is_missing_whatever_levels_a_user_adds(tmp_path, experiment):
    description, made = registry.describe(experiment), MadeUp(tmp_path)
    points = sweep.load(experiment, "quick")
    numeric = {name for name, kind in description.factors.items() if kind is not str}
    # A device turns a word such as `all` into a number.
    usual = [
        {
            name: 2 if name in numeric and isinstance(it, str) else it
            for name, it in p.factors.items()
        }
        for p in points[:: max(1, len(points) // 2)]
    ]
    added = [
        levels | {name: "own" if isinstance(level, str) else level + 3}
        for levels in usual[:1]
        for name, level in levels.items()
        if level is not None and not is_closed(experiment, name)
    ]
    for levels, device in itertools.product(usual + added, ("server", "card")):
        goals = [g.metric for g in description.goals if g.where.items() <= levels.items()]
        unit = {"throughput": "B/s"} if "algorithm" in levels and "operation" in levels else {}
        unit["capacity"] = "bit/s"
        if "capacity" in goals:
            goals.append("capacity_at_least")
        made.add(experiment, device, levels, units=unit, **dict.fromkeys(goals or ["other"], 2.0))
    run = made.run()
    found, tabled = shown(run, experiment)
    rows = run.tidy(experiment).query("status == 'ok' and metric != 'capacity_at_least'")
    missing = [
        row
        for row in rows.itertuples()
        if (row.trial, row.metric) not in found and row.trial not in tabled
    ]
    assert len(rows) >= 2
    assert missing == []


@pytest.fixture
def own(tmp_path):
    (tmp_path / "workloads").mkdir()
    (tmp_path / "workloads" / "mine.yaml").write_text(WORKLOAD)
    registry.add_study(tmp_path)
    made = MadeUp(tmp_path / "run", emulated=True)
    for size, cipher, device in itertools.product((16, 256, 4096), ("aes",), ("server", "card")):
        levels = {"size": size, "cipher": cipher}
        made.add("mine", device, levels, units={"throughput": "B/s"}, throughput=around(size * 1e6))
    made.add(
        "mine", "card", {"size": 16, "cipher": "chacha"}, {"outcome": "invalid", "reason": "no"}
    )
    return tmp_path


def drawn(folder, style):
    (folder / "style.yaml").write_text(style)
    chosen = Style.from_config(json.loads(json.dumps(study_folder.style_settings(folder, {}))))
    (item,) = json.loads(build(Run(folder / "run"), "mine", chosen).read_text())["items"]
    page = PdfReader(folder / "run" / item["files"]["pdf"]).pages[0]
    return item, page, pd.read_csv(folder / "run" / item["files"]["csv"])


def test_the_default_figure_has_every_point_with_or_without_a_value(own):
    item, page, data = drawn(own, scaffold.EXAMPLE_STYLE.read_text())
    assert item["name"] == "mine-throughput"
    assert data["status"].value_counts().to_dict() == {"ok": 6, "invalid": 1}
    assert "throughput (GB/s)" in page.extract_text()


def test_a_camera_ready_style(own):
    item, page, data = drawn(
        own,
        "preset: ieee\ngreyscale: yes\nsmall_print: caption\n"
        "figures: {mine-throughput: {points: {size: [256, 4k]}, y: [0, 1], log: no, x_label: Bytes}}",
    )
    assert float(page.mediabox.width) == pytest.approx(252 * 72 / 72.27, abs=0.13)
    assert all("Serif" in font["/BaseFont"] for font in page["/Resources"]["/Font"].values())
    assert np.ptp(imread(own / "run" / item["files"]["png"])[..., :3], axis=2).max() == 0
    assert "95% confidence intervals" in item["caption"]
    assert "Not shown: 2 further measured points" in item["caption"]
    assert "intervals" not in page.extract_text()
    assert "Emulated testbed" in page.extract_text()
    assert "Bytes" in page.extract_text()
    assert set(data["size"]) == {256, 4096}
    assert "Off the axis: server, aes at 4 KiB, 4.10" in item["caption"]


def test_a_device_has_the_colour_that_the_style_gives(own):
    item, _, _ = drawn(own, "colors: {card: '#ff00ff'}")
    assert "#ff00ff" in (own / "run" / item["files"]["svg"]).read_text()


@pytest.mark.parametrize(
    ("style", "said"),
    [
        ("\npresett: ieee", "line 2: .*Did you mean 'preset'"),
        ("\npreset: iee", "line 2: .*Did you mean 'ieee'"),
        ("colours:\n  card: #ff00ff", "line 2: .*with its quotes"),
        ("\nfont: No Such Font", "line 2: .*not installed"),
        ("figures:\n  mine:\n    y: [5, 1]", "line 3: .*lower and upper"),
        ("figures:\n  mien: {y: [0, 1]}", "line 2: .*Did you mean 'mine'"),
        ("figures: {mine-througput: {y: [0, 1]}}", "Did you mean 'mine-throughput'"),
        ("figures: {mine: {points: {size: 17}}}", "Choices: 16, 256, 4096"),
        ("colours: {cart: red}", "Did you mean 'card'"),
    ],
)
def test_a_mistake_in_the_style_is_named(own, style, said):
    with pytest.raises(UserError, match=said):
        drawn(own, style)
