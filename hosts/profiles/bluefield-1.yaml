title: NVIDIA BlueField-1, Arm side
run_on_hardware: false
notes: >-
  Not run on the card. The engine, its library, its devices and its algorithms are from
  github.com/Mellanox/pka (README.engine, lib/pka_dev.h); the modes are from NVIDIA's "BlueField
  Modes of Operation". PKA shows users no counters (NVIDIA's "OpenSSL and PKA"), so the evidence
  is an open ring device, which does not prove that every operation went through it.
catalogue: bluefield-1
management_interfaces: [tmfifo_net*, oob_net*]
accelerators:
  pka:
    engine: pka
    # pka.so is a link to this file.
    library: libbfengine.so
    async_jobs: [1, 8, 32]
    algorithms: [rsa*, dsa*, ecdsap*, ecdhp*]
    evidence:
      open_files: [/dev/pka/*, /dev/mlxbf_pka/*]
hardware_random:
  # PKA's driver (mlxbf_pka_drv.c) names each generator after its ACPI device: BlueField-1, -2, -3.
  names: ["MLNXBF10:*", "MLNXBF20:*", "MLNXBF51:*"]
facts:
  image: cat /etc/mlnx-release
  firmware: cat /sys/class/infiniband/mlx5_0/fw_ver
checks:
  mode:
    command: |
      set -- /sys/bus/pci/drivers/mlx5_core/0*
      { mstconfig -d "${1##*/}" q || mlxconfig -d "${1##*/}" q; } | awk '
        /INTERNAL_CPU_MODEL/ { mode = /SEPARATED/ ? "separated host" : "DPU" }
        /INTERNAL_CPU_OFFLOAD_ENGINE.*DISABLED/ { off = 1 }
        END { print (off ? "NIC" : mode ? mode : "unknown") }'
    expect: DPU|separated host
    problem: the card is in NIC mode, where no traffic reaches its Arm cores, or its mode is unknown
    fix: install mstflint; to leave NIC mode, sudo mstconfig -d PCI_ADDRESS s INTERNAL_CPU_OFFLOAD_ENGINE=0, then cycle the power
    root: true
    blocks: false
    recorded: true
