"""The unit and meaning of every metric that the shipped experiments and importers give.

The reference is generated from this table, and `tests/manual` fails if the code gives a metric that
it lacks.
"""

#: What the capitals in a metric's name stand for, as regular expressions.
PLACEHOLDERS = {"HOST": "server|nic|client", "STAT": r"mean|min|max|p\d+"}

#: By the reference's heading, and then by the metric's name.
MEANINGS: dict[str, dict[str, tuple[str, str]]] = {
    "Rates": {
        "throughput": (
            "B/s or bit/s",
            "The rate at which a cipher or a hash processed data, or at which data reached the "
            "receiver. It is in B/s for OpenSSL's benchmarks, and otherwise in bit/s.",
        ),
        "sent_throughput": ("bit/s", "The UDP payload that was sent, whether or not it arrived."),
        "rate": ("op/s", "Public-key operations a second, such as signatures."),
        "operation_rate": ("op/s", "The operations that a DPDK driver completed each second."),
        "request_rate": ("req/s", "The HTTP requests that were completed each second."),
        "handshake_rate": (
            "op/s",
            "Full TLS handshakes a second. Resumed sessions are not counted.",
        ),
        "served_rate": (
            "req/s or op/s",
            "The requests or connections that were answered each second.",
        ),
        "saturation_rate": (
            "req/s",
            "The messages that a responder answered each second. It is given only if the device "
            "was the limit.",
        ),
        "throughput_ratio": ("ratio", "The rate that was served, over the rate that was offered."),
    },
    "Times": {
        "latency_STAT": (
            "s",
            "The time from a request to its reply. In `https` it leaves out the handshake. In a "
            "tunnel it is the round trip of pings that are sent during the load.",
        ),
        "request_time": (
            "s",
            "The mean time of a whole download, with its handshake if it has one.",
        ),
        "rtt": ("s", "The mean round trip of pings through an idle tunnel."),
        "batch_time": ("s", "The time until the last request of a RADIUS batch was answered."),
        "compute_time": ("s", "The mean time that a responder says it spent on a message."),
        "other_time": ("s", "The rest of that message's round trip."),
    },
    "Loss and counts": {
        "loss": ("ratio", "The share of the requests, packets or pings that were lost."),
        "ping_loss": (
            "ratio",
            "The share of pings that were lost. It covers the pings that are sent before a UDP "
            "flow starts.",
        ),
        "sent": ("count", "The RADIUS requests that an imported log says were sent."),
        "accepted": ("count", "The RADIUS requests that were accepted."),
        "rejected": ("count", "The RADIUS requests that were rejected."),
        "lost": ("count", "The RADIUS requests that got no reply in time."),
        "timeouts": ("count", "The HTTP requests that timed out."),
        "retransmits": (
            "count",
            "The RADIUS requests that radperf sent again. In a hand-over, the TCP segments that "
            "were sent again by any host.",
        ),
    },
    "CPU time and energy": {
        "cpu_time_HOST": ("s", "The time for which that host's CPUs were busy during the load."),
        "cpu_load_HOST": ("ratio", "How many of that host's cores were busy, on average."),
        "cpu_per_request_HOST": ("s", "That host's CPU time for each request."),
        "cpu_per_gbit_HOST": ("s", "That host's CPU time for each gigabit that arrived."),
        "energy_HOST": ("J", "The energy that this host used during the load, idle draw included."),
        "power_HOST": ("W", "That host's mean power during the load, idle draw included."),
        "cpu_time_per_gb": ("s", "In `ktls`, the device's CPU time for each gigabyte."),
        "energy": ("J", "In `ktls`, the energy that the device used during the load."),
        "energy_per_gb": ("J", "In `ktls`, that energy for each gigabyte."),
        "power": ("W", "In `ktls`, the device's mean power during the load."),
    },
    "Results of a search": {
        "capacity": ("that of the load", "The highest load that was served within the bounds."),
        "capacity_at_least": (
            "ratio",
            "A flag. It is 1 if the capacity is only a lower bound, because the search ended before "
            "the device reached its limit.",
        ),
        "capacity_resolution": ("ratio", "The search's `resolution`."),
        "loss_bound": ("ratio", "The search's bound on loss."),
        "latency_bound": ("s", "The search's bound on the 99th percentile of latency."),
        "cpu_window": (
            "s",
            "The time over which CPU use was measured while the load was at the capacity.",
        ),
        "light_load": (
            "that of the load",
            "A load well below the capacity. After a search, the server's CPU use and power are "
            "measured at this load too.",
        ),
        "cpu_load_server_light": (
            "ratio",
            "How many of the server's cores were busy at that load.",
        ),
        "power_server_light": ("W", "The server's mean power at that load."),
        "cpu_window_light": ("s", "For how long CPU time was counted at that load."),
    },
    "Evidence about the load": {
        "timed_share": (
            "ratio",
            "The share of the trial that an average connection spent waiting for replies. It is the "
            "request rate times the mean latency, divided by the number of connections. It is "
            "near 1 unless time went into something else, such as handshakes.",
        ),
        "warm_up_share": (
            "ratio",
            "A trial of resumed sessions begins with full handshakes, which create the sessions. "
            "This is the share of the trial's time that those handshakes took.",
        ),
        "timeout_limit": ("s", "The time-out that wrk was given."),
        "wrk_filled_latency_STAT": (
            "s",
            "The latency as wrk prints it. wrk adds artificial samples for the requests that it "
            "could not send during a stall.",
        ),
        "send_delay_STAT": ("s", "How late the load generator was in sending a request."),
        "generator_load": ("ratio", "The share of a core that the busiest load generator used."),
        "worker_load": (
            "ratio",
            "The number of busy cores on the device, divided by the number of its workers.",
        ),
        "unsaturated": (
            "ratio",
            "1 if the generator or the path gave out before the responder did, and otherwise 0.",
        ),
        "smallest_share": (
            "ratio",
            "The traffic of the least busy tunnel, divided by the mean traffic of all tunnels.",
        ),
    },
    "Evidence of a hand-over": {
        "handshakes_HOST": (
            "count",
            "The handshakes that were done on that host, as counted by nicbench's hand-over program there.",
        ),
        "program_time_HOST": ("s", "The CPU time of that program alone."),
        "loss_probes": ("count", "The tail loss probes that TCP sent, on all hosts together."),
        "early_segments": (
            "count",
            "The TCP segments that found no socket on the server, because they came before the "
            "hand-over or after a reset.",
        ),
    },
    "Only in the kTLS study's data": {
        "cpu_time_nginx": ("s", "The CPU time of NGINX alone."),
        "cpu_series_time": ("s", "For how long that CPU time was counted."),
        "energy_nginx": ("J", "The energy that the study attributed to NGINX's processes."),
        "power_nginx": ("W", "NGINX's mean power."),
        "energy_series_time": ("s", "For how long that energy was counted."),
    },
}
