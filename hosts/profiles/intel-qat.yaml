title: Host or card with Intel QuickAssist
run_on_hardware: false
notes: >-
  Not run on the device. The algorithms are those of a default build of github.com/intel/QAT_Engine
  (docs/qat_hw_algo.md). It falls back to software without a word, so the evidence is the firmware's
  count of responses, in the layout of Linux's driver (adf_fw_counters.c) or of Intel's own.
  Other users of the device move that count too.
accelerators:
  qat: &qat
    engine: qatengine
    async_jobs: [1, 8, 72]
    algorithms: [rsa*, ecdsap*, ecdhp*]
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
facts:
  devices: cd /sys/bus/pci/drivers && ls -d 4xxx/0* 420xx/0* c6xx/0* c3xxx/0* dh895xcc/0*
