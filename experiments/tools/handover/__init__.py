"""Our two programs after SmartTLS: the card does the handshake, and the server does the rest."""
