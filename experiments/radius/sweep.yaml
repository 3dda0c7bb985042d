# The saturating load measures the whole device. The other points are those of the study.
paper:
  threading: single
  points:
    - {workload: batch, requests: 1000, repetitions: 100}
    - workload: sustained
      requests: 10000
      repetitions: 20
      rate: [500, 1000, 1500, 2000, 2500, 3000, 3500, 4000, 4500, 5000,
             5500, 6000, 6500, 7000, 7500, 8000, 8500, 9000, 9500]
    - {workload: saturating, threading: all, repetitions: 10}

adaptive:
  like: paper

quick:
  repetitions: 3
  threading: single
  points:
    - {workload: batch, requests: 1000}
    - {workload: sustained, duration_s: 0.5, rate: [500, 2000, 3500, 5000, 6500, 8000, 9500]}
    - {workload: saturating, threading: all, duration_s: 1}

smoke:
  repetitions: 1
  threading: single
  points:
    - {workload: batch, requests: 1000}
    - {workload: sustained, duration_s: 0.4, rate: [500, 2000]}
