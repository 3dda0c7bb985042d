# Marvell publishes its figures for AES-256 at 64, 384 and 1504 bytes, in bursts of 32.
paper:
  repetitions: 10
  duration_s: 3
  points:
    - algorithm: [aes-128-gcm, aes-256-gcm, aes-128-cbc, hmac-sha256]
      size: [64, 384, 1504, 8k]
      burst: [1, 32]
    - {algorithm: aes-256-cbc, size: [64, 384, 1504], burst: 32}

adaptive:
  like: paper
  duration_s: 1

quick:
  repetitions: 3
  duration_s: 0.5
  points:
    - {algorithm: [aes-256-gcm, hmac-sha256], size: [64, 1504, 8k], burst: [1, 32]}

smoke:
  repetitions: 1
  duration_s: 0.3
  points:
    - {algorithm: aes-256-gcm, size: [64, 1504], burst: 32}
    - {algorithm: [aes-128-cbc, hmac-sha256], size: 1504, burst: 32}
