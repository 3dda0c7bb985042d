"""The models of inventories and profiles, and reading YAML."""
