"""`nicbench parse`: a tool's log as numbers in base units."""

import importlib
import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from parsers import ParseError, cautions, text
from store.errors import UserError, unknown

TOOLS = ("openssl-speed", "ping", "iperf3", "wrk", "ab", "radperf", "radclient", "dpdk-crypto-perf")
_ALIASES = {"openssl": "openssl-speed", "speed": "openssl-speed"} | dict.fromkeys(
    ["dpdk", "dpdk-test-crypto-perf", "cryptodev"], "dpdk-crypto-perf"
)


def command(
    tool: Annotated[str, typer.Argument(help=f"One of: {', '.join(TOOLS)}.")],
    file: Annotated[Path, typer.Argument(help="What the tool printed; - for standard input.")],
) -> None:
    """Print the results in a tool's log as JSON, in base units."""
    name = tool.lower().replace("_", "-").replace(" ", "-")
    name = _ALIASES.get(name, name)
    if name not in TOOLS:
        raise UserError(unknown("tool", tool, TOOLS))
    parser = importlib.import_module(f"parsers.{name.replace('-', '_')}")
    try:
        values = parser.parse(text.read("/dev/stdin" if str(file) == "-" else file))
    except ParseError as error:
        raise error.within(file) from None
    warned = cautions.attach(values)
    for warning in dict.fromkeys(v.labels["warning"] for v in warned if "warning" in v.labels):
        print(f"nicbench: {file}: warning: {warning}", file=sys.stderr)
    rows = (
        json.dumps(
            {"metric": v.metric, "value": v.value, "unit": v.unit, **v.labels, "line": v.line}
        )
        for v in warned
    )
    print("[\n  " + ",\n  ".join(rows) + "\n]")
