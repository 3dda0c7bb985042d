"""Clients that try the hand-over in ways that no tool does. Each fails by an assertion.

python handover_client.py SCENARIO ADDRESS PORT PAGES [NUMBER]
"""

import hmac
import socket
import ssl
import struct
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

SIZES = (1, 3000)
TIMEOUT_S = 60
SCENARIOS = {}


def scenario(function):
    SCENARIOS[function.__name__] = function
    return function


class Site:
    def __init__(self, address, port, pages):
        self.endpoint = address, int(port)
        self.pages = {size: Path(pages, str(size)).read_bytes() for size in SIZES}
        self.context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        self.context.check_hostname = False
        self.context.verify_mode = ssl.CERT_NONE

    def reply(self, size, last=True):
        ending = "close" if last else "keep-alive"
        head = f"HTTP/1.1 200 OK\r\nContent-Length: {size}\r\nConnection: {ending}\r\n\r\n"
        return head.encode() + self.pages[size]


def request(size, last=True):
    return f"GET /{size} HTTP/1.1\r\n{'Connection: close' if last else 'A: b'}\r\n\r\n".encode()


class Connection:
    """A TLS connection that sends only when it is told to, so that a test shapes its segments."""

    def __init__(self, site, port=0):
        self.socket = socket.socket()
        self.socket.settimeout(TIMEOUT_S)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        if port:
            self.socket.bind(("", port))
        self.socket.connect(site.endpoint)
        self.incoming, self.outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
        self.tls = site.context.wrap_bio(self.incoming, self.outgoing)

    def flush(self):
        self.socket.sendall(self.outgoing.read())

    def receive(self):
        got = self.socket.recv(65536)
        assert got, "the server closed the connection without close_notify"
        self.incoming.write(got)
        return got

    def advance(self):
        """Go on with the handshake, and return whether it is done. This sends nothing."""
        try:
            self.tls.do_handshake()
        except ssl.SSLWantReadError:
            return False
        return True

    def shake_hands(self):
        """In TLS 1.3, the client's Finished is still to be sent after this."""
        while not self.advance():
            self.flush()
            self.receive()

    def read_to_end(self):
        text = b""
        while True:
            try:
                if not (part := self.tls.read(65536)):
                    return text
                text += part
            except ssl.SSLWantReadError:
                self.receive()

    def reset(self):
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self.socket.close()


def fetch(site, size, *, together=False, half_close=False, port=0):
    connection = Connection(site, port)
    with connection.socket:
        connection.shake_hands()
        if not together:
            connection.flush()
        connection.tls.write(request(size))
        if half_close:  # The FIN then shares the request's segment.
            connection.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_CORK, 1)
        connection.flush()
        if half_close:
            connection.socket.shutdown(socket.SHUT_WR)
        assert connection.read_to_end() == site.reply(size)
        assert connection.socket.recv(1) == b""


def in_parallel(function, count, at_once):
    with ThreadPoolExecutor(at_once) as pool:
        list(pool.map(function, range(count)))


@scenario
def many(site, count):
    in_parallel(lambda number: fetch(site, SIZES[number % 2]), count, 16)


@scenario
def one_by_one(site, count):
    for _ in range(count):
        fetch(site, 1)


@scenario
def with_finished(site, count):
    for _ in range(count):
        fetch(site, 3000, together=True)


@scenario
def half_closed(site, count):
    for _ in range(count):
        fetch(site, 3000, together=True, half_close=True)


@scenario
def same_port(site, count):
    """The server closes first, so it still has each earlier connection, in TIME_WAIT."""
    for _ in range(count):
        fetch(site, 1, port=20000)
        time.sleep(0.05)


@scenario
def streaming(site, count):
    """Requests keep coming all through the hand-over. Each must get its own reply, once."""

    def stream(_):
        connection, sizes = Connection(site), [SIZES[number % 7 == 0] for number in range(150)]
        with connection.socket:
            connection.shake_hands()
            for size in sizes:
                connection.tls.write(request(size, last=False))
                connection.flush()
            connection.tls.write(request(1))
            connection.flush()
            expected = b"".join(site.reply(size, last=False) for size in sizes) + site.reply(1)
            assert connection.read_to_end() == expected

    in_parallel(stream, count, count)


@scenario
def false_start(site, _):
    """In TLS 1.2 with AES-128-GCM, send the request before the server's Finished (RFC 7918)."""
    from cryptography.hazmat.primitives.ciphers.aead import AESGCM

    site.context.keylog_filename = "keys.log"
    connection, received = Connection(site), b""
    connection.advance()
    connection.flush()
    while not connection.outgoing.pending:
        received += connection.receive()
        connection.advance()
    client_random, master = map(bytes.fromhex, Path("keys.log").read_text().split()[-2:])
    seed = chain = b"key expansion" + received[11:43] + client_random
    block = b""
    for _ in range(2):
        chain = hmac.digest(master, chain, "sha256")
        block += hmac.digest(master, chain + seed, "sha256")
    text, sequence = request(3000), struct.pack("!Q", 1)
    data = sequence + struct.pack("!BHH", 23, 0x303, len(text))
    body = sequence + AESGCM(block[:16]).encrypt(block[32:36] + sequence, text, data)
    record = struct.pack("!BHH", 23, 0x303, len(body)) + body
    connection.socket.sendall(connection.outgoing.read() + record)
    connection.shake_hands()
    assert connection.read_to_end() == site.reply(3000)


def _at_each_stage(site):
    """Yield a connection that has stopped at each stage before the reply."""
    yield Connection(site)
    for sent in (40, None):
        connection = Connection(site)
        connection.advance()
        connection.socket.sendall(connection.outgoing.read()[:sent])
        yield connection
    for sent in (0, 10, None):
        connection = Connection(site)
        connection.shake_hands()
        connection.flush()
        connection.tls.write(request(3000))
        connection.socket.sendall(connection.outgoing.read()[:sent])
        yield connection


@scenario
def leaving(site, _):
    for connection in _at_each_stage(site):
        connection.socket.close()
    for connection in _at_each_stage(site):
        connection.reset()


@scenario
def falling_silent(site, _):
    """The programs must close each connection by themselves."""
    for connection in list(_at_each_stage(site)):
        while connection.socket.recv(65536):
            pass


@scenario
def damaged(site, _):
    """Plain HTTP, and then a request with a flipped bit, get no reply."""
    plain = Connection(site)
    plain.socket.sendall(request(1))
    connection = Connection(site)
    connection.shake_hands()
    connection.tls.write(request(1))
    sent = connection.outgoing.read()
    connection.socket.sendall(sent[:-1] + bytes([sent[-1] ^ 1]))
    assert (plain.socket.recv(1), connection.socket.recv(1)) == (b"", b"")


if __name__ == "__main__":
    name, address, port, pages, *number = sys.argv[1:]
    SCENARIOS[name](Site(address, port, pages), int(*number or [1]))
