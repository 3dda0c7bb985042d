"""ApacheBench, and what it reports."""
