"""Symmetric cryptography through DPDK's crypto drivers, as vendors quote it."""
