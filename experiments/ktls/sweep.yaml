# The lengths and repetitions are those in the study's data. It takes CPU time and energy from one
# download at a time, with other numbers of containers than its throughput.
paper:
  size: 1m
  points:
    - {containers: 0, connections: [1, 8, 16], repetitions: 12, duration_s: 300}
    - {containers: [1, 8, 16, 32], connections: [1, 8, 16, 32], repetitions: 3, duration_s: 600}
    - {containers: [5, 25, 50, 100], connections: 1, repetitions: 3, duration_s: 600}

adaptive:
  like: paper
  duration_s: 20

quick:
  repetitions: 3
  duration_s: 1
  points:
    - {containers: 0, connections: [1, 8, 16]}
    - {containers: [1, 4], connections: 8}

smoke:
  repetitions: 1
  duration_s: 1
  connections: 8
  containers: [0, 2]
