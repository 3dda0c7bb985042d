# Numbers that the two studies behind `messages` print in their text or tables. None is read off a plot.
chacha:
  citation: Kottur et al., Implementing ChaCha Based Crypto Primitives on Programmable SmartNICs, FFSPIN 2022
  device: Netronome Agilio CX
  # Section 4, "Results": forwarding's rate over the primitive's, by packet size.
  slowdown:
    enc: {64: 2.8, 128: 3.5, 256: 4.6}
    auth_set: {64: 3, 128: 2.7, 256: 2.3}
    auth_set+enc: {64: 4.2, 128: 4.9, 256: 5.8}
  # Section 4, "Observations": approximate, in millions a second, at a size that it does not state.
  saturation_millions: {forward: 19, enc: 6.8, auth_set: 6.8, auth_set+enc: 4}
  # Figure 4's caption: the least and the most.
  host_rate: [71000, 94000]
  card_latency_us: [21, 170]

poster:
  citation: Poster on workload-aware in-network cryptography (AES-GCM on a Zynq ZCU106), Initial Results
  # Microseconds by message size. The host is a container with AES-NI on a Ryzen 9 5950X.
  host_compute_us: {64: 0.65, 128: 0.67, 256: 0.69, 512: 0.75, 1024: 0.83, 1464: 0.93}
  host_end_to_end_us: {64: 192.57, 128: 194.65, 256: 219.18, 512: 231.17, 1024: 243.21, 1464: 253.73}
  fpga_end_to_end_us: {64: 5.89, 128: 6.94, 256: 9.07, 512: 13.29, 1024: 21.87, 1464: 29.16}
