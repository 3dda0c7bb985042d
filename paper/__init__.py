"""The paper and the report, and their build."""
