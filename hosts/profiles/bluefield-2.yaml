like: bluefield-1
title: NVIDIA BlueField-2, Arm side
run_on_hardware: false
notes: >-
  Not run on the card. PKA is as on BlueField-1; its provider (github.com/Mellanox/pka,
  engine/p_bluefield.c) signs with ECDSA alone, and leaves `openssl speed` in software. The SHA
  engine is from NVIDIA's DOCA, and has no counter. IPsec offload needs a crypto-enabled card and
  does AES-GCM only (NVIDIA's "IPsec Crypto Offload"); its counters are those of Linux's mlx5
  driver (en_accel/ipsec_stats.c), or of OFED 5.8. Packet offload is left out: it needs transport
  mode on the uplink p0 (NVIDIA's "IPsec Full Offload"), and `vpn` makes tunnels. TLS offload also
  needs a crypto-enabled card (NVIDIA's "Kernel Transport Layer Security (kTLS) Offloads"), and a
  port may have it on unasked; the driver takes TLS 1.2, and only its newest versions 1.3
  (en_accel/ktls.h).
catalogue: null
accelerators:
  pka-provider:
    provider: libbfprovider
    by_default: false
    algorithms: [ecdsap*]
    works_in: [servers]
    evidence:
      open_files: [/dev/pka/*, /dev/mlxbf_pka/*]
  doca-sha:
    engine: doca_sha
    by_default: false
    algorithms: [sha1, sha256, sha512]
ipsec_offload:
  crypto:
    ciphers: [aes-256-gcm]
    counter: |
      ethtool -S "$INTERFACE" | awk '/ ipsec_(full_)?[tr]x_bytes:/ { n += $2; seen = 1 } END { if (seen) printf "%.0f\n", n }'
    counts: bytes
tls_offload:
  device:
    active: |
      ethtool -k "$INTERFACE" | grep -q '^tls-hw-tx-offload: on'
    enter: ethtool -K "$INTERFACE" tls-hw-tx-offload on
    leave: ethtool -K "$INTERFACE" tls-hw-tx-offload off
    sessions: device
    counter: |
      ethtool -S "$INTERFACE" | awk '$1 == "tx_tls_encrypted_bytes:" { print $2 }'
    counts: bytes
    versions: ["1.2"]
