import subprocess
import sys

import pytest

from figures.kit.style import Style
from store.errors import UserError


@pytest.mark.parametrize("width", [2, 2.0, "2", "2in", "5.08cm", "50.8 MM", "144.54pt"])
def test_a_width_is_the_same_in_every_unit(width):
    assert Style.from_config({"figure_width": width}).width_in == pytest.approx(2)


def test_text_gives_the_same_style_as_yaml():
    as_text = {"labels": "a=Xeon, one core, b = BF-2,", "device_order": "b, a", "font_size": "9pt"}
    as_yaml = {"labels": {"a": "Xeon, one core", "b": "BF-2"}, "device_order": ["b", "a"]}
    assert Style.from_config(as_text) == Style.from_config(as_yaml | {"font_size": 9})


def test_other_keys_and_empty_values_leave_the_defaults():
    assert Style.from_config({"effort": "quick", "labels": None, "device_order": ""}) == Style()


@pytest.mark.parametrize(
    ("key", "value"),
    [
        *(("figure_width", bad) for bad in ("wide", 0, -3, "nan", 240, "3px", True, [3])),
        *(("font_size", bad) for bad in ("big", 0, 200, "1cm", 30)),
        *(("labels", bad) for bad in ("Xeon", "a=", "a=X,a=Y", {"a": None}, {"a": "x" * 41})),
        *(("device_order", bad) for bad in ("a,a", {"a": 1})),
    ],
)
def test_a_bad_value_is_refused_by_name(key, value):
    with pytest.raises(UserError, match=key):
        Style.from_config({key: value})


def test_devices_that_the_order_leaves_out_follow_in_their_own():
    assert Style(device_order=("c",)).ordered(["b", "a", "c"]) == ["c", "b", "a"]


def test_a_misspelt_device_gets_the_nearest():
    with pytest.raises(UserError, match=r"labels.*Did you mean 'server'"):
        Style(labels={"sever": "Xeon"}).check(["server", "nic"])


def test_two_devices_cannot_share_a_label():
    with pytest.raises(UserError, match="two devices"):
        Style(labels={"nic": "server"}).check(["server", "nic"])


def test_the_style_loads_nothing_heavy():
    code = (
        "import sys, figures.kit.style; print({'matplotlib', 'pandas', 'numpy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
