# Unless set, `processes` is 1, 2, 4 … all cores, and `async_jobs` is 0 and the profile's list.
paper:
  repetitions: 10
  duration_s: 3
  points:
    # SmartTLS's Table 1 gives no message size. This is a full TLS record.
    - &aes {algorithm: [aes-256-cbc, aes-256-gcm], size: 16k, instructions: [native, masked]}
    - {algorithm: [rsa1024, rsa2048, rsa4096], duration_s: 10}

adaptive:
  like: paper
  duration_s: 1

quick:
  repetitions: 3
  duration_s: 1
  points:
    - *aes
    - {algorithm: [rsa2048, rsa4096]}

smoke:
  repetitions: 1
  duration_s: 1
  points:
    - {algorithm: aes-256-gcm, size: 16k, instructions: [native, masked]}
    - {algorithm: rsa2048, processes: 1}
