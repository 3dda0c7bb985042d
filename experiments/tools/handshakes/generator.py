"""An open loop of full TLS handshakes. It prints its result as one JSON object.

This file is copied to the client and run there: it needs Linux, Python 3.6 and nothing else.

Connection i is due at i / rate whatever the server does. It is timed from then until it has had
its page, so neither a slow handshake nor a late start can hide. No session is ever offered.
h2load can open connections at a rate too, but its log times only the requests on them.
"""

# ruff: noqa: UP037

import argparse
import errno
import json
import os
import resource
import select
import socket
import ssl
import sys
from collections import Counter, OrderedDict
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
CUT_OFF = (
    ssl.SSLEOFError,
    ssl.SSLSyscallError,
    ssl.SSLZeroReturnError,
    ConnectionResetError,
    BrokenPipeError,
    TimeoutError,
)
OUTCOMES = (
    "served",
    "late",  # Not served within the time-out.
    "dropped",  # Reset or closed by the server, as a full one does.
    "unsent",  # Never opened, since the client could not.
)


class Connection:
    """One connection: TCP's handshake, TLS's, a request, and the reply up to the server's close."""

    def __init__(
        self, link: socket.socket, context: ssl.SSLContext, options: argparse.Namespace
    ) -> None:
        self.link, self.context, self.size = link, context, options.size
        self.request = f"GET {options.path} HTTP/1.0\r\n\r\n".encode()
        self.reply = b""

    def advance(self) -> "int | str":
        """Go on as far as possible. Return the event to wait for, or else the outcome."""
        try:
            if not isinstance(self.link, ssl.SSLSocket):
                code = self.link.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR)
                if code:
                    raise OSError(code, os.strerror(code))
                self.link = self.context.wrap_socket(self.link, do_handshake_on_connect=False)
            if self.request:
                self.link.do_handshake()
                self.request = self.request[self.link.send(self.request) :]
            for part in iter(lambda: self.link.recv(65536), b""):
                self.reply += part
        except ssl.SSLWantReadError:
            return select.EPOLLIN
        except ssl.SSLWantWriteError:
            return select.EPOLLOUT
        except CUT_OFF:
            pass
        except OSError as error:
            # Python 3.6 reports an end in mid-handshake as error 0, and later ones as an SSLError.
            if error.errno not in (0, errno.ENOTCONN) and "UNEXPECTED_EOF" not in str(error):
                return str(error)
        return outcome_of(self.reply, self.size)


def outcome_of(reply: bytes, size: int) -> str:
    """Return one of OUTCOMES for a reply, or an error in words."""
    head, separator, body = reply.partition(b"\r\n\r\n")
    if not separator:
        return "dropped"
    if head.split()[1:2] != [b"200"]:
        return "the reply was " + head.splitlines()[0][:60].decode("ascii", "replace")
    return "served" if len(body) == size else f"a page had {len(body)} bytes, not {size}"


class Sender:
    """Sends one process's share of the load."""

    def __init__(
        self, options: argparse.Namespace, schedule: pacing.Schedule, timeout_s: float
    ) -> None:
        self.options, self.schedule, self.timeout_s = options, schedule, timeout_s
        self.context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        self.context.check_hostname = False
        self.context.verify_mode = ssl.CERT_NONE
        self.context.set_ciphers(options.ciphers)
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
                if now - due < timeout_s:
                    self.connect(due)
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

    def connect(self, due: float) -> None:
        host, port = self.options.host, self.options.port
        try:
            plain = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET)
        except OSError:
            self.outcomes["unsent"] += 1
            return
        plain.setblocking(False)
        plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.open[plain.fileno()] = (due, Connection(plain, self.context, self.options))
        self.poll.register(plain, select.EPOLLOUT)
        code = plain.connect_ex((host, port))
        if code not in (0, errno.EINPROGRESS):
            self.end(plain.fileno(), "unsent" if code in CLIENT_FULL else os.strerror(code))

    def advance(self, descriptor: int) -> None:
        state = self.open[descriptor][1].advance()
        if isinstance(state, str):
            self.end(descriptor, state)
        else:
            self.poll.modify(descriptor, state)

    def end(self, descriptor: int, outcome: str) -> None:
        due, connection = self.open.pop(descriptor)
        if outcome == "served":
            self.last_reply = monotonic()
            self.latencies_s.append(self.last_reply - due)
        self.outcomes[outcome] += 1
        connection.link.close()


def generate(options: argparse.Namespace) -> "dict[str, Any]":
    """Send the load, and return the report."""
    # One connection alone first, which tells a server that is overloaded from one that is absent.
    (first,), _ = Sender(options, pacing.Schedule(1), options.first_timeout).run(monotonic())
    if first != "served":
        return {"first": first}

    def make_sender(index: int) -> Sender:
        schedule = pacing.schedule(options.count, options.rate, index, options.processes)
        return Sender(options, schedule, options.timeout)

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
