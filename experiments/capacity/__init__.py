"""The highest load of handshakes, RADIUS requests or VPN traffic that a device carries."""
