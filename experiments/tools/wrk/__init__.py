"""wrk, and what it reports."""
