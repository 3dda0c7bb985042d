"""From records to tidy tables, statistics, claims and advice."""
