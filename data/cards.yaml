# Six commodity SmartNICs, as a published survey of vendor information describes them.
# Device profiles refer to these keys. Nothing here was measured.
source: >-
  Zhao, Neves and Haque, "On the (dis)Advantages of Programmable NICs for Network Security
  Services", Tables I–II

features: [AES, ChaCha20-Poly1305, RSA, DSA, ECDSA/ECDH, SHA-256, SHA-512, TRNG]

# `hardware` lists the features that an accelerator speeds up, and `instructions` those that the
# processor's instruction set does. The others have no acceleration.
cards:
  liquidio-3:
    name: LiquidIO III
    model: LiquidIO III CN96XX
    vendor: Marvell
    soc: OCTEON TX2
    processors:
      - {kind: CPU, name: Arm v8.2, cores: 36, clock_ghz: 2.4, path: on-path}
    accelerator: NITROX V
    hardware: [AES, RSA, SHA-256]
    instructions: [SHA-512]
  agilio-lx:
    name: Agilio LX
    model: Agilio LX
    vendor: Netronome
    soc: NFP-6000
    processors:
      - {kind: NPU, name: Flow Processing Core, cores: 120, clock_ghz: 1.2, path: on-path}
    accelerator: custom
    hardware: [AES]
    instructions: []
  bluefield-1:
    name: BlueField-1
    model: BlueField 1M332A
    vendor: NVIDIA
    soc: BlueField-1
    processors:
      - {kind: CPU, name: Arm Cortex-A72, cores: 16, clock_ghz: 0.8, path: off-path}
    accelerator: Rambus EIP-154
    hardware: [RSA, DSA, ECDSA/ECDH, TRNG]
    instructions: [AES, SHA-256]
  stingray-ps225:
    name: Stingray PS225
    model: Stingray PS225
    vendor: Broadcom
    soc: BCM58802H
    processors:
      - {kind: CPU, name: Arm Cortex-A72, cores: 8, clock_ghz: 3.0, path: off-path}
    accelerator: FlexSPARX 4
    hardware: [AES, RSA, DSA, ECDSA/ECDH, SHA-256, TRNG]
    instructions: []
  dsc-100:
    name: DSC-100
    model: DSC-100
    vendor: Pensando
    soc: Capri
    processors:
      - {kind: NPU, name: Match Processing Unit, cores: 112, clock_ghz: 0.83, path: on-path}
      - {kind: CPU, name: Arm Cortex-A72, cores: 4, clock_ghz: 3.0, path: off-path}
    accelerator: PenTrust + PenAccel
    hardware: [AES, RSA, DSA, ECDSA/ECDH, SHA-256, SHA-512, TRNG]
    instructions: []
  alveo-sn1000:
    name: Alveo SN1000
    model: Alveo SN1000
    vendor: Xilinx
    soc: Alveo
    processors:
      - {kind: FPGA, name: XCU26, path: on-path}
      - {kind: CPU, name: NXP Layerscape LX2162A, path: off-path}
    accelerator: custom
    hardware: [AES, ChaCha20-Poly1305, RSA, DSA, ECDSA/ECDH, SHA-256, SHA-512, TRNG]
    instructions: []
