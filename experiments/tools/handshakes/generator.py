"""An open loop of full TLS handshakes. It prints its result as one JSON object.

This file is copied to the client and run there: it needs Linux, Python 3.6 and nothing else.

Connection i is due at i / rate whatever the server does. It is timed from then until it has had
its page, so neither a slow handshake nor a late start can hide. No session is ever offered.
h2load can open connections at a rate too, but its log times only the requests on them.
"""

# ruff: noqa: UP037

import argparse
import errno
import gc
import json
import math
import multiprocessing
import os
import resource
import select
import socket
import ssl
import sys
from collections import Counter, OrderedDict
from time import monotonic, process_time
from typing import Any, Dict, List, Optional, Tuple, Union

MAX_COUNT = 5_000_000
#: While it catches up, a process stops this often to serve the connections that it has.
STARTS_PER_TURN = 4
#: Time for the processes to get their orders before the first connection is due.
LEAD_S = 0.05
#: These errors say that the client ran out of something, and nothing about the server.
CLIENT_FULL = (errno.EADDRNOTAVAIL, errno.EAGAIN, errno.ENOBUFS, errno.ENOMEM)
CUT_OFF = (
    *(ssl.SSLEOFError, ssl.SSLSyscallError, ssl.SSLZeroReturnError),
    *(ConnectionResetError, BrokenPipeError, TimeoutError),
)
COUNTS = (
    "served",
    "late",  # Not served within the time-out.
    "dropped",  # Reset or closed by the server, as a full one does.
    "unsent",  # Never opened, since the client could not.
)


class Exchange:
    """One connection: TCP's handshake, TLS's, a request, and the reply up to the server's close."""

    def __init__(
        self, link: socket.socket, context: ssl.SSLContext, options: argparse.Namespace
    ) -> None:
        self.link, self.context, self.size = link, context, options.size
        self.request = f"GET {options.path} HTTP/1.0\r\n\r\n".encode()
        self.reply = b""

    def advance(self) -> Union[int, str]:
        """The event to wait for, or how it ended: one of COUNTS, or an error in words."""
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
        return verdict(self.reply, self.size)


def verdict(reply: bytes, size: int) -> str:
    head, whole, body = reply.partition(b"\r\n\r\n")
    if not whole:
        return "dropped"
    if head.split()[1:2] != [b"200"]:
        return "the reply was " + head.splitlines()[0][:60].decode("ascii", "replace")
    return "served" if len(body) == size else f"a page had {len(body)} bytes, not {size}"


class Sender:
    """One process's share of the load."""

    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        self.context.check_hostname = False
        self.context.verify_mode = ssl.CERT_NONE
        self.context.set_ciphers(options.ciphers)
        self.poll = select.epoll()
        #: By descriptor, oldest first: when it was due, and its exchange.
        self.open: "OrderedDict[int, Tuple[float, Exchange]]" = OrderedDict()
        self.ends: "Counter[str]" = Counter()
        self.latencies_s: List[float] = []
        self.delays_s: List[float] = []
        self.last_s = 0.0

    def run(self, first_s: float, gap_s: float, count: int, timeout_s: float) -> None:
        begun = 0
        while begun < count or self.open:
            for _ in range(STARTS_PER_TURN):
                due_s, now_s = first_s + begun * gap_s, monotonic()
                if begun == count or due_s > now_s:
                    break
                begun += 1
                self.delays_s.append(now_s - due_s)
                if now_s - due_s < timeout_s:
                    self.connect(due_s)
                else:
                    self.ends["unsent"] += 1
            wakes = [first_s + begun * gap_s] if begun < count else []
            while self.open:
                oldest, (due_s, _) = next(iter(self.open.items()))
                if due_s + timeout_s > monotonic():
                    wakes.append(due_s + timeout_s)
                    break
                self.end(oldest, "late")
            # epoll's own time-out is in whole milliseconds, which every latency would include.
            select.select([self.poll], [], [], max(0, min(wakes, default=0) - monotonic()))
            for descriptor, _ in self.poll.poll(0, 4 * STARTS_PER_TURN):
                self.advance(descriptor)

    def connect(self, due_s: float) -> None:
        host, port = self.options.host, self.options.port
        try:
            plain = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET)
        except OSError:
            self.ends["unsent"] += 1
            return
        plain.setblocking(False)
        plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.open[plain.fileno()] = (due_s, Exchange(plain, self.context, self.options))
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

    def end(self, descriptor: int, how: str) -> None:
        due_s, exchange = self.open.pop(descriptor)
        if how == "served":
            self.last_s = monotonic()
            self.latencies_s.append(self.last_s - due_s)
        self.ends[how] += 1
        exchange.link.close()


def share(order: Tuple[argparse.Namespace, int, float]) -> Dict[str, Any]:
    options, index, start_s = order
    sender, cpu_s = Sender(options), process_time()
    count = len(range(index, options.count, options.processes))
    gap_s = options.processes / options.rate
    gc.disable()
    sender.run(start_s + index / options.rate, gap_s, count, options.timeout)
    return {
        "ends": sender.ends,
        "latencies_s": sender.latencies_s,
        "delays_s": sender.delays_s,
        "last_reply_s": max(0, sender.last_s - start_s),
        # Over the time of the load, since it may idle long after while it awaits lost replies.
        "busy": (process_time() - cpu_s) / (options.count / options.rate),
    }


def spread(times_s: List[float]) -> Optional[Dict[str, float]]:
    if not times_s:
        return None
    times_s.sort()
    ranks = {"p50": 0.5, "p99": 0.99, "max": 1}
    found = {name: times_s[math.ceil(rank * len(times_s)) - 1] for name, rank in ranks.items()}
    return {"mean": sum(times_s) / len(times_s), **found}


def load(options: argparse.Namespace) -> Dict[str, Any]:
    # One connection alone first, which tells a server that is overloaded from one that is absent.
    alone = Sender(options)
    alone.run(monotonic(), 0, 1, options.first_timeout)
    (first,) = alone.ends
    if first != "served":
        return {"first": first}
    with multiprocessing.get_context("fork").Pool(options.processes) as pool:
        start_s = monotonic() + LEAD_S
        orders = [(options, index, start_s) for index in range(options.processes)]
        shares = pool.map(share, orders, chunksize=1)
    ends: Counter[str] = sum((each["ends"] for each in shares), Counter())
    return {
        "first": first,
        "rate": options.rate,
        "count": options.count,
        "processes": options.processes,
        **{name: ends.pop(name, 0) for name in COUNTS},
        "errors": ends,
        "latency_s": spread([time for each in shares for time in each["latencies_s"]]),
        "send_delay_s": spread([time for each in shares for time in each["delays_s"]]),
        **{name: max(each[name] for each in shares) for name in ("last_reply_s", "busy")},
    }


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
    if not 0 < options.count <= MAX_COUNT:
        parser.error(f"--count must be from 1 to {MAX_COUNT}")
    if not min(options.rate, options.timeout, options.processes) > 0:
        parser.error("--rate, --timeout and --processes must be above 0")
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    json.dump(load(options), sys.stdout)


if __name__ == "__main__":
    main()
