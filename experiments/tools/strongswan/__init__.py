"""An IPsec tunnel from strongSwan, and what its counters prove."""
