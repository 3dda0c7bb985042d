"""Symmetric cryptography through DPDK's crypto drivers, as vendors quote it.

The throughput test times a failed operation like any other, so each trial first has the driver do
512 operations against an answer computed on the controller. A trial is `invalid` if:

- one of those fails or gives another result;
- fewer operations come back than were asked for, or the output is of another driver, size or burst;
- a software driver refuses an operation. For hardware, `Failed Enq` and `Failed Deq` count only
  calls that met a full or an empty queue, as they do under any load.

Latency is that of 31 single bursts, each handed to an empty queue, after one that warms the caches.
"""
