# SmartTLS's Section 2.1 and Tables 1 and 2, in our words. docs/reference.md gives the format.
study: smarttls
citation: >-
  D. Kim, S. Lee and K. Park, "A Case for SmartNIC-accelerated Private Communication", APNet 2020
claims:
  - id: scaling-1
    statement: The host's AES instructions make CBC 2.2 times and GCM 16.2 times as fast.
    <<: &aes {experiment: scaling, metric: throughput}
    where:
      <<: &host {placement: host, accelerator: none, operation: encrypt, size: 16384}
      processes: 1
    of: {instructions: native}
    against: {instructions: masked}
    reason: &quarter >-
      The study gives one run on one CPU, and no message size. We accept a quarter either way.
    parts:
      - {quantity: native/masked throughput of CBC, where: {algorithm: aes-256-cbc}, about: 2.2, tolerance: 0.55}
      - {quantity: native/masked throughput of GCM, where: {algorithm: aes-256-gcm}, about: 16.2, tolerance: 4.05}

  - id: scaling-2
    statement: With AES instructions, GCM encrypts 4.8 times as fast as CBC on one core of the host.
    quantity: GCM/CBC throughput
    <<: *aes
    where: {<<: *host, processes: 1, instructions: native}
    of: {algorithm: aes-256-gcm}
    against: {algorithm: aes-256-cbc}
    about: 4.8
    tolerance: 1.2
    reason: *quarter
    remark: >-
      This is Table 1's 20.74 over 4.36 Gbit/s. The study's text says 10.2, which that table gives
      only against CBC without the instructions.

  - id: scaling-3
    statement: One core of the host encrypts over 20 Gbit/s with AES-GCM.
    quantity: throughput of one core
    <<: *aes
    where: {<<: *host, algorithm: aes-256-gcm, instructions: native, processes: 1}
    unit: B/s
    above: 2500000000

  - id: scaling-4
    statement: Eight cores of the host encrypt over 100 Gbit/s with AES-GCM.
    quantity: throughput of eight cores
    <<: *aes
    where: {<<: *host, algorithm: aes-256-gcm, instructions: native, processes: 8}
    unit: B/s
    above: 12500000000

  - id: scaling-5
    statement: Doubling an RSA key from 2048 bits makes the host's signing about ten times slower.
    quantity: RSA 2048/RSA 4096 signing rate
    <<: &rsa {experiment: scaling, metric: rate}
    where: {placement: host, accelerator: none, operation: sign, processes: 1}
    of: {algorithm: rsa2048}
    against: {algorithm: rsa4096}
    about: 10.5
    tolerance: 2.6
    reason: *quarter
    remark: This is Table 2's 1,591 over 152.

  - id: scaling-6
    statement: The card's accelerator signs as fast as 3.3 host cores with RSA 2048, and 4.8 with RSA 4096.
    <<: *rsa
    where: {operation: sign}
    of: {placement: nic, accelerator: {not: none}, async_jobs: {not: 0}, processes: {not: 0}}
    against: {placement: host, accelerator: none, processes: 1}
    take: max
    reason: *quarter
    remark: >-
      The study does not say how it drove the accelerator. This is the best over asynchronous jobs
      and processes.
    parts:
      - {quantity: host cores that it equals with RSA 2048, where: {algorithm: rsa2048}, about: 3.3, tolerance: 0.83}
      - {quantity: host cores that it equals with RSA 4096, where: {algorithm: rsa4096}, about: 4.8, tolerance: 1.2}
