title: Host or card with Intel QuickAssist
run_on_hardware: false
notes: >-
  Not run on the device. The algorithms are those of a default build of github.com/intel/QAT_Engine
  (docs/qat_hw_algo.md), which leaves short keys and ECDSA P-256 in software. It also falls back
  for part of a load without a word, so the evidence is the firmware's count of responses, in the
  layout of Linux's driver (adf_fw_counters.c, from Linux 6.6) or of Intel's own. Other users of the
  device move that count too. DPDK's devices are those of its drivers/common/qat/qat_device.c.
accelerators:
  qat: &qat
    engine: qatengine
    async_jobs: [1, 8, 72]
    algorithms: [rsa*, ecdsap*, ecdhp*, x25519, x448]
    left_in_software: [rsa512, rsa1024, rsa15360, ecdsap256, "ecd*p1??", "ecd*p224"]
    evidence:
      counter: |
        cat /sys/kernel/debug/qat_*/fw_counters | awk '
          /^ *[0-9]+:/ { n += $3; seen = 1 }
          /Firmware Responses/ { sub(/.*:/, ""); n += $1; seen = 1 }
          END { if (seen) printf "%.0f\n", n }'
    root: true
  qat-provider:
    <<: *qat
    engine: null
    provider: qatprovider
    by_default: false
cryptodevs:
  qat:
    driver: crypto_qat
    pci: ["8086:0443", "8086:37c9", "8086:19e3", "8086:6f55", "8086:18ef", "8086:18a1",
          "8086:4941", "8086:4943", "8086:4945", "8086:4947"]
facts:
  devices: cd /sys/bus/pci/drivers && ls -d 4xxx/0* 420xx/0* c6xx/0* c3xxx/0* dh895xcc/0*
