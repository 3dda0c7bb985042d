"""ping, which times round trips from the client."""
