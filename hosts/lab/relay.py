"""The lab's ProxyCommand: joins standard input and output to HOST PORT."""

import contextlib
import os
import select
import socket
import sys


def relay(peer: socket.socket) -> None:
    """Copy standard input to `peer`, and `peer` to standard output, until either ends."""
    peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    peer.settimeout(None)
    other_end = {0: peer.fileno(), peer.fileno(): 1}
    while True:
        for source in select.select(list(other_end), [], [])[0]:
            if not (data := os.read(source, 1 << 16)):
                return
            while data:
                data = data[os.write(other_end[source], data) :]


if __name__ == "__main__":
    try:
        connection = socket.create_connection((sys.argv[1], int(sys.argv[2])), 10)
    except OSError as error:
        sys.exit(str(error))
    with contextlib.suppress(ConnectionError):
        relay(connection)
