title: Host with a Chelsio T6
run_on_hardware: false
notes: >-
  Not run on the card. A T6 runs no Linux, so give this profile to the host that holds it. It has
  ciphers and hashes and no public-key unit (chelsio.com/crypto-solution). OpenSSL's afalg engine
  hands AES-CBC to the kernel, and so to the chcr driver. The counters are from Linux's
  cxgb4_debugfs.c; other users of the card move them too.
accelerators:
  chcr:
    engine: afalg
    algorithms: [aes-256-cbc]
    evidence:
      counter: |
        cat /sys/kernel/debug/cxgb4/*/crypto | awk '/^Cipher Ops:/ { n += $3; seen = 1 } END { if (seen) printf "%.0f\n", n }'
    root: true
ipsec_offload:
  crypto:
    ciphers: [aes-256-gcm]
    counter: |
      cat /sys/kernel/debug/cxgb4/*/crypto | awk '/^IPSec PDU:/ { n += $3; seen = 1 } END { if (seen) printf "%.0f\n", n }'
facts:
  modules: cd /sys/module && ls -d chcr ch_ipsec ch_ktls chtls t4_tom
