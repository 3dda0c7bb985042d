title: Host with a Chelsio T6
run_on_hardware: false
notes: >-
  Not run on the card. A T6 runs no Linux, so give this profile to the host that holds it. It has
  ciphers and hashes and no public-key unit (chelsio.com/crypto-solution). OpenSSL's afalg engine
  hands AES-CBC to the kernel, and so to the chcr driver. The counters are from Linux's
  cxgb4_debugfs.c; other users of the card move them too. While chcr is loaded, the kernel also
  gives it IPsec's ciphers unasked. Its count of IPsec packets covers only those sent. The TLS modes are those of Novais
  and Verdi's kTLS study. Inline needs the cxgb4 and t4_tom of Chelsio's Unified Wire driver, which
  spells the counters otherwise than Linux does; both spellings are read.
accelerators:
  chcr:
    engine: afalg
    algorithms: [aes-128-cbc, aes-192-cbc, aes-256-cbc]
    evidence:
      counter: |
        cat /sys/kernel/debug/cxgb4/*/crypto | awk '/^Cipher[ _][Oo]ps:/ { n += $NF; seen = 1 } END { if (seen) printf "%.0f\n", n }'
    root: true
ipsec_offload:
  crypto:
    ciphers: [aes-256-gcm]
    counter: |
      cat /sys/kernel/debug/cxgb4/*/crypto | awk '/^IPSec[ _]PDU:/ { n += $NF; seen = 1 } END { if (seen) printf "%.0f\n", n }'
tls_offload:
  coprocessor:
    active: test -d /sys/module/chcr
    enter: modprobe chcr
    # The kernel holds the module until the last session's socket has gone.
    leave: |
      for _ in 1 2 3 4 5 6 7 8 9 10; do rmmod chcr; [ -d /sys/module/chcr ] || exit 0; sleep 1; done; false
    sessions: software
    counter: |
      cat /sys/kernel/debug/cxgb4/*/crypto | awk '/^Aead[ _][Oo]ps:/ { n += $NF; seen = 1 } END { if (seen) printf "%.0f\n", n }'
    counts: records
    fallbacks: |
      cat /sys/kernel/debug/cxgb4/*/crypto | awk '/^Fallback:/ { n += $NF; seen = 1 } END { if (seen) printf "%.0f\n", n }'
    root: true
    versions: ["1.2", "1.3"]
  inline:
    active: test -d /sys/module/t4_tom
    enter: modprobe t4_tom
    sessions: bypass
    counter: |
      cat /sys/kernel/debug/cxgb4/*/tls | awk '/^TLS PDU Tx:/ { n += $NF; seen = 1 } END { if (seen) printf "%.0f\n", n }'
    counts: records
    root: true
    versions: ["1.2"]
    containers: false
facts:
  modules: cd /sys/module && ls -d chcr ch_ipsec ch_ktls chtls t4_tom
