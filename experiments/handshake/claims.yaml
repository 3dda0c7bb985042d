study: smarttls
citation: >-
  Duckwoo Kim, SeungEon Lee and KyoungSoo Park, "A Case for SmartNIC-accelerated Private
  Communication", APNet 2020
claims:
  - id: smarttls-1
    statement: The host's handshake rate grows in step with its cores.
    quantity: rate with 2 workers over rate with 1
    experiment: handshake
    metric: handshake_rate
    where: {workload: rate, key: rsa2048, placement: host, accelerator: none}
    against: {workers: 1}
    reason: The study says linear, and gives no figure. A fifth either way is taken as linear.
    parts:
      - {of: {workers: 2}, about: 2, tolerance: 0.4}
      - {quantity: rate with 8 workers over rate with 1, of: {workers: 8}, about: 8, tolerance: 1.6}

  - id: smarttls-2
    statement: Offloading RSA 2048 handshakes gives at least 1.7 times the host's rate.
    quantity: best offload/host handshake rate with 1 worker
    experiment: handshake
    metric: handshake_rate
    where: {workload: rate, key: rsa2048}
    of: {placement: handover, policy: opportunistic}
    against: {placement: host, accelerator: none}
    take: max
    above: 1.7
    remark: &unlike >-
      Our hand-over runs on the Linux stacks of the card and the host. SmartTLS has DPDK and
      hardware rules on the card, and mTCP on the host.
    parts:
      - {where: {workers: 1}}
      - {quantity: best offload/host handshake rate with 8 workers, where: {workers: 8}}

  - id: smarttls-3
    statement: With one connection, the host's tail latency is lower than with offload.
    quantity: least offload/host 99th percentile
    experiment: handshake
    metric: latency_p99
    where: {workload: latency, key: rsa2048, workers: 1, connections: 1}
    of: {placement: handover, policy: opportunistic}
    against: {placement: host, accelerator: none}
    take: min
    above: 1
    remark: *unlike

  - id: smarttls-4
    statement: With 16 connections, the host's tail latency is more than double that with offload.
    quantity: greatest host/offload 99th percentile
    experiment: handshake
    metric: latency_p99
    where: {workload: latency, key: rsa2048, workers: 1, connections: 16}
    of: {placement: host, accelerator: none}
    against: {placement: handover, policy: opportunistic}
    take: max
    above: 2
    remark: *unlike

  - id: smarttls-5
    statement: On the host, 16 short connections cost bulk transfers as much as 40% of their throughput.
    quantity: greatest loss of throughput
    experiment: handshake
    metric: throughput
    where: {workload: mixed, key: rsa2048, placement: host, accelerator: none}
    of: {connections: 16}
    against: {connections: 0}
    compare: reduction
    take: max
    about: 0.4
    tolerance: 0.1
    reason: The study gives one round figure, on a link that its bulk transfers filled.

  - id: smarttls-6
    statement: With offload, 16 short connections cost bulk transfers little or nothing.
    quantity: least loss of throughput
    experiment: handshake
    metric: throughput
    where: {workload: mixed, key: rsa2048, placement: handover, policy: opportunistic}
    of: {connections: 16}
    against: {connections: 0}
    compare: reduction
    take: min
    about: 0
    tolerance: 0.1
    reason: The study gives no figure. Up to a tenth is taken as little.
    remark: *unlike
