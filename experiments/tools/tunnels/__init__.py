"""What all tunnels share: their addresses and routes, and the load of ping and iperf3."""
