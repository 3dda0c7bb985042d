"""wrk, which fetches pages in a closed loop."""
