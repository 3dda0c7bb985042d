smoke:
  points:
    - {tls: "1.3", handshake: [resumed, full], size: 1k}
    - {tls: "1.2", handshake: resumed, size: 10k, workers: 2, curve: prime256v1, connections: 6}
