"""FreeRADIUS, and the generators that load it: our own, or radperf."""
