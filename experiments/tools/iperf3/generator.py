"""A client of iperf3's servers that sends from many addresses, and datagrams of mixed sizes.

iperf3's own client has one address and one size, and a server takes one client at a time, so a
thousand tunnels would need a thousand processes on the device. Here one server takes the streams of
up to 128 tunnels.

The servers count the datagrams that arrive. Of TCP, we count what the far end has acknowledged:
iperf3 3.12 waits for a whole block of one stream, while the others' bytes lie unread and uncounted.

This file is copied to the client: it needs Linux, Python 3.6 and nothing else. Its argument is a
file with a `Plan` as JSON, and it prints one JSON object.
"""

import contextlib
import itertools
import json
import resource
import select
import struct
import sys
from collections import Counter
from pathlib import Path
from time import monotonic, sleep
from typing import Any

if __name__ == "__main__":
    sys.path.insert(0, str(Path(__file__).resolve().parents[3]))

from experiments.tools.iperf3.protocol import Plan, Session, Stream
from experiments.tools.load_generator import pacing

#: This file appears in the current folder when the load starts.
STARTED_FILE = "sending"

#: A datagram's sequence number follows its time stamp. Only jitter needs that, so it stays zero.
_NUMBER, _NUMBER_AT = struct.Struct("!I"), 8
#: The clock is read once for so many datagrams.
_BATCH = 32


class Sender:
    """One process's tests, which it runs side by side."""

    def __init__(self, plan: Plan, index: int) -> None:
        self._plan = plan
        sizes = sorted(set(plan.sizes))
        self._sessions = [
            Session(plan, group["ports"][at], size, group["sources"])
            for group in plan.groups[index :: plan.processes]
            for at, size in enumerate(sizes)
        ]
        self._poll = select.epoll()
        #: The streams that are read or written whenever they are ready, by their descriptors.
        self._watched: dict[int, Stream] = {}

    def run(self, start: float) -> "dict[str, Any] | OSError":
        """Run the load from `start` on. Return its counts, or the error that ended it."""
        plan = self._plan
        sleep(max(0, start - monotonic()))
        Path(STARTED_FILE).touch()
        try:
            if plan.download:
                for session in self._sessions:
                    session.start()
            if plan.protocol == "udp" and not plan.download:
                self._send_datagrams(start)
            else:
                self._pump(start + plan.duration_s)
            sending_s = monotonic() - start
            if plan.protocol == "udp":
                sleep(plan.pause_s)
                self._end()
                counting_s = monotonic() - start
                self._collect()
                counts = self._counts()
            else:
                for stream in () if plan.download else self._streams():
                    stream.arrived_b = stream.acknowledged_b()
                counts, counting_s = self._counts(), monotonic() - start
                self._end()
                self._collect()
        except OSError as error:
            return error
        return {"last_send_s": sending_s, "last_reply_s": counting_s, **counts}

    def _collect(self) -> None:
        for session in self._sessions:
            session.collect()

    def _streams(self, size: "int | None" = None) -> "list[Stream]":
        chosen = (each for each in self._sessions if size in (None, each.size))
        return [stream for session in chosen for stream in session.streams]

    def _send_datagrams(self, start: float) -> None:
        """Send to each tunnel in turn. Each is at another place in the sizes, so they mix evenly."""
        plan = self._plan
        by_size = {size: self._streams(size) for size in set(plan.sizes)}
        count = len(by_size[plan.sizes[0]])
        turns = itertools.cycle(
            by_size[plan.sizes[(turn + at) % len(plan.sizes)]][at]
            for turn in range(len(plan.sizes))
            for at in range(count)
        )
        rate, sent, number = plan.rate * count, 0, _NUMBER.pack_into
        while True:
            elapsed_s = monotonic() - start
            due = int(min(elapsed_s, plan.duration_s) * rate) - sent if rate else _BATCH
            for stream in itertools.islice(turns, max(0, min(due, _BATCH))):
                stream.datagrams += 1
                number(stream.block, _NUMBER_AT, stream.datagrams & 0xFFFFFFFF)
                stream.sent_b += stream.link.send(stream.block)
                sent += 1
            if elapsed_s >= plan.duration_s:
                return
            if due <= 0:
                sleep(max(0, min((sent + 1) / rate, plan.duration_s) - elapsed_s))

    def _pump(self, until: float) -> None:
        """Read or write each stream that is ready, until that time."""
        self._watched = {stream.link.fileno(): stream for stream in self._streams()}
        for number in self._watched:
            self._poll.register(number, select.EPOLLIN if self._plan.download else select.EPOLLOUT)
        while monotonic() < until:
            for number, _ in self._poll.poll(max(0, until - monotonic())):
                self._move(self._watched[number])

    def _move(self, stream: Stream) -> None:
        with contextlib.suppress(BlockingIOError):
            if self._plan.download:
                stream.arrived_b += stream.link.recv_into(stream.block)
            else:
                rest = memoryview(stream.block)[stream.sent_b % len(stream.block) :]
                stream.sent_b += stream.link.send(rest)

    def _end(self) -> None:
        """Tell the servers to stop, and wait until they have.

        A server first finishes the block that it is at, so we read on, or write to a block's end.
        """
        waiting = {session.control.fileno() for session in self._sessions}
        for session in self._sessions:
            self._poll.register(session.control, select.EPOLLIN | select.EPOLLONESHOT)
            session.end()
        deadline = monotonic() + self._plan.timeout_s
        while waiting:
            if monotonic() > deadline:
                raise OSError("iperf3 did not stop when it was told to")
            for number, _ in self._poll.poll(1):
                waiting.discard(number)
                if number in self._watched and not self._move_on(self._watched[number]):
                    self._poll.unregister(number)

    def _move_on(self, stream: Stream) -> bool:
        """Read or write a stream after the load's end, and return whether it may need more."""
        if not self._plan.download and not stream.sent_b % len(stream.block):
            return False
        try:
            self._move(stream)
        except ConnectionError:  # Its server has stopped.
            return False
        return True

    def _counts(self) -> "dict[str, Counter[int]]":
        names = ("sent_by_size", "arrived_by_size", "arrived_by_tunnel")
        counts: dict[str, Counter[int]] = {name: Counter() for name in names}
        for stream in self._streams():
            counts["sent_by_size"][len(stream.block)] += stream.sent_b
            counts["arrived_by_size"][len(stream.block)] += stream.arrived_b
            counts["arrived_by_tunnel"][stream.tunnel] += stream.arrived_b
        return counts


def main(path: str) -> None:
    plan = Plan(**json.loads(Path(path).read_text()))
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    try:
        parts = pacing.run_senders(lambda index: Sender(plan, index), plan.processes)
    except OSError as error:
        parts = [error]
    for part in parts:
        if isinstance(part, OSError):
            sys.exit(f"the flow failed: {part}")
    report = {"address": plan.address, "processes": plan.processes, **parts[0]}
    for part in parts[1:]:
        for name, value in part.items():
            if isinstance(value, Counter):
                report[name].update(value)
            else:
                report[name] = max(report[name], value)
    sys.stdout.write(json.dumps(report) + "\n")


if __name__ == "__main__":
    main(sys.argv[1])
