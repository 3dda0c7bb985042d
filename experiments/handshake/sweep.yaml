# SmartTLS was measured with TLS 1.2 and RSA key transport. The other blocks are today's handshakes.
# A `policy` asks for the placement `handover`.
paper:
  repetitions: 5
  duration_s: 20
  points:
    - {workload: rate, workers: [1, 2, 4, 6, 8], tls: "1.2", exchange: rsa}
    - {workload: rate, workers: [1, 2, 4, 6, 8], key: [rsa2048, ecdsap256]}
    # A card's core may make only a dozen of these signatures a second.
    - {workload: rate, workers: [1, 2, 4, 6, 8], key: rsa4096, duration_s: 60}
    - {workload: rate, workers: [1, 2, 4, 6, 8], key: ecdsap256, exchange: X25519MLKEM768}
    - {workload: latency, connections: [1, 2, 4, 8, 16, 32, 64], tls: "1.2", exchange: rsa}
    - {workload: latency, connections: [1, 2, 4, 8, 16, 32, 64]}
    - {workload: mixed, workers: 4, connections: [0, 1, 2, 4, 8, 16, 32], tls: "1.2", exchange: rsa}
    - {workload: mixed, workers: 4, connections: [0, 1, 2, 4, 8, 16, 32]}
    - {workload: rate, workers: [1, 2, 4, 6, 8], tls: "1.2", exchange: rsa, policy: all}
    - {workload: rate, workers: [1, 2, 4, 6, 8], policy: all}
    - {workload: latency, connections: [1, 2, 4, 8, 16, 32, 64], tls: "1.2", exchange: rsa, policy: all}
    - {workload: mixed, workers: 4, connections: [0, 1, 2, 4, 8, 16, 32], tls: "1.2", exchange: rsa, policy: all}

adaptive:
  like: paper

quick:
  repetitions: 3
  duration_s: 1
  connections_per_worker: 4
  bulk_connections: 2
  bulk_size: 1m
  points:
    - {workload: rate, workers: [1, 2], key: [rsa2048, ecdsap256]}
    - {workload: rate, workers: [1, 2], key: rsa4096, duration_s: 3, connections_per_worker: 3}
    - {workload: rate, workers: [1, 2], key: ecdsap256, exchange: X25519MLKEM768}
    - {workload: latency, connections: [1, 4, 16], duration_s: 2}
    - {workload: mixed, connections: [0, 4, 16]}
    - {workload: rate, workers: [1, 2], policy: all}
    - {workload: latency, connections: [1, 4, 16], duration_s: 2, policy: [opportunistic, never]}
    - {workload: mixed, connections: [0, 4, 16], policy: [opportunistic, never]}

smoke:
  repetitions: 1
  duration_s: 1
  connections_per_worker: 2
  bulk_connections: 2
  bulk_size: 1m
  points:
    - {workload: rate}
    - {workload: latency, connections: 4, tls: "1.2", exchange: rsa, duration_s: 2}
    - {workload: mixed, connections: 2}
