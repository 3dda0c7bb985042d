"""The client's side of iperf3's protocol, which is the same from version 3.1 on.

This file is copied to the client with the generator: it needs Linux, Python 3.6 and nothing else.
"""

import fcntl
import json
import math
import os
import socket
import struct
import termios
from typing import Any, NamedTuple

# The states that the two ends tell each other, each in one byte (iperf_api.h).
_TEST_START, _TEST_RUNNING, _TEST_END = 1, 2, 4
_PARAM_EXCHANGE, _CREATE_STREAMS, _EXCHANGE_RESULTS, _DISPLAY_RESULTS, _DONE = 9, 10, 13, 14, 16
#: Opens a stream of datagrams. Any four bytes do.
_GREETING = b"9876"
_LENGTH = struct.Struct("!I")
#: Python 3.6 has this option's name only in some builds.
_TCP_NOTSENT_LOWAT = 25
#: A stream holds so many blocks that it has not sent yet. More would only delay the test's end.
_UNSENT_BLOCKS = 4
_NO_RESULTS = {
    **dict.fromkeys(("cpu_util_total", "cpu_util_user", "cpu_util_system"), 0),
    **{"sender_has_retransmits": 0, "streams": []},
}


class Plan(NamedTuple):
    """One client's part of a flow."""

    address: str
    protocol: str
    download: bool
    duration_s: float
    #: The sizes that each stream's tunnel is sent, in turn. TCP has one, which is that of a write.
    sizes: "list[int]"
    #: Datagrams a second for each tunnel's stream, or 0 for as many as can be sent.
    rate: float
    #: TCP's largest segment and UDP's buffers in bytes, or 0 for the system's.
    segment_b: int
    buffer_b: int
    #: How long the last datagrams get to arrive, and how long a server may take to answer.
    pause_s: float
    timeout_s: float
    processes: int
    #: Each has `ports`, one for each distinct size, and `sources`: a tunnel's number and address
    #: for each stream.
    groups: "list[dict[str, Any]]"


class Stream:
    """One socket, which sends through one tunnel, and its counts."""

    def __init__(self, tunnel: int, link: socket.socket, block: bytearray) -> None:
        self.tunnel, self.link, self.block = tunnel, link, block
        self.datagrams = self.sent_b = self.arrived_b = 0

    def acknowledged_b(self) -> int:
        """Return how many of the bytes written to TCP have reached the far end."""
        (waiting,) = struct.unpack("i", fcntl.ioctl(self.link, termios.TIOCOUTQ, bytes(4)))
        return max(0, self.sent_b - int(waiting))


class Session:
    """One test with one server, from its parameters to its results."""

    def __init__(self, plan: Plan, port: int, size: int, sources: "list[tuple[int, str]]") -> None:
        self.size = size
        self.streams: list[Stream] = []
        self._plan, self._port, self._sources = plan, port, sources
        self._block = bytearray(os.urandom(size))
        self._cookie = os.urandom(18).hex().encode() + b"\0"
        self.control = self._connect(socket.SOCK_STREAM, sources[0][1])
        self.control.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.control.sendall(self._cookie)
        self.expect(_PARAM_EXCHANGE)
        self._send_json(self._parameters())
        self.expect(_CREATE_STREAMS)
        for _ in sources[1:]:
            self._open_stream()
        if not plan.download:
            self.start()

    def _parameters(self) -> "dict[str, Any]":
        plan = self._plan
        given = {
            plan.protocol: True,
            # We end the test. The server's own limit only has to outlast the other tests' set-up.
            "time": math.ceil(plan.duration_s + plan.timeout_s),
            "parallel": len(self._sources),
            "len": self.size,
            "reverse": plan.download,
            "bandwidth": math.ceil(8 * self.size * plan.rate) if plan.download else 0,
            "MSS": plan.segment_b,
            "window": plan.buffer_b,
        }
        # The server takes the presence of some keys for true.
        return {key: value for key, value in given.items() if value}

    def start(self) -> None:
        """Open the last stream, upon which a server that sends begins."""
        self._open_stream()
        self.expect(_TEST_START)
        self.expect(_TEST_RUNNING)
        blocks = self._plan.protocol == "udp" and not self._plan.download
        for stream in self.streams:
            stream.link.setblocking(blocks)

    def _open_stream(self) -> None:
        tunnel, source = self._sources[len(self.streams)]
        if self._plan.protocol == "udp":
            link = self._connect(socket.SOCK_DGRAM, source)
            link.send(_GREETING)
            link.recv(len(_GREETING))
        else:
            link = self._connect(socket.SOCK_STREAM, source)
            # What is still unsent at the end is dropped, and does not run into the next trial.
            link.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            link.setsockopt(socket.IPPROTO_TCP, _TCP_NOTSENT_LOWAT, _UNSENT_BLOCKS * self.size)
            link.sendall(self._cookie)
        self.streams.append(Stream(tunnel, link, self._block))

    def _connect(self, kind: int, source: str) -> socket.socket:
        plan = self._plan
        link = socket.socket(socket.AF_INET6 if ":" in plan.address else socket.AF_INET, kind)
        link.settimeout(plan.timeout_s)
        if kind == socket.SOCK_STREAM and plan.segment_b:
            link.setsockopt(socket.IPPROTO_TCP, socket.TCP_MAXSEG, plan.segment_b)
        if kind == socket.SOCK_DGRAM and plan.buffer_b:
            link.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, plan.buffer_b)
        link.bind((source, 0))
        try:
            link.connect((plan.address, self._port))
        except OSError as error:
            raise OSError(f"cannot reach port {self._port} from {source}: {error}") from None
        return link

    def end(self) -> None:
        """Tell the server to stop. It answers once it has stopped counting."""
        self.control.sendall(bytes([_TEST_END]))

    def collect(self) -> None:
        """Take the server's count of each stream, and let it go."""
        self.expect(_EXCHANGE_RESULTS)
        self._send_json(_NO_RESULTS)
        (length,) = _LENGTH.unpack(self._receive(_LENGTH.size))
        results = json.loads(self._receive(length).decode())["streams"]
        if len(results) != len(self.streams):
            raise OSError(f"iperf3 counted {len(results)} streams of {len(self.streams)}")
        for index, result in enumerate(sorted(results, key=lambda each: each["id"])):
            counter = "sent_b" if self._plan.download else "arrived_b"
            setattr(self.streams[index], counter, int(result["bytes"]))
        self.expect(_DISPLAY_RESULTS)
        self.control.sendall(bytes([_DONE]))

    def expect(self, state: int) -> None:
        (said,) = struct.unpack("b", self._receive(1))
        if said != state:
            raise OSError(f"iperf3 on port {self._port} is in state {said}, not {state}")

    def _send_json(self, content: object) -> None:
        text = json.dumps(content).encode()
        self.control.sendall(_LENGTH.pack(len(text)) + text)

    def _receive(self, length: int) -> bytes:
        received = b""
        while len(received) < length:
            part = self.control.recv(length - len(received))
            if not part:
                raise OSError(f"iperf3 on port {self._port} closed the connection")
            received += part
        return received
