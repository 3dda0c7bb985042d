"""A RADIUS load generator that verifies every reply. It prints its result as one JSON object.

This file is copied to the client and run there: it needs Linux, Python 3.6 and nothing else.

With --rate the load is an open loop: request i is due at i / rate whatever the server does, and is
timed from then, so a slow server cannot hide by slowing the sender. Without it, the requests are a
batch with at most --window of them unanswered, which --duration may end before --count is reached.
Nothing is ever sent twice.
"""

import argparse
import errno
import json
import math
import os
import select
import socket
import struct
import sys
from array import array
from collections import Counter
from hashlib import md5
from pathlib import Path
from time import monotonic, process_time
from typing import Any, NamedTuple, Sequence

if __name__ == "__main__":
    sys.path.insert(0, str(Path(__file__).resolve().parents[3]))

from experiments.tools.load_generator import pacing

ACCESS_ACCEPT, ACCESS_REJECT, ACCESS_CHALLENGE = 2, 3, 11
USER_NAME, USER_PASSWORD, NAS_IDENTIFIER, MESSAGE_AUTHENTICATOR = 1, 2, 32, 80
IDENTIFIERS = 256
SO_MEMINFO = 55
MIN_PORTS, MAX_PORTS = 8, 900
#: A default receive buffer holds this many requests, even at 2 KiB of kernel memory each.
SAFE_BURST = 64
#: While it catches up, the sender stops this often to read replies.
SENDS_PER_TURN = 8
#: A batch's first requests are made before the clock starts, so that it times the server.
PREPARED = 10_000
#: A load of unknown length draws its nonces for this many requests at a time.
NONCES_PER_DRAW = 1024
COUNTS = (
    "sent",
    "unsent",
    "accepted",
    "rejected",
    "unverified",  # Datagrams that answer no request of ours under the secret.
    "stale",  # True replies that came twice, or after the time-out.
    "drops",  # Replies that found one of our own sockets full.
    "bunched",  # Requests that left while more than SAFE_BURST were overdue.
    "awaited",  # Requests that were unanswered at a moment when we had nothing else to do.
)


class Codec:
    """Builds Access-Requests (RFC 2865) with a Message-Authenticator (RFC 3579); verifies replies."""

    def __init__(self, secret: bytes, user: bytes, password: bytes) -> None:
        self.secret = secret
        padded = password + bytes(-len(password) % 16)
        self.blocks = [int.from_bytes(padded[i : i + 16], "big") for i in range(0, len(padded), 16)]
        self.attributes = (
            bytes([USER_NAME, 2 + len(user)])
            + user
            + bytes([NAS_IDENTIFIER, 10])
            + b"nicbench"
            + bytes([USER_PASSWORD, 2 + len(padded)])
        )
        length = 20 + 18 + len(self.attributes) + len(padded)
        self.headers = [struct.pack("!BBH", 1, number, length) for number in range(IDENTIFIERS)]
        # HMAC by its definition, with the keyed states kept: the hmac module takes twice as long.
        key = (md5(secret).digest() if len(secret) > 64 else secret).ljust(64, b"\0")
        self.inner = md5(bytes(byte ^ 0x36 for byte in key))
        self.outer = md5(bytes(byte ^ 0x5C for byte in key))

    def sign(self, message: bytes) -> bytes:
        inner, outer = self.inner.copy(), self.outer.copy()
        inner.update(message)
        outer.update(inner.digest())
        return outer.digest()

    def request(self, identifier: int, authenticator: "bytes | bytearray") -> bytes:
        tail, chained = self.attributes, authenticator
        for block in self.blocks:
            mask = int.from_bytes(md5(self.secret + chained).digest(), "big")
            chained = (block ^ mask).to_bytes(16, "big")
            tail += chained
        head = self.headers[identifier] + authenticator + b"\x50\x12"
        return head + self.sign(head + bytes(16) + tail) + tail

    def answers(self, reply: bytes, authenticator: "bytes | bytearray") -> bool:
        """Return whether someone with the secret wrote `reply` for the request with this nonce."""
        length = reply[2] << 8 | reply[3]
        signed = reply[:4] + authenticator + reply[20:length]
        if len(signed) != length or md5(signed + self.secret).digest() != reply[4:20]:
            return False
        at = 20
        while at + 2 <= length and signed[at + 1] >= 2:
            end = at + signed[at + 1]
            if signed[at] == MESSAGE_AUTHENTICATOR:
                blanked = signed[: at + 2] + bytes(16) + signed[end:]
                if self.sign(blanked) != signed[at + 2 : end]:
                    return False
            at = end
        return at == length and reply[0] in (ACCESS_ACCEPT, ACCESS_REJECT, ACCESS_CHALLENGE)


class SenderReport(NamedTuple):
    """What one process counted and timed."""

    counts: "dict[str, int]"
    errors: "Counter[str]"
    #: From the start of the load until the last request left.
    last_send_s: float
    timings: pacing.Timings


class Sender:
    """Sends one process's share of the load. Request i has port i % ports and the next identifier."""

    def __init__(self, options: argparse.Namespace, codec: Codec, index: int) -> None:
        self.codec = codec
        self.timeout_s: float = options.timeout
        self.duration_s: float = options.duration or math.inf
        self.count, self.offset_s, self.gap_s = pacing.schedule(
            options.count, options.rate, index, options.processes
        )
        self.window = pacing.share_of(options.window, index, options.processes)
        self.safe_delay_s: float = SAFE_BURST / options.rate if options.rate else math.inf
        ports = _ports_needed(*_load(options))
        self.sockets = [_connect(options.host, options.port) for _ in range(ports)]
        self.port_of = {each.fileno(): port for port, each in enumerate(self.sockets)}
        self.poll = select.epoll()
        for descriptor in self.port_of:
            self.poll.register(descriptor, select.EPOLLIN)
        self.nonces = bytearray() if options.duration else bytearray(os.urandom(16 * self.count))
        prepared_count = 0 if self.gap_s or options.duration else min(self.count, PREPARED)
        self.prepared = [self.build(i) for i in range(prepared_count)]
        self.sent_at, self.delays_s, self.latencies_s = array("d"), array("d"), array("d")
        self.settled = bytearray(self.count)
        self.waiting = self.oldest = 0
        self.counts = dict.fromkeys(COUNTS, 0)
        self.errors: Counter[str] = Counter()
        self.last_reply = 0.0

    def build(self, i: int) -> bytes:
        if len(self.nonces) <= 16 * i:
            self.nonces += os.urandom(16 * NONCES_PER_DRAW)
        identifier = i // len(self.sockets) % IDENTIFIERS
        return self.codec.request(identifier, self.nonces[16 * i : 16 * i + 16])

    def run(self, start: float) -> SenderReport:
        """Send all requests, and await their replies or time-outs."""
        cpu_s, sent_at_last_wait = process_time(), 0
        self.last_reply = start
        while len(self.sent_at) < self.count or self.waiting:
            now = monotonic()
            if now - start > self.duration_s and self.sent_at:
                self.count = len(self.sent_at)
            for _ in range(SENDS_PER_TURN):
                due = self.next_due(start)
                if due > now:
                    break
                self.send(len(self.sent_at), due)
            events = self.poll.poll(0)
            for descriptor, _ in events:
                self.receive(self.port_of[descriptor])
            if events:
                continue
            expiry = self.expire(now)
            if not self.gap_s and self.oldest and now - self.last_reply > self.timeout_s:
                break  # A silent server would cost a batch one time-out per window.
            pause_s = min(self.next_due(start), expiry) - monotonic()
            if 0 < pause_s < math.inf:
                self.counts["awaited"] += min(self.waiting, len(self.sent_at) - sent_at_last_wait)
                sent_at_last_wait = len(self.sent_at)
                # epoll's own time-out counts whole milliseconds.
                select.select([self.poll], [], [], pause_s)
        return self.report(start, process_time() - cpu_s)

    def next_due(self, start: float) -> float:
        """Return when the next request is due, which is never while a batch's window is full."""
        i = len(self.sent_at)
        if i == self.count or (not self.gap_s and self.waiting >= self.window):
            return math.inf
        return start + self.offset_s + i * self.gap_s

    def expire(self, now: float) -> float:
        """Give up on the requests that have timed out. Return when the next one will."""
        while self.oldest < len(self.sent_at):
            expiry = self.sent_at[self.oldest] + self.timeout_s
            if expiry > now and not self.settled[self.oldest]:
                return expiry
            self.settle(self.oldest)
            self.oldest += 1
        return math.inf

    def send(self, i: int, due: float) -> None:
        packet = self.prepared[i] if i < len(self.prepared) else self.build(i)
        now = monotonic()
        self.sent_at.append(now)
        self.delays_s.append(now - due if self.gap_s else 0.0)
        # The first try may only collect the ICMP error of an earlier request.
        for _ in range(2):
            try:
                self.sockets[i % len(self.sockets)].send(packet)
            except OSError as error:
                self.count_error(error)
            else:
                self.waiting += 1
                return
        self.counts["unsent"] += 1
        self.settled[i] = True

    def receive(self, port: int) -> None:
        try:
            reply = self.sockets[port].recv(4096)
        except BlockingIOError:
            return
        except OSError as error:
            self.count_error(error)
            return
        now = monotonic()
        i = self.match(port, reply)
        if i is None:
            self.counts["unverified"] += 1
        elif self.settled[i] or now - self.sent_at[i] > self.timeout_s:
            self.counts["stale"] += 1
        else:
            self.settle(i)
            self.last_reply = now
            if reply[0] == ACCESS_ACCEPT:
                self.latencies_s.append(now - self.sent_at[i] + self.delays_s[i])
            else:
                self.counts["rejected"] += 1

    def match(self, port: int, reply: bytes) -> "int | None":
        """Return the request that `reply` answers. It may be an earlier user of its identifier."""
        if len(reply) < 20:
            return None
        slot, slots = reply[1] * len(self.sockets) + port, IDENTIFIERS * len(self.sockets)
        for i in reversed(range(slot, len(self.sent_at), slots)):
            if self.codec.answers(reply, self.nonces[16 * i : 16 * i + 16]):
                return i
        return None

    def settle(self, i: int) -> None:
        if not self.settled[i]:
            self.settled[i] = True
            self.waiting -= 1

    def count_error(self, error: OSError) -> None:
        self.errors[errno.errorcode.get(error.errno or 0, "unknown")] += 1

    def report(self, start: float, cpu_s: float) -> SenderReport:
        busy = cpu_s / max(monotonic() - start, 1e-9)
        self.counts.update(
            sent=len(self.sent_at) - self.counts["unsent"],
            accepted=len(self.latencies_s),
            bunched=sum(delay_s > self.safe_delay_s for delay_s in self.delays_s),
            drops=sum(_drops(each) for each in self.sockets),
        )
        delays_s = self.delays_s if self.gap_s else ()
        timings = pacing.Timings(self.latencies_s, delays_s, self.last_reply - start, busy)
        return SenderReport(self.counts, self.errors, self.sent_at[-1] - start, timings)


def _load(options: argparse.Namespace) -> "tuple[int, float | None, int, float, int]":
    return options.count, options.rate, options.window, options.timeout, options.processes


def _ports_needed(
    count: int, rate: "float | None", window: int, timeout_s: float, processes: int
) -> int:
    """Return enough ports per process that no identifier is reused while its reply may come."""
    unanswered = rate * timeout_s * 1.25 if rate else window * 8
    return max(MIN_PORTS, math.ceil(min(unanswered, count) / processes / IDENTIFIERS))


def check(count: int, rate: "float | None", window: int, timeout_s: float, processes: int) -> None:
    """Raise ValueError for a load that cannot be sent."""
    for name, value, low, high in (
        ("processes", processes, 1, 64),
        ("the number of requests", count, processes, pacing.MAX_COUNT),
        ("window", window, processes, 4096),
        ("rate", rate, 1, 1_000_000),
        ("timeout", timeout_s, 0.001, 60),
    ):
        if value is not None and not low <= value <= high:
            raise ValueError(f"{name} must be from {low:,} to {high:,}, not {value:,}")
    if _ports_needed(count, rate, window, timeout_s, processes) > MAX_PORTS:
        raise ValueError(f"this needs over {MAX_PORTS} ports: add processes or cut the timeout")


def _connect(host: str, port: int) -> socket.socket:
    family, kind, _, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_DGRAM)[0]
    connection = socket.socket(family, kind)
    connection.connect(address)
    connection.setblocking(False)
    return connection


def _drops(connection: socket.socket) -> int:
    """Return how many datagrams the kernel has dropped because the socket was full."""
    return int(struct.unpack("9I", connection.getsockopt(socket.SOL_SOCKET, SO_MEMINFO, 36))[8])


def generate(options: argparse.Namespace, codec: Codec) -> "dict[str, Any]":
    """Send the load, and return the report."""
    senders = pacing.run_senders(lambda index: Sender(options, codec, index), options.processes)
    report = {
        "count": options.count,
        "rate": options.rate,
        "processes": options.processes,
        "window": None if options.rate else options.window,
        "timeout_s": options.timeout,
    }
    for name in COUNTS:
        report[name] = sum(sender.counts[name] for sender in senders)
    if options.duration:
        report["count"] = report["sent"] + report["unsent"]
    report["lost"] = report["sent"] - report["accepted"] - report["rejected"]
    report["errors"] = dict(sum((sender.errors for sender in senders), Counter()))
    report["last_send_s"] = max(sender.last_send_s for sender in senders)
    report.update(pacing.summary([sender.timings for sender in senders], ranks=(50, 95, 99)))
    return report


def read_credentials(path: Path) -> Codec:
    """Return the codec for a file's login. No error quotes it, as errors go into the records."""
    limits = {"secret": 8192, "user": 253, "password": 128}
    try:
        with path.open("rb") as file:
            content = json.loads(file.read(100_000))
        values = {name: content[name].encode() for name in limits}
    except (ValueError, KeyError, TypeError, AttributeError):
        raise ValueError(f"{path} must be JSON with the strings {', '.join(limits)}") from None
    for name, limit in limits.items():
        if not 1 <= len(values[name]) <= limit:
            raise ValueError(f"{path}: the {name} must have 1 to {limit} bytes")
    return Codec(**values)


def parse(arguments: "Sequence[str] | None") -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("host", help="the server's IPv4 or IPv6 address, or its name")
    add("port", type=int)
    add("--credentials", type=Path, required=True, help="a JSON file: secret, user, password")
    add("--count", type=int, required=True, help="requests in all")
    add("--rate", type=float, help="requests a second; without it they are a batch")
    add("--window", type=int, default=SAFE_BURST, help="a batch's unanswered requests (64)")
    add("--duration", type=float, help="seconds after which no more requests are sent")
    add("--timeout", type=float, default=1.0, help="seconds until a request is lost (1)")
    add("--processes", type=int, default=1, help="processes that share the load (1)")
    options = parser.parse_args(arguments)
    if not 0 < options.port < 65536:
        parser.error(f"{options.port} is not a port")
    try:
        check(*_load(options))
    except ValueError as error:
        parser.error(str(error))
    return options


def main(arguments: "Sequence[str] | None" = None) -> None:
    options = parse(arguments)
    try:
        report = generate(options, read_credentials(options.credentials))
    except (OSError, ValueError, EOFError) as error:
        cause = str(error) or "one of the processes died"
        sys.exit(f"cannot send to {options.host} port {options.port}: {cause}")
    print(json.dumps(report))


if __name__ == "__main__":
    main()
