"""strongSwan, which sets up an IPsec tunnel whose counters prove what it carried."""
