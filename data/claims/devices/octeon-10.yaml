# Figures for the profile octeon-10. docs/reference.md gives the format.
published:
  # The first of the three columns, which is for one core. The files for 2.5 and 2.7 GHz agree in
  # these rows. cnxk_crypto_perf.sh, in the folder above them, gives the keys' sizes and the burst.
  - by: Marvell
    source: >-
      github.com/MarvellEmbeddedProcessors/marvell-dpdk, commit e543140,
      marvell-ci/test/cnxk-tests/crypto_perf/ref_numbers/cn10k
    experiment: cryptodev
    metric: operation_rate
    unit: Mop/s
    where: {accelerator: cpt, burst: 32}
    conditions: {cores: 1}
    remark: The figure is for a CN106 at 2.5 or 2.7 GHz.
    figures:
      - {where: {algorithm: aes-256-cbc, size: 64}, value: 27.529}
      - {where: {algorithm: aes-256-cbc, size: 384}, value: 26.797}
      - {where: {algorithm: aes-256-cbc, size: 1504}, value: 14.319}
      - where: {algorithm: aes-256-gcm, size: 64}
        value: 13.958
        remark: &gcm >-
          The figure is for a CN106 at 2.5 or 2.7 GHz, with 64 bytes of associated data where
          nicbench has 16.
      - {where: {algorithm: aes-256-gcm, size: 384}, value: 13.841, remark: *gcm}
      - {where: {algorithm: aes-256-gcm, size: 1504}, value: 9.798, remark: *gcm}

  # Its `pss-sign-persec`. The padding is a small part of a signature's work, but not of a check's.
  - by: rsabench
    source: >-
      github.com/lelegard/rsabench, commit fc22255, results/arm-cobalt100-neoverse-n2-linux.txt
    experiment: [speed, scaling]
    metric: rate
    unit: op/s
    where: {operation: sign, accelerator: none}
    conditions: {cores: 1, openssl: 3.0.13}
    approximate: true
    remark: >-
      The figure is for the same Neoverse N2 core in another machine, a Cobalt 100 at 3.4 GHz, and
      for PSS padding.
    figures:
      - {where: {algorithm: rsa2048}, value: 1296}
      - {where: {algorithm: rsa4096}, value: 198}
