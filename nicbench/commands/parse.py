"""`nicbench parse`: a tool's log as numbers in base units."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer

import parsers
from parsers import TOOLS, ParseError, Value, logs
from store.errors import UserError, unknown

_ALIASES = {
    "openssl": "openssl-speed",
    "speed": "openssl-speed",
    "dpdk": "dpdk-crypto-perf",
    "dpdk-test-crypto-perf": "dpdk-crypto-perf",
    "cryptodev": "dpdk-crypto-perf",
}


def command(
    tool: Annotated[str, typer.Argument(help=f"The tool that wrote the log: {', '.join(TOOLS)}.")],
    file: Annotated[
        Path, typer.Argument(help="The file with the tool's output, or - for standard input.")
    ],
) -> None:
    """Print the results in a tool's log as JSON.

    The values are in base units, such as seconds and bytes a second.
    """
    name = tool.lower().replace("_", "-").replace(" ", "-")
    name = _ALIASES.get(name, name)
    if name not in TOOLS:
        raise UserError(unknown("tool", tool, TOOLS))
    try:
        values = parsers.parse(name, logs.read("/dev/stdin" if str(file) == "-" else file))
    except ParseError as error:
        raise error.in_file(file) from None
    for warning in dict.fromkeys(value.warning for value in values if value.caveats):
        print(f"nicbench: {file}: warning: {warning}", file=sys.stderr)
    print("[\n  " + ",\n  ".join(map(_as_json, values)) + "\n]")


def _as_json(value: Value) -> str:
    fields = {"metric": value.metric, "value": value.value, "unit": value.unit, **value.labels}
    if value.caveats:
        fields["warning"] = value.warning
    return json.dumps({**fields, "line": value.line})
