paper:
  repetitions: 10
  duration_s: 10
  scheme: [ckks, bfv]
  degree: [8192, 16384]
  operation: [encrypt, add, multiply, decrypt]

adaptive:
  like: paper
  duration_s: 2

quick:
  like: paper
  repetitions: 3
  duration_s: 0.5
  degree: 8192

smoke:
  like: quick
  repetitions: 1
  duration_s: 0.1
  scheme: ckks
