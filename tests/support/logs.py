"""The recorded logs of tests/parsers/fixtures, each named after its tool."""

import importlib
from pathlib import Path

from parsers import ParseError

FIXTURES = Path(__file__).parent.parent / "parsers" / "fixtures"
LOGS = sorted(FIXTURES.glob("*.txt"))


def parser_of(name):
    tool = (
        name.split("-")[0].replace("openssl", "openssl_speed").replace("dpdk", "dpdk_crypto_perf")
    )
    return importlib.import_module(f"parsers.{tool}").parse


def log(name):
    return (FIXTURES / f"{name}.txt").read_text()


def outcome(parse, text):
    """The values without their lines, or None if the text is refused."""
    try:
        return [(v.metric, v.value, v.unit, dict(v.labels)) for v in parse(text)]
    except ParseError:
        return None


def by_metric(values):
    found = {value.metric: value.value for value in values}
    assert len(found) == len(values)
    return found
