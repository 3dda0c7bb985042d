like: bluefield-1
title: NVIDIA BlueField-2, Arm side
run_on_hardware: false
notes: >-
  Not run on the card. PKA is as on BlueField-1; its provider (github.com/Mellanox/pka,
  engine/p_bluefield.c) signs with ECDSA alone. IPsec offload needs a crypto-enabled card and
  does AES-GCM only (NVIDIA's "IPsec Crypto Offload" and "IPsec Full Offload"); its counters are
  those of Linux's mlx5 driver (en_accel/ipsec_stats.c).
catalogue: null
accelerators:
  pka-provider:
    provider: libbfprovider
    by_default: false
    algorithms: [ecdsap*]
    evidence:
      open_files: [/dev/pka/*, /dev/mlxbf_pka/*]
ipsec_offload:
  crypto: &ipsec
    ciphers: [aes-256-gcm]
    counter: |
      ethtool -S "$INTERFACE" | awk '/ ipsec_[tr]x_bytes:/ { n += $2; seen = 1 } END { if (seen) printf "%.0f\n", n }'
  packet: *ipsec
