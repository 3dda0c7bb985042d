"""From records to tidy tables and summaries, and their values as words."""
