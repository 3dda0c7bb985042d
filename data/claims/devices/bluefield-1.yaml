# Figures for the profile bluefield-1. docs/reference.md gives the format.
published:
  # Table 2, column PKA.
  - by: Kim et al.
    source: Kim, Lee and Park, A Case for SmartNIC-accelerated Private Communication (APNet 2020), Table 2
    experiment: [speed, scaling]
    metric: rate
    unit: op/s
    where: {operation: sign, accelerator: pka}
    approximate: true
    remark: Kim et al. do not say which program they used, or with how many cores and jobs.
    figures:
      - {where: {algorithm: rsa1024}, value: 30986}
      - {where: {algorithm: rsa2048}, value: 5239}
      - {where: {algorithm: rsa4096}, value: 743}

  # Each is the mean of 20 runs in the authors' logs, to four digits. Smaller messages are left out,
  # since there the benchmark's own work differs most between versions of OpenSSL.
  - <<: &main_study
      by: Zhao et al.
      study: smartnic-crypto
      source: github.com/PINetDalhousie/smarNIC-crypto, basic/results
      experiment: speed
      remark: Their card ran at 0.8 GHz.
    metric: throughput
    unit: MB/s
    where: {size: 16384, accelerator: none}
    conditions: &one_core {cores: 1, openssl: 1.1.1f}
    figures:
      - {where: {algorithm: aes-256-gcm, operation: encrypt}, value: 401.7}
      - {where: {algorithm: aes-256-gcm, operation: decrypt}, value: 404.9}
      - {where: {algorithm: aes-256-cbc, operation: encrypt}, value: 452.3}
      - {where: {algorithm: aes-256-cbc, operation: decrypt}, value: 677.7}
      - {where: {algorithm: chacha20-poly1305, operation: encrypt}, value: 141.2}
      - {where: {algorithm: chacha20-poly1305, operation: decrypt}, value: 141.0}
      - {where: {algorithm: sha256, operation: hash}, value: 386.7}
      - {where: {algorithm: sha512, operation: hash}, value: 108.4}

  - <<: *main_study
    metric: rate
    unit: op/s
    where: {accelerator: none}
    conditions: *one_core
    figures:
      - {where: {algorithm: rsa2048, operation: sign}, value: 88.8}
      - {where: {algorithm: rsa4096, operation: sign}, value: 12.73}
      - {where: {algorithm: dsa2048, operation: sign}, value: 242.4}
      - {where: {algorithm: ecdsap256, operation: sign}, value: 4885}
      - {where: {algorithm: ecdsap384, operation: sign}, value: 117.8}
      - {where: {algorithm: ecdsap521, operation: sign}, value: 45.19}
      - {where: {algorithm: ecdhp256, operation: derive}, value: 2019}
      - {where: {algorithm: ecdhp384, operation: derive}, value: 123.5}
      - {where: {algorithm: ecdhp521, operation: derive}, value: 47.4}

  # Without P-521, which newer engines leave in software.
  - <<: *main_study
    experiment: [speed, scaling]
    metric: rate
    unit: op/s
    where: {accelerator: pka}
    conditions: {<<: *one_core, async_jobs: 0}
    figures:
      - {where: {algorithm: rsa2048, operation: sign}, value: 205.7}
      - {where: {algorithm: rsa4096, operation: sign}, value: 30.0}
      - {where: {algorithm: dsa2048, operation: sign}, value: 596.6}
      - {where: {algorithm: ecdsap256, operation: sign}, value: 452.6}
      - {where: {algorithm: ecdsap384, operation: sign}, value: 220.8}
      - {where: {algorithm: ecdhp256, operation: derive}, value: 476.5}
      - {where: {algorithm: ecdhp384, operation: derive}, value: 223.4}

  # One TCP flow of 600 s each.
  - <<: *main_study
    source: github.com/PINetDalhousie/smarNIC-crypto, cases/ipsec/result
    experiment: vpn
    metric: throughput
    unit: Mbit/s
    where: {offload: none, protocol: tcp, direction: upload}
    conditions: {cores: 1, streams: 1, esp: kernel, charon: 5.8.2}
    approximate: true
    remark: The figure is one run at 0.8 GHz, and depends on the kernel, the client and the link too.
    figures:
      - {where: {cipher: aes-256-gcm}, value: 739}
      - {where: {cipher: aes-256-cbc}, value: 611}
