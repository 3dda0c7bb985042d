paper:
  repetitions: 10
  duration_s: 3
  points:
    - algorithm: [aes-256-gcm, aes-256-cbc, chacha20-poly1305]
      operation: [encrypt, decrypt]
      size: &sizes [16, 64, 256, 1k, 8k, 16k]
    - algorithm: [sha256, sha512]
      size: *sizes
    - algorithm: [rsa2048, rsa4096, dsa2048, ecdsap256, ecdsap384, ecdsap521, ecdhp256, ecdhp384, ecdhp521]
      duration_s: 10
    # The whole device: every core, and each accelerator with its asynchronous jobs.
    - &whole_bulk {algorithm: [aes-256-gcm, sha256], size: 16k, processes: all, async_jobs: all}
    - &whole_signing {algorithm: [rsa2048, rsa4096, ecdsap256], processes: all, async_jobs: all}

adaptive:
  like: paper
  duration_s: 1

quick:
  repetitions: 3
  duration_s: 1
  points:
    # Every point of the paper's Figures 2 and 3.
    - {algorithm: [aes-256-gcm, sha256, sha512], size: *sizes}
    - {algorithm: [rsa2048, rsa4096, dsa2048, ecdsap256]}
    # A sample of what the paper measured but did not print.
    - {algorithm: [aes-256-gcm, aes-256-cbc, chacha20-poly1305], operation: [encrypt, decrypt], size: 16k}
    - {algorithm: [ecdsap384, ecdsap521, ecdhp256, ecdhp384, ecdhp521]}
    - *whole_bulk
    - *whole_signing

smoke:
  repetitions: 1
  duration_s: 1
  points:
    - {algorithm: [aes-256-gcm, aes-256-cbc, chacha20-poly1305], operation: [encrypt, decrypt], size: 16k}
    - {algorithm: [sha256, sha512], size: 16k}
    - {algorithm: [rsa2048, ecdsap384, ecdhp256]}
