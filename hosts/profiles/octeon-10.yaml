title: Marvell OCTEON 10
run_on_hardware: false
notes: >-
  Not run on the card. From github.com/MarvellEmbeddedProcessors/marvell-openssl-engine
  (doc/README.txt). AES-CBC is left out, as that engine does it only with asynchronous jobs. The
  engine reaches the crypto unit through DPDK and shows no counter, so the evidence is an open
  VFIO group. If the engine has its own OpenSSL, name that under `programs`.
accelerators:
  cpt:
    engine: dpdk_engine
    environment: {OTX2_BUS: "20", CRYPTO_DRIVER: crypto_cn10k}
    async_jobs: [1, 8, 26]
    algorithms: [rsa*, ecdsap*, ecdhp*, aes-256-gcm]
    evidence:
      open_files: ["/dev/vfio/[0-9]*", /dev/vfio/noiommu-*]
    root: true
hardware_random:
  # As Linux's driver names it (drivers/char/hw_random/cn10k-rng.c).
  names: [cn10k-rng-*]
checks:
  hugepages:
    command: sed -n 's/^HugePages_Total:[ ]*//p' /proc/meminfo
    expect: "[1-9]"
    problem: there are no huge pages, so the DPDK engine cannot start
    fix: from the engine's sources, sudo sh scripts/openssl-engine-dpdk-cn10k.sh PATH_OF_dpdk-devbind.py
    blocks: false
