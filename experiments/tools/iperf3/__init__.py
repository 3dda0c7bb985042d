"""iperf3, which sends a TCP or UDP flow. Version 3.1 is enough."""
