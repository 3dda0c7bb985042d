study: in-network-crypto
citation: >-
  S. Z. Kottur, K. Kadiyala, P. Tammana and R. Shah, "Implementing ChaCha Based Crypto Primitives on
  Programmable SmartNICs" (messages-1 to -6); a poster on workload-aware in-network cryptography,
  with AES-GCM on an FPGA (messages-7 to -9)

claims:
  - id: messages-1
    statement: On the card, ENC serves 2.8, 3.5 and 4.6 times fewer messages than forwarding at 64, 128 and 256 B.
    <<: &slowdown
      experiment: messages
      metric: saturation_rate
      where: {placement: nic, workload: saturation}
      of: {primitive: forward, algorithm: none}
      tolerance: 0.5
      reason: The paper gives no spread. This is about a fifth of its smallest factor.
      remark: >-
        The study's card runs ChaCha10 in its packet pipeline. A responder behind sockets spends
        most of its time in the kernel, so its factors are nearer 1.
    against: {primitive: enc, algorithm: chacha10-insecure}
    parts:
      - {quantity: forward/ENC rate at 64 B, where: {size: 64}, about: 2.8}
      - {quantity: forward/ENC rate at 128 B, where: {size: 128}, about: 3.5}
      - {quantity: forward/ENC rate at 256 B, where: {size: 256}, about: 4.6}

  - id: messages-2
    statement: For AUTH_set those factors are 3, 2.7 and 2.3.
    <<: *slowdown
    against: {primitive: auth_set, algorithm: chacha10-insecure}
    parts:
      - {quantity: forward/AUTH_set rate at 64 B, where: {size: 64}, about: 3}
      - {quantity: forward/AUTH_set rate at 128 B, where: {size: 128}, about: 2.7}
      - {quantity: forward/AUTH_set rate at 256 B, where: {size: 256}, about: 2.3}

  - id: messages-3
    statement: For AUTH_set+ENC they are 4.2, 4.9 and 5.8.
    <<: *slowdown
    against: {primitive: auth_set+enc, algorithm: chacha10-insecure}
    parts:
      - {quantity: forward/AUTH_set+ENC rate at 64 B, where: {size: 64}, about: 4.2}
      - {quantity: forward/AUTH_set+ENC rate at 128 B, where: {size: 128}, about: 4.9}
      - {quantity: forward/AUTH_set+ENC rate at 256 B, where: {size: 256}, about: 5.8}

  - id: messages-4
    statement: The card encrypts at least 67 times as many messages a second as the host.
    quantity: card/host rate
    experiment: messages
    metric: saturation_rate
    where: {workload: saturation, primitive: enc, algorithm: chacha10-insecure, size: &small [64, 128, 256]}
    # Naming `acceleration` lets an external responder pair with the host's software.
    <<: &card_against_host
      of: {placement: nic, acceleration: {not: aes-instructions}}
      against: {placement: host, acceleration: none}
    above: 67
    remark: The study held a whole card against a program in a container; nicbench's responder has one core.

  - id: messages-5
    statement: A message that the card encrypts takes about 83% less time than one that the host does.
    quantity: reduction in latency
    experiment: messages
    metric: latency_mean
    where: {workload: latency, primitive: enc, algorithm: chacha10-insecure, size: *small}
    <<: *card_against_host
    compare: reduction
    about: 0.83
    tolerance: 0.05
    reason: The paper gives one rounded figure for all sizes.
    remark: The study timed messages inside the saturated card. This is the round trip of a lone message.

  - id: messages-6
    statement: The card meets the highest rate expected of control messages, 3 million a second.
    quantity: the card's rate
    experiment: messages
    metric: saturation_rate
    unit: req/s
    where: {workload: saturation, algorithm: chacha10-insecure, size: 64, primitive: [enc, auth_set, auth_set+enc]}
    of: {placement: nic}
    above: 3000000

  - id: messages-7
    statement: With AES instructions, the host computes AES-GCM in under a microsecond a message.
    quantity: compute time
    experiment: messages
    metric: compute_time
    unit: s
    where: &poster
      workload: latency
      primitive: auth_set+enc
      algorithm: aes-256-gcm
      size: [64, 128, 256, 512, 1024, 1464]
    of: &host {placement: host, acceleration: aes-instructions}
    below: 1.0e-6
    remark: The poster's host is a Ryzen 9 5950X, and it gives no key size.

  - id: messages-8
    statement: That computation is under 1% of the host's end-to-end latency.
    quantity: compute time/latency
    experiment: messages
    metric: compute_time
    where: {<<: [*poster, *host]}
    against: {metric: latency_mean}
    below: 0.01
    remark: The poster's table gives 0.3% to 0.4%, with the host's program in a container.

  - id: messages-9
    statement: Offloading AES-GCM cuts the end-to-end latency by 88.5% or more.
    quantity: reduction in latency
    experiment: messages
    metric: latency_mean
    where: *poster
    of: {placement: nic}
    against: *host
    compare: reduction
    above: 0.885
    tolerance: 0.005
    reason: The poster rounds its percentages.
    remark: The poster lists an FPGA with Ethernet as work to come, so its latency may include no network.
