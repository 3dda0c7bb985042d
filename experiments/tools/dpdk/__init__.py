"""`dpdk-test-crypto-perf`, and the known answers that it is checked against."""
