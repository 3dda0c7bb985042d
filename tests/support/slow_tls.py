"""A TLS server that waits before each handshake, and is told what to serve as a user's own is."""

import os
import socket
import ssl
import time
from contextlib import suppress
from pathlib import Path

WAIT_S = 0.02


def serve(told):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(told["NICBENCH_CERTIFICATE"], told["NICBENCH_PRIVATE_KEY"])
    listener = socket.create_server((told["NICBENCH_ADDRESS"], int(told["NICBENCH_PORT"])))
    while True:
        plain, _ = listener.accept()
        plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        time.sleep(WAIT_S)
        with suppress(OSError, IndexError), context.wrap_socket(plain, server_side=True) as link:
            name = link.recv(4096).split()[1].decode().removeprefix("/files/")
            link.sendall(
                b"HTTP/1.0 200 OK\r\n\r\n" + Path(told["NICBENCH_PAGES"], name).read_bytes()
            )
            link.unwrap()


if __name__ == "__main__":
    serve(os.environ)
