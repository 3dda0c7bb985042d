"""A UDP server that answers exactly so many requests a second, and an open-loop client for it.

python3 known_limit.py serve ADDRESS PORT LIMIT
python3 known_limit.py ask ADDRESS PORT RATE SECONDS
"""

import collections
import select
import socket
import struct
import sys
import time

#: A request that would wait for longer is dropped.
QUEUE_S = 0.1


def serve(link: socket.socket, limit: float) -> None:
    """Each request takes 1 / limit on a clock of its own, so the CPU's speed plays no part."""
    waiting: collections.deque = collections.deque()
    free = 0.0
    print("listening", flush=True)
    while True:
        pause = max(0, waiting[0][0] - time.monotonic()) if waiting else None
        if select.select([link], [], [], pause)[0]:
            request, now = link.recvfrom(64), time.monotonic()
            if free - now < QUEUE_S:
                free = max(free, now) + 1 / limit
                waiting.append((free, request))
        while waiting and waiting[0][0] <= time.monotonic():
            link.sendto(*waiting.popleft()[1])


def ask(link: socket.socket, rate: float, seconds: float) -> None:
    count, start, sent, latencies = round(rate * seconds), time.monotonic(), 0, []
    end = start + seconds + 2 * QUEUE_S
    while len(latencies) < count and (now := time.monotonic()) < end:
        due = start + sent / rate if sent < count else end
        if select.select([link], [], [], max(0, due - now))[0]:
            (asked,) = struct.unpack("d", link.recv(64))
            latencies.append(time.monotonic() - asked)
        if sent < count and due <= time.monotonic():
            link.send(struct.pack("d", due))
            sent += 1
    print(f"loss {1 - len(latencies) / count:.6f}")
    print(f"served {len(latencies) / seconds:.1f}")
    print(f"p99 {sorted(latencies)[int(0.99 * len(latencies))]:.6f}")


if __name__ == "__main__":
    role, address, port, *numbers = sys.argv[1:]
    with socket.socket(type=socket.SOCK_DGRAM) as opened:
        (opened.bind if role == "serve" else opened.connect)((address, int(port)))
        (serve if role == "serve" else ask)(opened, *map(float, numbers))
