title: Marvell OCTEON 10
run_on_hardware: false
notes: >-
  Not run on the card. From github.com/MarvellEmbeddedProcessors/marvell-openssl-engine
  (doc/README.txt). AES-CBC is left out, as that engine does it only with asynchronous jobs. It
  cannot be loaded before a server forks. It reaches the crypto unit through DPDK and shows no
  counter, so its use can at best be inferred. The unit's PCI bus differs by board: where it is not
  20, set OTX2_BUS under `environment` in the inventory. If the engine has its own OpenSSL, name
  that under `programs`. DPDK's device is from its drivers/common/cnxk/roc_constants.h.
accelerators:
  cpt:
    engine: dpdk_engine
    environment: {CRYPTO_DRIVER: crypto_cn10k}
    async_jobs: [1, 8, 26]
    algorithms: [rsa512, rsa1024, rsa2048, rsa3072, rsa4096, "ecd*p192", "ecd*p224", "ecd*p256",
                 "ecd*p384", "ecd*p521", aes-128-gcm, aes-256-gcm]
    works_in: [speed]
    evidence:
      open_files: ["/dev/vfio/[0-9]*", /dev/vfio/noiommu-*]
    root: true
cryptodevs:
  cpt:
    driver: crypto_cn10k
    pci: ["177d:a0f3"]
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
