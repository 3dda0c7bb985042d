"""FreeRADIUS, the generators that load it, and what they report."""
