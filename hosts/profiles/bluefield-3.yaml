like: bluefield-2
title: NVIDIA BlueField-3, Arm side
run_on_hardware: false
notes: >-
  Not run on the card. It has the drivers and libraries of BlueField-2, whose profile gives the
  sources. SuperNIC models ship in NIC mode, with their Arm cores off (NVIDIA's "BlueField Modes
  of Operation"). The DPDK driver is from DPDK's guide "NVIDIA MLX5 Crypto Driver"; it does AES-GCM,
  needs huge pages, and shares the port with the kernel, so nothing is bound. Packet offload in tunnel
  mode is from github.com/acassen/fastswan ("Nvidia Bluefield-3 by numbers"), which had Linux 6.14
  with later fixes, strongSwan 6.0 and the address on the uplink p0. Where the kernel refuses it,
  those points are `unsupported`.
ipsec_offload:
  packet:
    ciphers: [aes-256-gcm]
    counter: |
      ethtool -S "$INTERFACE" | awk '/ ipsec_(full_)?[tr]x_bytes:/ { n += $2; seen = 1 } END { if (seen) printf "%.0f\n", n }'
    counts: bytes
cryptodevs:
  mlx5:
    driver: crypto_mlx5
    arguments: [-a, "0000:03:00.0,class=crypto,algo=1"]
