import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from analysis import words
from paper import latex


@pytest.mark.parametrize(
    ("value", "unit", "said"),
    [
        (739e6, "bit/s", "739 Mbit/s"),
        (999.7e6, "B/s", "1.00 GB/s"),
        (0.000363, "s", "363 µs"),
        (2e-9, "s", "0.00200 µs"),
        (0, "s", "0 s"),
        (32165.2, "op/s", "32,165 op/s"),
        (-0.194, "%", "−19.4%"),
        (1000, "count", "1,000"),
        (math.nan, "s", "–"),
        (math.inf, "ratio", "∞"),
    ],
)
def test_amounts(value, unit, said):
    assert words.amount(value, unit).replace("\u00a0", " ") == said


def test_an_interval_is_on_the_scale_of_its_value():
    assert words.estimate(1.01e9, 0.98e9, 1.04e9, "B/s").split() == [
        "1.01",
        "GB/s",
        "[0.980,",
        "1.04]",
    ]
    assert words.estimate(2, math.nan, math.nan) == "2.00"


@given(st.text())
def test_latex_text_is_printable_ascii_with_balanced_braces(text):
    escaped = latex.escape(text)
    assert escaped.isascii() and escaped.isprintable()
    bare = escaped.replace(r"\{", "").replace(r"\}", "")
    assert bare.count("{") == bare.count("}")
    assert "%" not in escaped.replace(r"\%", "")
