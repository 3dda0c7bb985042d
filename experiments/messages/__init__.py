"""Per-message cryptography: a UDP responder applies one primitive to each message."""
