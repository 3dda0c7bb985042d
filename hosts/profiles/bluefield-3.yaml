like: bluefield-2
title: NVIDIA BlueField-3, Arm side
run_on_hardware: false
notes: >-
  Not run on the card. It has the drivers and libraries of BlueField-2, whose profile gives the
  sources. SuperNIC models ship in NIC mode, with their Arm cores off (NVIDIA's "BlueField Modes
  of Operation"). The DPDK driver is from DPDK's guide "NVIDIA MLX5 Crypto Driver"; it does AES-GCM,
  needs huge pages, and shares the port with the kernel, so nothing is bound.
cryptodevs:
  mlx5:
    driver: crypto_mlx5
    arguments: [-a, "0000:03:00.0,class=crypto,algo=1"]
