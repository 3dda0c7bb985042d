# The kTLS study's testbed, as its paper prints it (Section IV-A and Table I).
study: tls-offloading
citation: >-
  Felipe A. S. Novais and Fábio L. Verdi, Unlocking Security to the Board: An Evaluation of
  SmartNIC-driven TLS Acceleration with kTLS
source: https://github.com/dcomp-leris/tls-offloading-research

hosts:
  client:
    cpu: Intel Xeon E5-2420
    memory_bytes: 34359738368
    kernel: 5.15.0-72
    os: Ubuntu 22.04.2
    link_bit_s: 10000000000
  server:
    profile: chelsio-t6
    cpu: Intel Core i7-7700K
    memory_bytes: 34359738368
    kernel: 5.14.0-284.11.1
    os: RHEL 9.2
    versions: {nginx: "1.22", openssl: 3.0.7}
