"""Made-up logs with any rate and conditions, and their import through a sheet."""

import json

from analysis.importers import import_logs
from analysis.run import Run
from tests.support.logs import log

REQUIRED = "file,experiment,device,placement"
HOST, CARD = "server,host", "bf2,nic"
ELAPSED = "You have chosen to measure elapsed time instead of user CPU time.\n"


def imported(folder, rows, columns=""):
    """Import a sheet. Each row is a log's text, and its cells after `file`. Return the run."""
    lines = [",".join(filter(None, [REQUIRED, columns]))]
    for number, (text, cells) in enumerate(rows):
        (folder / f"{number}.txt").write_text(text)
        lines.append(f"{number}.txt,{cells}")
    (folder / "sheet.csv").write_text("\n".join(lines) + "\n")
    import_logs(folder / "sheet.csv", folder / "run")
    return Run(folder / "run")


def openssl(rate, command=None, name="aes-128-cbc", said=ELAPSED, build="", processes=1):
    """A run of `openssl speed` at `rate` thousand bytes a second. `command` has its options."""
    echo = "" if command is None else f"$ openssl speed {command}\n"
    if processes == 1:
        timing = f"Doing {name} for 3s on 64 size blocks: 5000 {name}'s in 3.00s\n"
        return f"{echo}{said}{timing}{build}type 64 bytes\n{name} {rate}.00k\n"
    forks = "".join(f"Forked child {child}\n" for child in range(processes))
    reports = "".join(
        f"Got: +H:64 from {child}\nGot: +F:22:{name}:{1000 * rate / processes:.2f} from {child}\n"
        for child in range(processes)
    )
    return f"{echo}{forks}{reports}{build}{name} {rate}.00k\n"


def wrk(rate, url="https://192.0.2.1/page", page_b=1024, latency_ms=1, said=""):
    reply_kib = (page_b + 240) / 1024
    return f"""\
Running 10s test @ {url}
  1 threads and 8 connections
{said}  Thread Stats   Avg      Stdev     Max   +/- Stdev
    Latency     {latency_ms:.2f}ms    0.10ms  {2 * latency_ms:.2f}ms   79.87%
    Req/Sec   651.40    132.19   810.00     80.00%
  {10 * rate} requests in 10.00s, {10 * rate * reply_kib:.2f}KB read
Requests/sec: {rate}.00
Transfer/sec: {rate * reply_kib:.2f}KB
"""


def ab(rate, *change):
    """The recorded run of ab with another rate, and with one text replaced by another."""
    text = log("ab-2.4-tls").replace("77.00", f"{rate}.00")
    return text.replace(*change) if change else text


def iperf3_udp(mbit_s, target=700_000_000, datagram_b=1300, streams=1):
    total = {"seconds": 8, "bytes": mbit_s * 10**6, "bits_per_second": mbit_s * 10**6}
    total |= {"packets": mbit_s * 10**6 // datagram_b, "lost_packets": 0, "jitter_ms": 0.1}
    test = {"protocol": "UDP", "num_streams": streams, "blksize": datagram_b, "duration": 8}
    start = {"test_start": {**test, "reverse": 0, "target_bitrate": target}}
    return json.dumps({"start": start, "end": {"sum_sent": total, "sum_received": total}})


def iperf3_udp_text(mbit_s, datagram_b=1300):
    row = f"[  5] 0.00-8.00 sec {mbit_s * 10**6 / 2**20:.1f} MBytes {mbit_s} Mbits/sec"
    counts = f"0/{mbit_s * 10**6 // datagram_b} (0%)"
    return f"""\
Connecting to host 192.0.2.1, port 5201
[  5] local 192.0.2.2 port 33041 connected to 192.0.2.1 port 5201
[ ID] Interval Transfer Bitrate Jitter Lost/Total Datagrams
{row} 0.000 ms {counts} sender
{row} 0.100 ms {counts} receiver
iperf Done.
"""


def dpdk(mops, driver="crypto_qat", key_b=16, operation="encrypt", device=""):
    """A throughput test. With no `driver`, it is as `--silent` prints it."""
    created = f"CRYPTODEV: Creating cryptodev {device}\n" if device else ""
    options = f"""\
# Crypto Performance Application Options:
# cryptodev type: {driver}
# aead algorithm: aes-gcm
# aead operation: {operation}
# aead key size: {key_b}
"""
    table = f"""\
lcore id Buf Size Burst Size Enqueued Dequeued Failed Enq Failed Deq MOps Gbps Cycles/Buf
3 1000 32 5000 5000 0 0 {mops}.0000 {8 * mops}.0000 857.93
"""
    return created + (options if driver else "") + table
