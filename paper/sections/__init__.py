"""The sections that the paper and the report share, a module for each."""
