"""An open loop of TLS handshakes. It prints its result as one JSON object.

This file is copied to the client and run there: it needs Linux, Python 3.6 and nothing else.

Connection i is due at i / rate whatever the server does. It is timed from then until it has had
its page, so neither a slow handshake nor a late start can hide. A set share of the connections
resume the session of one that was made before the load.
h2load can open connections at a rate too, but its log times only the requests on them.
"""

# ruff: noqa: UP037

import argparse
import errno
import itertools
import json
import os
import resource
import select
import socket
import ssl
import sys
from collections import Counter, OrderedDict
from collections.abc import Iterator
from pathlib import Path
from time import monotonic, process_time
from typing import Any

if __name__ == "__main__":
    sys.path.insert(0, str(Path(__file__).resolve().parents[3]))

from experiments.tools.load_generator import pacing

#: While it catches up, a process stops this often to serve the connections that it has.
STARTS_PER_TURN = 4
#: These errors say that the client ran out of something, and nothing about the server.
CLIENT_FULL = (errno.EADDRNOTAVAIL, errno.EAGAIN, errno.ENOBUFS, errno.ENOMEM)
#: These say that the connection has ended, so the reply so far is all that there is.
CUT_OFF = (ssl.SSLZeroReturnError, ConnectionResetError, BrokenPipeError, TimeoutError)
#: The most bytes that are taken from a socket at once, and the most that one TLS record holds.
RECEIVE_B, RECORD_B = 2**16, 2**14
OUTCOMES = (
    "served",
    "late",  # Not served within the time-out.
    "dropped",  # Reset or closed by the server, as a full one does.
    "unsent",  # Never opened, since the client could not.
)


class Connection:
    """One connection: TCP's handshake, TLS's, a request, and the reply up to the server's close.

    TLS works on buffers in memory. On the socket itself, OpenSSL would make two system calls for
    each record, and would refuse to resume a session again once one of its connections was cut off.
    """

    def __init__(
        self,
        link: socket.socket,
        context: ssl.SSLContext,
        session: "ssl.SSLSession | None",
        options: argparse.Namespace,
    ) -> None:
        self.link, self.size = link, options.size
        self.incoming, self.outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
        self.tls = context.wrap_bio(self.incoming, self.outgoing, session=session)
        self.request = f"GET {options.path} HTTP/1.0\r\n\r\n".encode()
        #: What is still to be sent. Each entry leaves by itself, as it would from any client.
        self.unsent: "list[bytes]" = []
        #: The start of the reply, which holds its headers, and the length of all of it.
        self.reply, self.reply_b = b"", 0
        #: The event that the connection waits for, or 0 before it has begun.
        self.awaited = 0

    def advance(self) -> "int | str":
        """Go on as far as possible. Return the event to wait for, or else the outcome."""
        try:
            if self.awaited == select.EPOLLIN:
                received = self.link.recv(RECEIVE_B)
                if not received:
                    return self.outcome()
                self.incoming.write(received)
            if self.awaited != select.EPOLLOUT and not self.run_tls():
                return self.outcome()
            while self.unsent:
                self.unsent[0] = self.unsent[0][self.link.send(self.unsent[0]) :]
                if not self.unsent[0]:
                    del self.unsent[0]
        except BlockingIOError:
            pass
        except CUT_OFF:
            return self.outcome()
        except OSError as error:
            return str(error)
        return select.EPOLLOUT if self.unsent else select.EPOLLIN

    def run_tls(self) -> bool:
        """Let TLS work through what has arrived. Return False once the server has closed it."""
        try:
            if self.request:
                self.tls.do_handshake()
                self.queue_output()
                self.tls.write(self.request)
                self.request = b""
            while self.incoming.pending:
                part = self.tls.read(RECORD_B)
                if not part:
                    return False
                self.reply_b += len(part)
                if len(self.reply) < RECORD_B:
                    self.reply += part
        except ssl.SSLWantReadError:
            pass
        self.queue_output()
        return True

    def queue_output(self) -> None:
        if self.outgoing.pending:
            self.unsent.append(self.outgoing.read())

    def outcome(self) -> str:
        """Return one of OUTCOMES for the reply so far, or an error in words."""
        head, separator, _ = self.reply.partition(b"\r\n\r\n")
        if not separator:
            return "dropped"
        if head.split()[1:2] != [b"200"]:
            return "the reply was " + head.splitlines()[0][:60].decode("ascii", "replace")
        page_b = self.reply_b - len(head) - len(separator)
        return "served" if page_b == self.size else f"a page had {page_b} bytes, not {self.size}"


class Sender:
    """Sends one process's share of the load."""

    def __init__(
        self,
        options: argparse.Namespace,
        context: ssl.SSLContext,
        schedule: pacing.Schedule,
        timeout_s: float,
        sessions: "Iterator[ssl.SSLSession | None]",
    ) -> None:
        """`sessions` gives, for each connection in turn, the session that it is to resume, if any."""
        self.options, self.schedule, self.timeout_s = options, schedule, timeout_s
        self.context, self.sessions = context, sessions
        self.last_served: "Connection | None" = None
        self.poll = select.epoll()
        #: By descriptor, oldest first: when it was due, and the connection.
        self.open: "OrderedDict[int, tuple[float, Connection]]" = OrderedDict()
        self.outcomes: "Counter[str]" = Counter()
        self.latencies_s: "list[float]" = []
        self.delays_s: "list[float]" = []
        self.last_reply = 0.0

    def run(self, start: float) -> "tuple[Counter[str], pacing.Timings]":
        """Send all connections and await their ends. Return their outcomes and their times."""
        count, offset_s, gap_s = self.schedule
        first_due, timeout_s, cpu_s = start + offset_s, self.timeout_s, process_time()
        begun = 0
        while begun < count or self.open:
            for _ in range(STARTS_PER_TURN):
                due, now = first_due + begun * gap_s, monotonic()
                if begun == count or due > now:
                    break
                begun += 1
                self.delays_s.append(now - due)
                session = next(self.sessions)
                if now - due < timeout_s:
                    self.connect(due, session)
                else:
                    self.outcomes["unsent"] += 1
            wake_times = [first_due + begun * gap_s] if begun < count else []
            while self.open:
                oldest, (due, _) = next(iter(self.open.items()))
                if due + timeout_s > monotonic():
                    wake_times.append(due + timeout_s)
                    break
                self.end(oldest, "late")
            # epoll's own time-out is in whole milliseconds, which every latency would include.
            select.select([self.poll], [], [], max(0, min(wake_times, default=0) - monotonic()))
            for descriptor, _ in self.poll.poll(0, 4 * STARTS_PER_TURN):
                self.advance(descriptor)
        # Over the time of the load, since it may idle long after while it awaits lost replies.
        busy = (process_time() - cpu_s) / (self.options.count / self.options.rate)
        last_reply_s = max(0, self.last_reply - start)
        return self.outcomes, pacing.Timings(self.latencies_s, self.delays_s, last_reply_s, busy)

    def connect(self, due: float, session: "ssl.SSLSession | None") -> None:
        host, port = self.options.host, self.options.port
        try:
            plain = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET)
        except OSError:
            self.outcomes["unsent"] += 1
            return
        plain.setblocking(False)
        plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.open[plain.fileno()] = (due, Connection(plain, self.context, session, self.options))
        code = plain.connect_ex((host, port))
        if code in (0, errno.EINPROGRESS):
            # The ClientHello is made at once. Over a short path it can leave at once too.
            self.advance(plain.fileno())
        else:
            self.end(plain.fileno(), "unsent" if code in CLIENT_FULL else os.strerror(code))

    def advance(self, descriptor: int) -> None:
        connection = self.open[descriptor][1]
        state = connection.advance()
        if isinstance(state, str):
            self.end(descriptor, state)
        elif state != connection.awaited:
            watch = self.poll.modify if connection.awaited else self.poll.register
            watch(descriptor, state)
            connection.awaited = state

    def end(self, descriptor: int, outcome: str) -> None:
        due, connection = self.open.pop(descriptor)
        if outcome == "served":
            self.last_reply, self.last_served = monotonic(), connection
            self.latencies_s.append(self.last_reply - due)
        self.outcomes[outcome] += 1
        connection.link.close()


def sessions_in_turn(
    session: "ssl.SSLSession | None", resumed_percent: int, index: int
) -> "Iterator[ssl.SSLSession | None]":
    """Yield the session for so many of every 100 connections, evenly spread, and None for the others.

    Each process starts at another place, so that their full handshakes do not come in bursts.
    """
    for number in itertools.count():
        place = (number * resumed_percent + 61 * index) % 100
        yield session if place + resumed_percent >= 100 else None


def generate(options: argparse.Namespace) -> "dict[str, Any]":
    """Send the load, and return the report."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    context.verify_mode = ssl.CERT_NONE
    context.set_ciphers(options.ciphers)
    # One connection alone first, which tells a server that is overloaded from one that is absent.
    lone = Sender(options, context, pacing.Schedule(1), options.first_timeout, iter([None]))
    (first,), _ = lone.run(monotonic())
    if not lone.last_served:
        return {"first": first}
    session = lone.last_served.tls.session if options.resumed_percent else None

    def make_sender(index: int) -> Sender:
        schedule = pacing.schedule(options.count, options.rate, index, options.processes)
        sessions = sessions_in_turn(session, options.resumed_percent, index)
        return Sender(options, context, schedule, options.timeout, sessions)

    results = pacing.run_senders(make_sender, options.processes)
    outcomes: "Counter[str]" = sum((counts for counts, _ in results), Counter())
    report = {
        "first": first,
        "rate": options.rate,
        "count": options.count,
        "processes": options.processes,
    }
    for name in OUTCOMES:
        report[name] = outcomes.pop(name, 0)
    report["errors"] = outcomes
    report.update(pacing.summary([timings for _, timings in results], ranks=(50, 99)))
    return report


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("host")
    parser.add_argument("port", type=int)
    parser.add_argument("path")
    parser.add_argument("--size", type=int, required=True, help="the page's bytes")
    parser.add_argument("--rate", type=float, required=True, help="connections a second")
    parser.add_argument("--count", type=int, required=True)
    parser.add_argument("--timeout", type=float, default=1, help="seconds until one is lost")
    parser.add_argument("--first-timeout", type=float, default=10)
    parser.add_argument("--ciphers", default="DEFAULT", help="for TLS 1.2")
    parser.add_argument("--resumed-percent", type=int, choices=range(101), default=0, metavar="N")
    parser.add_argument("--processes", type=int, default=1)
    options = parser.parse_args()
    if not 0 < options.count <= pacing.MAX_COUNT:
        parser.error(f"--count must be from 1 to {pacing.MAX_COUNT}")
    if not min(options.rate, options.timeout, options.processes) > 0:
        parser.error("--rate, --timeout and --processes must be above 0")
    max_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (max_files, max_files))
    json.dump(generate(options), sys.stdout)


if __name__ == "__main__":
    main()
