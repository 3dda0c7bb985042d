"""Runs the two C programs on loopback, with no lab."""

import json
import os
import socket
import subprocess
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from store.records import Record, Step

KEY = bytes(range(32))


def key_file(program, key):
    path = program.with_name(f"key-{key.hex()[:8]}")
    path.write_text(key.hex())
    return path


def family(address):
    return socket.AF_INET6 if ":" in address else socket.AF_INET


@dataclass
class Responder:
    port: int
    socket: socket.socket
    #: What it printed: the second line only after the block.
    output: str = ""
    report: dict = field(default_factory=dict)

    def ask(self, request):
        self.socket.send(request)
        return self.socket.recv(65536)


@contextmanager
def responding(program, *arguments, key=KEY, address="127.0.0.1", environment=None):
    """Fails if the responder ends with any complaint, as it does on a sanitizer's."""
    with socket.socket(family(address), socket.SOCK_DGRAM) as caller:
        with socket.socket(family(address), socket.SOCK_DGRAM) as free:
            free.bind((address, 0))
            port = free.getsockname()[1]
            caller.connect((address, port))
        caller.settimeout(30)
        where = [f"address={address}", f"port={port}", f"key={key_file(program, key)}"]
        with subprocess.Popen(
            [program, *where, *arguments],
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            env=os.environ | (environment or {}),
        ) as process:
            try:
                first = process.stdout.readline()
                responder = Responder(port, caller, first, json.loads(first))
                yield responder
            finally:
                process.terminate()
                last, complaints = process.communicate(timeout=30)
                assert (process.returncode, complaints) == (0, "")
            responder.output += last
            responder.report |= json.loads(last)


@contextmanager
def standing_in(answers):
    """A responder on a thread, which sends each datagram of `answers(request)`. Gives its port."""
    stop = threading.Event()

    def serve():
        while not stop.is_set():
            with suppress(TimeoutError):
                request, sender = listener.recvfrom(65536)
                for answer in answers(request):
                    listener.sendto(answer, sender)

    with socket.socket(type=socket.SOCK_DGRAM) as listener:
        listener.bind(("127.0.0.1", 0))
        listener.settimeout(0.05)
        thread = threading.Thread(target=serve)
        thread.start()
        try:
            yield listener.getsockname()[1]
        finally:
            stop.set()
            thread.join()


def generator_command(program, port, **arguments):
    usual = {"address": "127.0.0.1", "port": port, "key": key_file(program, KEY), "seconds": 0.2}
    usual |= {"algorithm": "aes-256-gcm", "primitive": "auth_set+enc", "size": 64}
    return [program, *(f"{name}={value}" for name, value in (usual | arguments).items())]


def generate(program, port, **arguments):
    done = subprocess.run(
        generator_command(program, port, **arguments), capture_output=True, text=True, timeout=60
    )
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout)


def record(load, responder=None, duration_s=0.2, window=128, **factors):
    """A trial with this report of the generator. Without a responder's output, it is external."""
    usual = {"workload": "latency", "primitive": "auth_set+enc", "algorithm": "aes-256-gcm"}
    usual |= {"acceleration": "none" if responder else "external", "size": 64, "rate": None}
    steps = {"load": Step("client", "generator", json.dumps(load))}
    steps |= {"responder": Step("nic", "responder", responder)} if responder else {}
    parameters = {"duration_s": duration_s, "window": window}
    return Record("messages", "nic", "nic", usual | factors, 1, parameters=parameters, steps=steps)
