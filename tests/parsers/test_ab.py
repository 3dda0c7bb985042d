import pytest

from parsers import ParseError, ab
from tests.support.logs import log

PERCENTILES = "Percentage served,Time in ms\n" + "".join(f"{n},{n}.250\n" for n in range(101))


def test_percentiles_keep_their_microseconds():
    times = ab.percentiles(log("ab-2.4-tls") + PERCENTILES)
    assert (len(times), times[0], times[99]) == (101, 0.00025, 0.09925)


@pytest.mark.parametrize("text", ["", PERCENTILES[:-2], PERCENTILES * 2])
def test_percentiles_that_are_cut_or_doubled_are_refused(text):
    with pytest.raises(ParseError, match="from 0 to 100"):
        ab.percentiles(text)


def test_a_rate_of_failed_requests_gets_a_warning():
    text = log("ab-2.4-tls").replace("Failed requests:        0", "Failed requests:        3")
    warned = {v.metric for v in ab.parse(text) if v.caveats}
    assert warned == {"request_rate"}
