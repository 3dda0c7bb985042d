"""The tools whose logs can be imported. The modules here turn one run of a tool into trials."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from analysis.importers.sheet.table import Entry
from analysis.importers.sheet.tools import crypto, radius, tunnels, web
from analysis.importers.sheet.trial import LoggedTrial
from analysis.importers.study import ToolRun
from parsers import (
    Value,
    ab,
    dpdk_crypto_perf,
    iperf3,
    openssl_speed,
    ping,
    radclient,
    radperf,
    wrk,
)
from store.errors import UserError


@dataclass(frozen=True)
class Tool:
    """A tool whose logs can be imported, and the experiments that take them."""

    name: str
    experiments: tuple[str, ...]
    #: A pattern found in its logs, and in no other's that those experiments read.
    signature: str
    parse: Callable[[str], list[Value]]
    trials: Callable[[ToolRun, Entry], Iterable[LoggedTrial]]


_PRIMITIVES = ("speed", "scaling", "modern")
_TUNNELS = ("vpn", "openvpn")
_RADCLIENT = r"Packet summary|radclient|Sent Access"
TOOLS = (
    Tool("openssl speed", _PRIMITIVES, "", openssl_speed.parse, crypto.openssl_trials),
    Tool("iperf3", _TUNNELS, r'\[ ?ID\]|iperf3:|"test_start"', iperf3.parse, tunnels.iperf3_trials),
    Tool("ping", _TUNNELS, r"PING|packets transmitted|ping: ", ping.parse, tunnels.ping_trials),
    Tool("wrk", ("https", "ktls"), r"Thread Stats|Running \S+ test @", wrk.parse, web.wrk_trials),
    Tool("ab", ("https", "handshake"), r"ApacheBench|Concurrency Level", ab.parse, web.ab_trials),
    Tool("radperf", ("radius",), r"Total sent", radperf.parse, radius.trials),
    Tool("radclient", ("radius",), _RADCLIENT, radclient.parse, radius.trials),
    Tool(dpdk_crypto_perf.TOOL, ("cryptodev",), "", dpdk_crypto_perf.parse, crypto.dpdk_trials),
)
EXPERIMENTS = tuple(dict.fromkeys(name for tool in TOOLS for name in tool.experiments))


def recognise(text: str, experiment: str) -> list[Tool]:
    """Return those of the experiment's tools whose output is in the text. There must be one."""
    candidates = [tool for tool in TOOLS if experiment in tool.experiments]
    if not candidates:
        known = ", ".join(EXPERIMENTS)
        raise UserError(f"logs can be imported into {known}, but not into {experiment}")
    recognised = [tool for tool in candidates if re.search(tool.signature, text)]
    if not recognised:
        names = " or ".join(tool.name for tool in candidates)
        raise UserError(f"it is no log of {names}, as {experiment} needs")
    return recognised
