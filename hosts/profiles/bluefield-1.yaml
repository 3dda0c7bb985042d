title: NVIDIA BlueField-1, Arm side
run_on_hardware: false
notes: >-
  Not run on the card. The engine, its library, its devices and its algorithms are from
  github.com/Mellanox/pka (README.engine, engine/e_bluefield.c, lib/pka_dev.h); the modes are from
  NVIDIA's "BlueField Modes of Operation". PKA opens its device as it loads and has no counters
  (NVIDIA's "OpenSSL and PKA"), so its use can at best be inferred. Engines since June 2026 leave
  P-521 in software; for an older one, copy this accelerator without `left_in_software`. The engine
  keeps its handle across a fork (engine/helper/pka_helper.c), so NGINX's workers may share one. If
  their handshakes then fail, the trial is invalid: try `workers: 1`.
catalogue: bluefield-1
management_interfaces: [tmfifo_net*, oob_net*]
accelerators:
  pka:
    engine: pka
    # pka.so is a link to this file.
    library: libbfengine.so
    async_jobs: [1, 8, 32]
    algorithms: [rsa*, dsa*, ecdsap*, ecdhp*, ffdh*, x25519, x448, random]
    left_in_software: [ecdsap521, ecdhp521]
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
    # With -e the columns are default, current and next boot. Without it, only the last is printed.
    command: |
      set -- /sys/bus/pci/drivers/mlx5_core/0*
      { mstconfig -d "${1##*/}" -e q || mlxconfig -d "${1##*/}" -e q; } | awk '
        /INTERNAL_CPU_MODEL/ && NF > 3 { mode = $(NF - 1) ~ /SEPARATED/ ? "separated host" : "DPU" }
        /INTERNAL_CPU_OFFLOAD_ENGINE/ && $(NF - 1) ~ /DISABLED/ { off = 1 }
        END { print (off ? "NIC" : mode ? mode : "unknown") }'
    expect: DPU|separated host
    problem: the card is in NIC mode, where no traffic reaches its Arm cores, or its mode is unknown
    fix: install mstflint; to leave NIC mode, sudo mstconfig -d PCI_ADDRESS s INTERNAL_CPU_OFFLOAD_ENGINE=0, then cycle the power
    root: true
    blocks: false
    recorded: true
  crypto:
    command: grep -m 1 ^Features /proc/cpuinfo
    expect: \baes\b.*\bsha2\b
    problem: the card was sold with crypto disabled, so its CPU has no AES or SHA instructions and it offloads neither IPsec nor TLS
    fix: use a crypto-enabled model; the results of this one do not hold for those
    blocks: false
  switch:
    # In DPU mode the server's traffic crosses the card's Open vSwitch.
    command: |
      if [ -z "$(ovs-vsctl --timeout=5 list-br 2>/dev/null)" ]; then echo none
      else ovs-vsctl --timeout=5 --if-exists get Open_vSwitch . other_config:hw-offload; fi
    expect: none|true
    problem: the server's traffic crosses the card's Open vSwitch in the Arm cores, which then limit the host placement too
    fix: sudo ovs-vsctl set Open_vSwitch . other_config:hw-offload=true, then restart Open vSwitch
    root: true
    blocks: false
