"""Parsers of the measuring tools' output, one module or package for each tool.

Each has `parse(text)`, which returns the log's `Value`s in base units, with their caveats and the
conditions under which they were measured. It raises `ParseError` if the log holds no trustworthy
result. Its docstring lists its metrics, conditions and pitfalls.
"""

import importlib

from parsers.values import ParseError, Value

__all__ = ["TOOLS", "ParseError", "Value", "parse"]

#: The names under which `nicbench parse` and workloads know the parsers.
TOOLS = ("openssl-speed", "ping", "iperf3", "wrk", "ab", "radperf", "radclient", "dpdk-crypto-perf")


def parse(tool: str, text: str) -> list[Value]:
    """Return the values in a log of the named tool."""
    if tool not in TOOLS:
        raise ParseError(f"this nicbench has no parser {tool!r}")
    module = importlib.import_module(f"parsers.{tool.replace('-', '_')}")
    values: list[Value] = module.parse(text)
    return values
