"""A host's energy during a load, from RAPL or a meter."""
