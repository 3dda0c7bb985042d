# The ChaCha study ran each of its points for 180 s: here that is ten runs of 18 s.
paper:
  repetitions: 10
  duration_s: 18
  warmup_s: 0.5
  points:
    # That study's Figure 4, and the poster's table.
    - workload: [saturation, latency]
      primitive: &primitives [forward, enc, dec, auth_set, auth_test, auth_set+enc, auth_test+dec]
      algorithm: chacha10-insecure
      size: &small [64, 128, 256]
    - workload: [saturation, latency]
      primitive: [forward, auth_set+enc]
      algorithm: &algorithms [aes-256-gcm, chacha20-poly1305, chacha10-insecure]
      size: &sizes [64, 128, 256, 512, 1024, 1464]
    # Every primitive of every algorithm, at both ends of the range.
    - {workload: [saturation, latency], primitive: *primitives, algorithm: *algorithms, size: [64, 1464]}
    # That study's experiment on load.
    - workload: offered
      primitive: &printed [forward, enc, auth_set, auth_set+enc]
      algorithm: chacha10-insecure
      size: 64
      rate: &rates [10000, 20000, 50000, 100000, 200000, 500000, 1000000]
    - {workload: offered, primitive: auth_set+enc, algorithm: aes-256-gcm, size: 1464, rate: *rates}

adaptive:
  like: paper
  duration_s: 1
  warmup_s: 0.1

quick:
  repetitions: 3
  duration_s: 0.25
  points:
    - {workload: saturation, primitive: *printed, algorithm: chacha10-insecure, size: *small}
    - {workload: saturation, primitive: *primitives, algorithm: chacha10-insecure, size: 64}
    - {workload: saturation, primitive: [forward, auth_set+enc], algorithm: *algorithms, size: [64, 512, 1464]}
    - {workload: latency, primitive: *printed, algorithm: chacha10-insecure, size: *small}
    - {workload: latency, primitive: auth_set+enc, algorithm: aes-256-gcm, size: *sizes}
    - workload: offered
      primitive: [forward, auth_set+enc]
      algorithm: aes-256-gcm
      size: 1464
      rate: [10000, 50000, 100000, 200000]

smoke:
  repetitions: 1
  duration_s: 0.1
  points:
    - {workload: saturation, primitive: [forward, auth_set+enc], algorithm: chacha10-insecure, size: 64}
    - {workload: saturation, primitive: auth_test+dec, algorithm: chacha20-poly1305, size: 1464}
    - {workload: latency, primitive: auth_set+enc, algorithm: aes-256-gcm, size: [64, 1464]}
    - {workload: offered, primitive: forward, size: 64, rate: 2000, duration_s: 0.3}
