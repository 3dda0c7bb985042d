# The claims of the main study, in our words. docs/reference.md gives the format.
study: smartnic-crypto
citation: >-
  J. Zhao, M. Neves and I. Haque, "On the (dis)Advantages of Programmable NICs for Network
  Security Services"
claims:
  - id: 1
    statement: The server encrypts with AES-GCM faster than the card at every message size.
    quantity: card/server throughput
    <<: &primitive
      experiment: speed
      metric: throughput
      of: {placement: nic}
      against: {placement: host}
    where:
      <<: &software {accelerator: none, processes: 1}
      algorithm: aes-256-gcm
      operation: encrypt
      size: &sizes [16, 64, 256, 1024, 8192, 16384]
    below: 1

  - id: 2
    statement: The card hashes large messages with SHA-256 faster than the server, by up to 25%.
    <<: *primitive
    where: {<<: *software, algorithm: sha256, size: [8192, 16384]}
    parts:
      - quantity: greatest card/server throughput
        take: max
        about: 1.25
        <<: &five_points
          tolerance: 0.05
          reason: >-
            The paper rounds its percentages and gives no spread. Five points either way would
            not change a conclusion.
      - {quantity: card/server throughput on large messages, above: 1}

  - id: 3
    statement: The server hashes with SHA-512 faster than the card at every message size.
    quantity: card/server throughput
    <<: *primitive
    where: {<<: *software, algorithm: sha512, size: *sizes}
    below: 1

  - id: 4
    statement: On the server, SHA-512 is 49% faster than SHA-256 on 16 KiB messages.
    quantity: SHA-512/SHA-256 throughput on the server
    <<: [*primitive, *five_points]
    where: {<<: *software, placement: host, size: 16384}
    of: {algorithm: sha512}
    against: {algorithm: sha256}
    about: 1.49

  - id: 5
    statement: >-
      The server signs faster than the card, with or without its accelerator, and in places more
      than 10 times as fast.
    experiment: speed
    metric: rate
    where: {operation: sign, processes: 1, algorithm: [dsa2048, rsa2048, rsa4096, ecdsap256]}
    of: {placement: host, accelerator: none}
    against: {placement: nic}
    parts:
      - {quantity: greatest server/card signing rate, take: max, above: 10}
      - {quantity: least server/card signing rate, take: min, above: 1}

  - id: 6
    statement: The card's accelerator slows ECDSA signing by up to 91%.
    quantity: loss of P-256 signing rate with the accelerator
    experiment: speed
    metric: rate
    where: {placement: nic, algorithm: ecdsap256, operation: sign, processes: 1}
    of: {accelerator: {not: none}}
    against: {accelerator: none}
    compare: reduction
    take: max
    about: 0.91
    <<: *five_points

  - id: 7
    statement: A round trip through the VPN is up to 52% shorter on the card, with AES-GCM.
    quantity: cut in round trip on the card
    experiment: vpn
    metric: rtt
    where: {cipher: aes-256-gcm, offload: none}
    <<: [&card_against_server {of: {placement: nic}, against: {placement: host}}, *five_points]
    compare: reduction
    about: 0.52

  - id: 8
    statement: The tunnel adds less than 35% to the card's plaintext round trip.
    quantity: rise in round trip over plaintext on the card
    experiment: vpn
    metric: rtt
    where: {placement: nic, offload: none}
    of: {cipher: [aes-256-cbc, aes-256-gcm]}
    against: {cipher: plaintext}
    compare: increase
    below: 0.35
    on_own_data: >-
      The published figure does fit these logs if it is read as the tunnel's share of the
      tunnelled round trip, so the difference may be only one of wording.

  - id: 9
    statement: An AES-GCM tunnel carries 739 Mbit/s to the card and 1,300 Mbit/s to the server.
    experiment: vpn
    metric: throughput
    unit: bit/s
    where: {cipher: aes-256-gcm, offload: none}
    reason: &a_tenth >-
      An absolute figure depends on clock, kernel and link. A tenth either way counts as the same
      result.
    parts:
      - {quantity: the card's throughput, of: {placement: nic}, about: 739.0e+6, tolerance: 73.9e+6}
      - {quantity: the server's, of: {placement: host}, about: 1300.0e+6, tolerance: 130.0e+6}

  - id: 10
    statement: The card receives plaintext TCP faster than the server.
    quantity: card/server throughput
    experiment: vpn
    metric: throughput
    where: {cipher: plaintext, offload: none}
    <<: *card_against_server
    above: 1

  - id: 11
    statement: >-
      A batch of 1,000 RADIUS requests takes up to 50% less time on the card: 0.36, 0.46 and 0.47
      against 0.71, 0.90 and 0.91 (mean, 95th and 99th percentile).
    remark: >-
      The paper prints these times as milliseconds; its logs hold seconds per batch, and they are
      compared as such.
    experiment: radius
    metric: batch_time
    where: {workload: batch, threading: single}
    reason: *a_tenth
    parts:
      - quantity: cut in mean batch time on the card
        <<: [*card_against_server, *five_points]
        compare: reduction
        about: 0.5
      - quantity: the card's mean
        <<: &card {of: {placement: nic}, unit: s}
        about: 0.36
        tolerance: 0.036
      - {quantity: its p95, <<: *card, statistic: p95, about: 0.46, tolerance: 0.046}
      - {quantity: its p99, <<: *card, statistic: p99, about: 0.47, tolerance: 0.047}
      - quantity: the server's mean
        <<: &server {of: {placement: host}, unit: s}
        about: 0.71
        tolerance: 0.071
      - {quantity: its p95, <<: *server, statistic: p95, about: 0.90, tolerance: 0.090}
      - {quantity: its p99, <<: *server, statistic: p99, about: 0.91, tolerance: 0.091}

  - id: 12
    statement: The 99th percentile of the RADIUS batch time is about 52% lower on the card.
    remark: The percentile is of whole batches, not of requests.
    quantity: cut in the 99th percentile on the card
    experiment: radius
    metric: batch_time
    statistic: p99
    where: {workload: batch, threading: single}
    <<: [*card_against_server, *five_points]
    compare: reduction
    about: 0.52

  - id: 13
    statement: The card saturates near 3,500 RADIUS requests a second.
    quantity: rate served by the card under overload
    experiment: radius
    metric: served_rate
    unit: req/s
    where: {placement: nic, workload: sustained, threading: single, rate: [5000, 6500, 8000, 9500]}
    about: 3500
    tolerance: 750
    reason: The paper plots rates in steps of 1,500, which places the knee to half a step.

  - id: 14
    statement: The server serves over 70% of the asked RADIUS rate, up to 9,500 requests a second.
    quantity: share of the asked rate that the server served
    experiment: radius
    metric: throughput_ratio
    unit: ratio
    where:
      placement: host
      workload: sustained
      threading: single
      rate: [500, 2000, 3500, 5000, 6500, 8000, 9500]
    above: 0.7

  - id: 15
    statement: Under high RADIUS load the card serves about 56% less than the server.
    remark: The paper names no rate; its figure is the gap at 8,000 requests a second.
    quantity: shortfall of the card against the server
    experiment: radius
    metric: throughput_ratio
    where: {workload: sustained, threading: single, rate: 8000}
    <<: [*card_against_server, *five_points]
    compare: reduction
    about: 0.56

  - id: 16
    statement: HTTPS latency is higher on the card for pages of up to 10 KiB.
    quantity: card/server latency
    experiment: https
    metric: latency_mean
    where:
      <<: &web {tls: "1.3", handshake: resumed, workers: 1, accelerator: none}
      size: [1024, 10240]
    <<: *card_against_server
    above: 1

  - id: 17
    statement: HTTPS latency is far lower on the card for pages of 1 MiB.
    quantity: card/server latency
    experiment: https
    metric: latency_mean
    where: {<<: *web, size: 1048576}
    <<: *card_against_server
    below: 1
    margin: 0.5
    reason: The paper's text gives no figure. We read "far lower" as less than half.

  - id: 18
    statement: The server serves more HTTPS requests a second than the card at every page size.
    quantity: card/server request rate
    experiment: https
    metric: request_rate
    where: {<<: *web, size: &pages [1024, 10240, 102400, 1048576, 10485760]}
    <<: *card_against_server
    below: 1
    on_own_data: >-
      The server does lead at the other page sizes. The exception is one run on each side, and
      leaves the paper's wider conclusion standing.

  - id: 19
    statement: The card serves up to 73% fewer HTTPS requests a second than the server.
    quantity: greatest loss of request rate on the card
    experiment: https
    metric: request_rate
    where: {<<: *web, size: *pages}
    <<: [*card_against_server, *five_points]
    compare: reduction
    take: max
    about: 0.73

  - id: 20
    statement: On the card, TLS 1.2 has a slightly higher latency than TLS 1.3 for small pages.
    quantity: TLS 1.2/1.3 latency on the card
    experiment: https
    metric: latency_mean
    where: {placement: nic, handshake: resumed, workers: 1, accelerator: none, size: [1024, 10240]}
    of: {tls: "1.2"}
    against: {tls: "1.3"}
    above: 1
