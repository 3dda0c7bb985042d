"""An IPsec tunnel from the client to the device: strongSwan, ping and iperf3."""
