"""The run folder's format: its records, how they are stored, and the ledger of what is done."""
