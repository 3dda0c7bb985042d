# A queue grows for as long as a step lasts, so the bound on latency is a small share of that time.
paper:
  repetitions: 5
  duration_s: 10
  points:
    - workload: handshake
      workers: [1, all]
      placements: [host, nic, split, handover]
      rate: {search: {low: 10, high: 50k, latency_p99: 100ms, unit: op/s, resolution: 2%}}
    - workload: radius
      workers: [1, all]
      timeout_s: 0.5  # So that one process has ports enough for the highest rate.
      rate: {search: {low: 100, high: 200k, latency_p99: 20ms, unit: req/s, resolution: 2%}}
    - workload: vpn
      tunnels: [1, all]
      placements: [host, nic, split]
      rate: {search: {low: 1M, high: 100G, latency_p99: 20ms, unit: bit/s, resolution: 2%}}
adaptive:
  like: paper
  duration_s: 5
quick:
  repetitions: 3
  duration_s: 1
  workers: 1
  tunnels: 1
  timeout_s: 0.25
  points:
    - &handshakes
      workload: handshake
      key: rsa3072
      duration_s: 2
      rate: {search: {low: 10, high: 2000, latency_p99: 50ms, loss: 1%, unit: op/s}}
    - workload: radius
      rate: {search: {low: 500, high: 60k, latency_p99: 20ms, loss: 1%, unit: req/s}}
    - workload: vpn
      rate: {search: {low: 5M, high: 10G, latency_p99: 30ms, loss: 1%, unit: bit/s}}
    # The whole device, up to loads that a large server can carry. With one core, these are the above.
    - <<: *handshakes
      workers: all
      rate: {search: {low: 10, high: 50k, latency_p99: 50ms, loss: 1%, unit: op/s}}
    - workload: radius
      workers: all
      rate: {search: {low: 500, high: 200k, latency_p99: 20ms, loss: 1%, unit: req/s}}
    - workload: vpn
      tunnels: all
      rate: {search: {low: 5M, high: 100G, latency_p99: 30ms, loss: 1%, unit: bit/s}}
smoke:
  repetitions: 1
  duration_s: 1
  workers: 1
  timeout_s: 0.5
  points:
    - workload: handshake
      rate: {search: {low: 2, high: 20, latency_p99: 400ms, loss: 5%, unit: op/s, resolution: 50%}}
    - workload: radius
      rate: {search: {low: 20, high: 200, latency_p99: 400ms, loss: 5%, unit: req/s, resolution: 50%}}
    - workload: vpn
      rate: {search: {low: 100k, high: 1M, latency_p99: 400ms, loss: 5%, unit: bit/s, resolution: 50%}}
