paper:
  repetitions: 10
  pings: 100
  ping_interval_s: 1
  duration_s: 60
  cipher: [plaintext, aes-256-cbc, aes-256-gcm, chacha20-poly1305]
  points:
    - tunnels: 1  # The published study.
    - tunnels: all  # The whole device.
      cipher: [plaintext, aes-256-gcm]

adaptive:
  like: paper
  ping_interval_s: 0.05
  duration_s: 10

quick:
  like: paper
  repetitions: 3
  pings: 20
  ping_interval_s: 0.012
  duration_s: 1

smoke:
  like: quick
  repetitions: 1
  pings: 5
  cipher: [plaintext, aes-256-cbc, aes-256-gcm]
  points:
    - tunnels: 1
