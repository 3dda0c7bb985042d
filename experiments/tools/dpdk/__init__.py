"""`dpdk-test-crypto-perf`: its command line, and the known answers that it is checked against."""
