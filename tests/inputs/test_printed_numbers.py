"""A workload's pattern gives the whole number that a tool printed, or none."""

import pytest

from experiments.workload.metrics import Metric, Output
from parsers import ParseError

NUMBER = r"([\d.]+)"


def value(pattern, output, unit):
    return (
        Metric("m", unit, pattern=pattern.replace("N", NUMBER))
        .read(Output(output, output, {}, {}))
        .value
    )


@pytest.mark.parametrize(
    ("pattern", "output", "unit", "whole"),
    [
        *(
            (pattern, f"took={printed} s", "s", printed)
            for printed in ("1:02.50", "1e3", "1E-3", "12,5", "48,213", "1'234", "1m2.5", "1.234,5")
            for pattern in ("N s", "took=N", "took.*?N s")
        ),
        ("N s", "took -3.5 s", "s", "-3.5"),
        (r"took\D*N", "took \N{MINUS SIGN}3.5", "s", "\N{MINUS SIGN}3.5"),
        (r"(\d+) s", "took .5 s", "s", ".5"),
        ("N ops", "48\N{NARROW NO-BREAK SPACE}213 ops", "", "213"),
        ("N ops", "48 213 ops", "", "48 213"),
        (r"\sN ops", "did 1 048 213.5 ops", "", "1 048 213.5"),
        ("rate N", "rate 48 213", "", "48 213"),
        ("rate=N,", "rate=48,213, fine", "", "48,213"),
        ("Req/Sec +N", "Req/Sec  5.82k  310.44", "req/s", "5.82k"),
        ("N[kM]? req", "5.82M req", "req/s", "5.82M"),
        ("Latency +N", "Latency  850.00us", "ms", "850.00us"),
        (r"N \w+/sec", "9.4 Gbits/sec", "Mbit/s", "9.4 Gbits"),
        ("N[um]s", "850us", "ms", "850us"),
    ],
)
def test_a_part_of_a_number_is_no_value(pattern, output, unit, whole):
    with pytest.raises(ParseError, match="only a part of the number") as refusal:
        value(pattern, output, unit)
    assert whole in str(refusal.value).rpartition(" in ")[2]


@pytest.mark.parametrize(
    ("pattern", "output", "unit", "expected"),
    [
        ("a,N", "a,5,7", "", 5),
        ("^N", "12,5,7,9", "", 12),
        ("N$", "1.5,2.5", "", 2.5),
        (r"^\d+,N", "12,5", "", 5),
        (r"^x,\d+,N", "x,48,213", "", 213),
        (r"([\d ]+) ops", "did 48 213 ops", "", 48213),
        (r"^\S+ N", "16 213 ops", "", 213),
        (r"N \d+", "16 213 ops", "", 16),
        ("N ops", "sha256 213 ops", "", 213),
        ("N ops", "16  213 ops", "", 213),
        ("N ops", "2.5 213 ops", "", 213),
        ("errors N", "errors 5 100%", "", 5),
        ("^16:N", "16:20", "", 20),
        ("-N sec", "0.00-10.00 sec", "s", 10),
        ("N sec", "0.00-10.00 sec", "s", 10),
        ("is N", "is 5, or so", "", 5),
        ("(-?[\\d.e]+) s", "-3.5e1 s", "s", -35),
        ("sha +N", "sha  2.5k", "kB/s", 2500),
        ("Nk", "2.5k", "", 2.5),
        ("took N", "took 3ms", "ms", 0.003),
        ("took N", "took 3 minutes", "min", 180),
        ("rate N", "rate 2MB/s", "MiB/s", 2 * 2**20),
        ("rate N", "rate 2 Mbps", "Mbit/s", 2e6),
        ("rate N", "rate 7 messages", "op/s", 7),
        (r"N(?P<unit>\w*)", "5.82k", "req/s", 5820),
        (r"N(?P<unit>\w*)", "582.00", "req/s", 582),
        (r"N(?P<unit>\w+)", "850us", "ms", 850e-6),
    ],
)
def test_a_whole_number_is_read(pattern, output, unit, expected):
    assert value(pattern, output, unit) == pytest.approx(expected)
