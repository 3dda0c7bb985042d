"""What all tunnels share: their inner addresses, and the load sent through them."""
