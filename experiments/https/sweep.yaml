# The blocks with `workers: all` measure the whole device, with full handshakes and in bulk. On a
# device with one core they are points of the study, which are measured once.
paper:
  repetitions: 10
  duration_s: 180
  connections: 50
  workers: 1
  tls: ["1.2", "1.3"]
  handshake: [resumed, full]
  size: [1k, 10k, 100k, 1m, 10m]
  points:
    - {}
    - {workers: all, tls: "1.3", handshake: full, size: 1k}
    - {workers: all, tls: "1.3", handshake: resumed, size: 1m}

adaptive:
  like: paper
  duration_s: 20

# Fewer connections than the paper's: in trials this short, the opening handshakes of 50 would be
# much of what is measured. All sizes have the same number, since latency grows with it.
quick:
  repetitions: 3
  duration_s: 1
  connections: 4
  workers: 1
  tls: ["1.2", "1.3"]
  points:
    - {handshake: resumed, size: [1k, 10k, 100k, 1m]}
    - {handshake: resumed, size: 10m, duration_s: 2}
    - {handshake: full, size: 1k}
    - {workers: all, tls: "1.3", handshake: full, size: 1k}
    - {workers: all, tls: "1.3", handshake: resumed, size: 1m}

smoke:
  repetitions: 1
  duration_s: 1
  connections: 4
  points:
    - {tls: ["1.2", "1.3"], handshake: [resumed, full], size: 1k}
    - {tls: "1.3", handshake: resumed, size: 100k}
