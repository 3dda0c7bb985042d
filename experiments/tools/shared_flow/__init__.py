"""A flow that several tunnels share, or that mixes sizes. Our own generator sends it to iperf3."""
