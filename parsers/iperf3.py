"""iperf3 from 3.1 on: text, -J and --json-stream, from the client or the server.

3.1 onward: text, `-J` and `--json-stream`; TCP and UDP; `-P`, `-R`, `-O`, `-f`, `-T` and `--bidir`.
Values are the totals over all streams. A server's log gives only the server's side.

- `throughput`, `received_bytes`: The receiver's figures.
- `sent_throughput`, `sent_bytes`, `retransmits`: The sender's figures.
- `duration`: The receiver's, or else the sender's.
- `loss`, `jitter`, `packets`, `lost_packets`: UDP, as the receiver counted them.

- A client's text must end with `iperf Done.`: an interrupted test prints totals too.
- UDP has no `throughput` where iperf3 gives only the sent rate, as in 3.1's text and 3.9's JSON.
- If no datagram arrived, iperf3 prints 0% loss; `loss` is then 1. The JSON of 3.9 shows this only
  as zero jitter, and is refused.
- 3.1's server prints zero for its UDP totals, and is refused.
- With `-u -O`, 3.12 adds the omitted seconds' losses to the test's. `loss`, `packets` and
  `lost_packets` are absent if the loss is over 1.1 times what the bytes imply, or cannot be
  checked.
"""

import re

from parsers import iperf3_json, iperf3_text, runs
from parsers.text import clean
from parsers.text import lines as lines_of
from parsers.values import Value, join_runs

_FAILED = re.compile(r"iperf3: (?:error|interrupt|parameter error|the client has|the server has)")
_STOPPED = "iperf3: interrupt - the server has terminated"


def parse(text: str) -> list[Value]:
    found, rest = iperf3_json.extract(clean(text))
    lines = lines_of(rest)
    runs.refuse_on(_without_idle_stop(lines), _FAILED, "iperf3 did not finish")
    found += iperf3_text.extract(lines)
    if not found:
        raise runs.nothing(lines_of(text), "iperf3")
    return join_runs(sorted(found, key=lambda values: values[0].line))


def _without_idle_stop(lines: runs.Lines) -> runs.Lines:
    """Ctrl-C is how a server ends. Between two tests, it spoils neither."""
    return [
        (number, line)
        for index, (number, line) in enumerate(lines)
        if _STOPPED not in line
        or not any("Server listening" in text for _, text in lines[max(0, index - 2) : index])
    ]
