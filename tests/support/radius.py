"""RADIUS servers on loopback for the generator to talk to: a scripted one, and FreeRADIUS."""

import contextlib
import hashlib
import hmac
import json
import socket
import subprocess
import sys
import threading
from pathlib import Path

from experiments.tools.freeradius import generator
from experiments.tools.freeradius.run import READY, Login, config_files

CREDENTIALS = {"secret": "shared", "user": "alice", "password": "more than one block of it"}


def command(folder, port, *options, host="127.0.0.1", python=sys.executable, **changed):
    path = Path(folder) / "credentials.json"
    path.write_text(json.dumps({**CREDENTIALS, **changed}))
    words = [python, "-IS", generator.__file__, host, port, "--credentials", path, *options]
    return [str(word) for word in words]


def generate(*arguments, **keywords):
    return json.loads(subprocess.check_output(command(*arguments, **keywords), timeout=60))


def reply(request, code=2, secret="shared", signed_with=None, attributes=b""):
    """Written apart from the generator's own code, from RFC 2865 and RFC 3579."""
    length = 20 + len(attributes) + (18 if signed_with else 0)
    head = bytes([code, request[1]]) + length.to_bytes(2, "big")
    if signed_with:
        blank = head + request[4:20] + attributes + b"\x50\x12" + bytes(16)
        attributes += b"\x50\x12" + hmac.digest(signed_with.encode(), blank, "md5")
    return (
        head
        + hashlib.md5(head + request[4:20] + attributes + secret.encode()).digest()
        + attributes
    )


def free_port(host="127.0.0.1"):
    with _bound(host) as probe:
        return probe.getsockname()[1]


def _bound(host):
    server = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET, socket.SOCK_DGRAM)
    server.bind((host, 0))
    return server


@contextlib.contextmanager
def scripted(answer):
    """Send whatever `answer(request, number)` lists. Yields the port and each (request, peer)."""
    seen, done = [], threading.Event()

    def serve():
        while not done.is_set():
            with contextlib.suppress(TimeoutError):
                request, peer = server.recvfrom(4096)
                seen.append((request, peer))
                for packet in answer(request, len(seen) - 1):
                    server.sendto(packet, peer)

    with _bound("127.0.0.1") as server:
        server.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 22)
        server.settimeout(0.02)
        thread = threading.Thread(target=serve)
        thread.start()
        try:
            yield server.getsockname()[1], seen
        finally:
            done.set()
            thread.join()


@contextlib.contextmanager
def freeradius(folder, host="127.0.0.1"):
    """The real server with the experiment's own configuration. Yields its port."""
    port = free_port(host)
    for name, text in config_files(host, port, Login(**CREDENTIALS)).items():
        (Path(folder) / name).write_text(text)
    words = ["/usr/sbin/freeradius", "-f", "-t", "-d", str(folder)]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert any(READY in line for line in server.stdout), "FreeRADIUS did not start"
            threading.Thread(target=server.stdout.read, daemon=True).start()
            yield port
        finally:
            server.kill()
