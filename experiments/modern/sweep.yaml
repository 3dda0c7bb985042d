paper:
  repetitions: 10
  duration_s: 3
  points:
    - algorithm: [ml-kem-512, ml-kem-768, ml-kem-1024, x25519mlkem768, x25519]
    - algorithm: [ml-dsa-44, ml-dsa-65, ml-dsa-87, ed25519]
    # 5G's 128-NEA2 and 128-NIA2.
    - {algorithm: [aes-128-ctr, aes-128-cmac], size: [16, 64, 256, 1k, 8k, 16k]}
    - {algorithm: random, size: [32, 256, 4k]}

adaptive:
  like: paper
  duration_s: 1

quick:
  repetitions: 3
  duration_s: 1
  points:
    - algorithm: [ml-kem-768, x25519, ml-dsa-65, ed25519]
    - {algorithm: [aes-128-ctr, aes-128-cmac], size: [64, 1k, 8k]}
    - {algorithm: random, size: [32, 4k]}

smoke:
  repetitions: 1
  duration_s: 1
  points:
    - algorithm: [ml-kem-768, x25519]
    - {algorithm: aes-128-cmac, size: 1k}
    - {algorithm: random, size: 256}
