# The main study's testbed, as its paper prints it (Sections IV-A and V).
study: smartnic-crypto
citation: >-
  Jack Zhao, Miguel Neves and Israat Haque, On the (dis)Advantages of Programmable NICs for
  Network Security Services
source: https://github.com/PINetDalhousie/smarNIC-crypto

# The case studies' logs call the card by these words, and basic/results by its maker.
card: {name: mellanox, called: [smartnic, nic]}

# A host's entry applies unless its version file shows another kernel.
hosts:
  server:
    cpu: Intel Xeon Silver 4210R, 2.40 GHz
    cores: 10
    memory_bytes: 34359738368
    kernel: 5.4.0
    link_bit_s: 25000000000
    versions: {charon: 5.8.2, freeradius: 3.0.20, nginx: 1.18.0}
  mellanox:
    profile: bluefield-1
    cpu: Arm Cortex-A72, 0.8 GHz
    cores: 16
    memory_bytes: 17179869184
    kernel: 5.4.44-mlnx.14.gd7fb187
    link_bit_s: 25000000000
    versions: {charon: 5.8.2, freeradius: 3.0.20, nginx: 1.18.0}
  client:
    cpu: Intel Core i7-9700, 3.0 GHz
    cores: 8
    memory_bytes: 17179869184
    kernel: 5.4.0-90-generic
    os: Ubuntu 18.04.6 LTS
    versions: {iperf3: 3.1.3, radperf: 2.0.1, wrk: 4.2.0}
