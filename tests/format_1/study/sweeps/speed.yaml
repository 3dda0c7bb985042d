smoke:
  repetitions: 2
  points:
    - {algorithm: [sha256, aes-256-gcm], size: 1 KiB}
    - {algorithm: rsa2048}
